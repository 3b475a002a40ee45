#include "formats/yaml.h"

#include "formats/encoding.h"
#include "formats/json.h"
#include "formats/limits.h"
#include "util/hashmap.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

struct reader {
    yaml_parser_t parser;
    const char *name, *text;
    struct tree *tree;
    struct error *error;
    struct node *open[MAX_DEPTH];
    size_t depth;
    bool in_braces[MAX_DEPTH];
    const char *key; /* read, and waiting for its value */
    size_t key_end;
    VEC(struct node *) anchored;
    struct hashmap anchors, keys_seen;
    size_t values, aliased_nodes;
    int line;
};

static bool refuse(const struct reader *reader, const char *cause)
{
    return BAD_INPUT(reader->error, "%s:%d: %s", reader->name, reader->line, cause);
}

static struct node *innermost(const struct reader *reader)
{
    return reader->depth ? reader->open[reader->depth - 1] : NULL;
}

static bool wants_key(const struct reader *reader)
{
    return reader->depth && innermost(reader)->kind == NODE_MAP && !reader->key;
}

static uint64_t name_hash(const yaml_char_t *name)
{
    return hash_bytes(name, strlen((const char *)name));
}

static struct node *add_value(struct reader *reader, enum node_kind kind, const yaml_char_t *anchor)
{
    struct node *node = tree_add(reader->tree, innermost(reader), reader->key, kind);
    node->line = reader->line;
    reader->values++;
    reader->key = NULL;
    if (anchor) {
        hashmap_put(&reader->anchors, name_hash(anchor), (uint32_t)reader->anchored.count);
        VEC_PUSH(reader->anchored, node);
    }
    return node;
}

/* YAML reads {seconds: 1,5} and {flops:5} as maps with an empty key, which nobody means. */
static bool check_stray_key(const struct reader *reader, const yaml_event_t *value)
{
    const char *key = reader->key;
    if (!key || !reader->in_braces[reader->depth - 1] || value->data.scalar.length ||
        value->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return true;
    const char *cause =
        isdigit((unsigned char)*key) ? "Write numbers with a decimal point and without commas"
        : strchr(key, ':')           ? "Put a space after the colon"
        : value->start_mark.index == reader->key_end ? "Put quotes around text that holds a comma"
                                                     : NULL;
    return !cause || refuse(reader, text_format("\"%s\" stands here as a key with no value. %s.",
                                                text_shorten(key, 40), cause));
}

static bool add_scalar(struct reader *reader, const yaml_event_t *event)
{
    static const char *const nulls[] = {"", "~", "null", NULL};
    const char *text = tree_copy_text(reader->tree, (const char *)event->data.scalar.value);
    if (wants_key(reader)) {
        reader->key = text;
        reader->key_end = event->end_mark.index;
        return !text_starts_with(text, "\u00a0") ||
               refuse(reader, "this line has no-break spaces, as from a web page. Type it again "
                              "with plain ones.");
    }
    if (!check_stray_key(reader, event))
        return false;
    bool null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && text_find(text, nulls) >= 0;
    add_value(reader, null ? NODE_NULL : NODE_STRING, event->data.scalar.anchor)->text = text;
    return true;
}

static bool open_collection(struct reader *reader, enum node_kind kind, const yaml_char_t *anchor)
{
    if (wants_key(reader))
        return refuse(reader, "a key must be plain text");
    if (reader->depth == MAX_DEPTH)
        return refuse(reader, text_format("nested more than %d deep", MAX_DEPTH));
    struct node *node = add_value(reader, kind, anchor);
    reader->open[reader->depth++] = node;
    return true;
}

static bool copy_into(struct reader *reader, struct node *copy, const struct node *source,
                      size_t depth)
{
    if (++reader->aliased_nodes > MAX_ALIASED_VALUES || depth > MAX_DEPTH)
        return refuse(reader, text_format("aliases expand to more than %d values or %d levels",
                                          MAX_ALIASED_VALUES, MAX_DEPTH));
    copy->text = source->text;
    copy->line = source->line;
    for (const struct node *child = source->first; child; child = child->next)
        if (!copy_into(reader, tree_add(reader->tree, copy, child->key, child->kind), child,
                       depth + 1))
            return false;
    return true;
}

static bool add_alias(struct reader *reader, const yaml_char_t *anchor)
{
    uint32_t index = hashmap_get(&reader->anchors, name_hash(anchor));
    if (index == NO_INDEX || wants_key(reader))
        return refuse(reader, text_format("*%s names no earlier value", (const char *)anchor));
    const struct node *source = reader->anchored.items[index];
    return copy_into(reader, add_value(reader, source->kind, NULL), source, reader->depth);
}

static bool check_keys(struct reader *reader, const struct node *map)
{
    size_t position = 0;
    for (const struct node *child = map->first; child; child = child->next) {
        bool repeated = false;
        if (position++ < 32) { /* real maps are small; the table keeps a huge one linear */
            for (const struct node *other = map->first; other != child; other = other->next)
                repeated |= other->key[0] == child->key[0] && !strcmp(other->key, child->key);
        } else {
            uint64_t key = name_hash((const yaml_char_t *)child->key) ^ (uintptr_t)map;
            repeated = hashmap_get(&reader->keys_seen, key) != NO_INDEX;
            hashmap_put(&reader->keys_seen, key, 0);
        }
        if (repeated) {
            reader->line = child->line;
            return refuse(reader, text_format("\"%s\" is given twice; keep one", child->key));
        }
    }
    return true;
}

/* `<<: *defaults` adds that map's entries behind the map's own, which lookups find first. */
static void apply_merge_key(struct node *map)
{
    struct node *merged = (struct node *)node_get(map, "<<");
    if (!merged || merged->kind != NODE_MAP || !merged->first)
        return;
    map->last->next = merged->first;
    map->last = merged->last;
    merged->first = merged->last = NULL;
}

static bool close_collection(struct reader *reader)
{
    if (!reader->depth)
        return refuse(reader, "unbalanced brackets");
    struct node *node = reader->open[--reader->depth];
    if (node->kind == NODE_MAP && !check_keys(reader, node))
        return false;
    apply_merge_key(node);
    return true;
}

static bool handle(struct reader *reader, const yaml_event_t *event)
{
    reader->line = (int)event->start_mark.line + 1;
    if (reader->values > MAX_VALUES)
        return refuse(reader, text_format("more than the limit of %d values", MAX_VALUES));
    bool has_content = reader->tree->root && reader->tree->root->kind != NODE_NULL;
    bool after_content = has_content && !reader->depth;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        if (after_content && !event->data.scalar.length)
            return true; /* a closing "---" */
        /* fall through */
    case YAML_ALIAS_EVENT:
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
        if (after_content)
            return refuse(reader, "a second document starts here; keep one to a file");
        break;
    default:
        break;
    }
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(reader, event);
    case YAML_ALIAS_EVENT:
        return add_alias(reader, event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(reader, NODE_LIST, event->data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
        if (reader->depth < MAX_DEPTH)
            reader->in_braces[reader->depth] =
                event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
        return open_collection(reader, NODE_MAP, event->data.mapping_start.anchor);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return close_collection(reader);
    default:
        return true;
    }
}

/* The start of a line, counted from 1; or of the one that holds the byte at `offset`. */
static const char *find_line(struct reader *reader, int line, size_t offset)
{
    const char *start = reader->text;
    reader->line = 1;
    for (const char *end; reader->line < line && (end = strchr(start, '\n')) &&
                          (size_t)(end - reader->text) < offset;
         reader->line++)
        start = end + 1;
    return start;
}

static bool refuse_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *line = parser->error == YAML_READER_ERROR
                           ? find_line(reader, INT32_MAX, parser->problem_offset)
                           : find_line(reader, (int)parser->problem_mark.line + 1, SIZE_MAX);
    const char *context = parser->context ? text_format(" %s from line %zu", parser->context,
                                                        parser->context_mark.line + 1)
                                          : "";
    const char *remedy =
        line[strspn(line, " ")] == '\t' ? "Indent with spaces, not tabs."
        : strstr(reader->text, ":\u00a0")
            ? "The file has no-break spaces, as from a web page. Replace them with plain ones."
            : "Check its indentation, quotes and brackets. Is it cut short, or of another kind?";
    return refuse(reader,
                  text_format("not valid YAML (%s%s). %s",
                              parser->problem ? parser->problem : "unreadable", context, remedy));
}

/*
 * libyaml reads JSON and gives it line numbers, except for two things that only JSON allows: a
 * character escaped as a surrogate pair, and a bare DEL or C1 control character.
 */
static bool read_as_json(struct reader *reader)
{
    tree_free(reader->tree);
    return json_read(reader->text, reader->tree);
}

bool yaml_read_text(const char *text, const char *name, struct tree *tree, struct error *error)
{
    struct reader reader = {.name = name, .text = text, .tree = tree, .error = error};
    *tree = (struct tree){0};
    if (!yaml_parser_initialize(&reader.parser))
        return FAIL(error, "out of memory");
    yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)text, strlen(text));
    bool ok = true;
    yaml_event_t event;
    for (bool ended = false; ok && !ended && yaml_parser_parse(&reader.parser, &event);) {
        ok = handle(&reader, &event);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    if (reader.parser.error)
        ok = read_as_json(&reader) || refuse_syntax(&reader);
    yaml_parser_delete(&reader.parser);
    VEC_FREE(reader.anchored);
    hashmap_free(&reader.anchors);
    hashmap_free(&reader.keys_seen);
    if (ok && (!tree->root || tree->root->kind == NODE_NULL))
        return BAD_INPUT(error, "%s is empty", name);
    return ok;
}

bool yaml_read_file(const char *path, struct tree *tree, struct error *error)
{
    struct buffer content;
    *tree = (struct tree){0};
    if (!encoding_read_file(path, &content, error))
        return false;
    bool ok = yaml_read_text(content.bytes, path, tree, error);
    buffer_free(&content);
    return ok;
}
