#include "formats/schema.h"

#include "formats/quantity.h"
#include "model/terms.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>

typedef VEC(char) any_list;

struct place {
    const char *file;
    const struct field *field;
    const struct node *node;
    struct error *error;
};

static bool expected(const struct place *at, const char *what)
{
    const struct node *node = at->node;
    const char *found = node->kind == NODE_MAP ? "a map"
                        : node->kind == NODE_LIST
                            ? "a list"
                            : text_format("\"%s\"", text_shorten(node->text, 40));
    return BAD_INPUT(at->error, "%s:%d: %s must be %s, not %s", at->file, node->line,
                     at->field->key, what, found);
}

/* A key's name tells its unit, so a figure in any other unit of that kind can be converted. */
static enum quantity quantity_of_key(const struct field *field)
{
    const char *key = field->key;
    if (text_equal(key, "gflops"))
        return QUANTITY_OPERATION_RATE;
    if (text_ends_with(key, "gbytes_per_s"))
        return QUANTITY_BYTE_RATE;
    if (text_ends_with(key, "_ghz"))
        return QUANTITY_HERTZ;
    if (text_ends_with(key, "seconds"))
        return QUANTITY_SECONDS;
    if (text_ends_with(key, "ops"))
        return QUANTITY_OPERATIONS;
    return strstr(key, "bytes") || text_find(key, level_names) >= 0 ? QUANTITY_BYTES
                                                                    : QUANTITY_PLAIN;
}

static bool read_number(const struct place *at, double *number)
{
    char *end;
    const char *text = at->node->text;
    bool positive = at->field->flags & FIELD_POSITIVE;
    *number = strtod(text, &end);
    if (end == text || end[strspn(end, " ")] || !isfinite(*number)) {
        enum quantity kind = quantity_of_key(at->field);
        *number = quantity_read(text, kind, NAN) / (kind >= QUANTITY_OPERATION_RATE ? GIGA : 1);
        if (isnan(*number))
            return expected(
                at, kind == QUANTITY_PLAIN
                        ? "a plain number, such as 1234.5"
                        : text_format("a number such as 1234.5 or %s", quantity_example(kind)));
        if (at->field->type == FIELD_COUNT)
            *number = round(*number);
    }
    if ((*number < 0 && !(at->field->flags & FIELD_SIGNED)) || (positive && *number == 0))
        return expected(at, positive ? "above 0" : "0 or more");
    return true;
}

static bool read_count(const struct place *at, int64_t *count)
{
    char *end;
    double number;
    errno = 0;
    *count = strtoll(at->node->text, &end, 10);
    if (!*end && !errno && *count > 0)
        return true;
    if (!read_number(at, &number))
        return false;
    if (number >= 0x1p63 || number != floor(number))
        return expected(at, "a whole number below 2^63");
    *count = (int64_t)number;
    return true;
}

static bool read_scalar(const struct place *at, void *value)
{
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on", NULL};
    if (at->node->kind >= NODE_LIST)
        return expected(at, "a single value");
    const char *text = at->node->text;
    switch (at->field->type) {
    case FIELD_COUNT:
        return read_count(at, value);
    case FIELD_NUMBER:
        return read_number(at, value);
    case FIELD_FLAG:
        *(bool *)value = text_find(text, truths) % 2 == 1;
        return text_find(text, truths) >= 0 || expected(at, "true or false");
    case FIELD_NAME:
        *(int *)value = text_find(text, at->field->names);
        return *(int *)value >= 0 || expected(at, text_choices(at->field->names));
    default:
        *(const char **)value = text_valid_utf8(text);
        return true;
    }
}

static bool read_list(const struct place *at, void *list)
{
    const struct field *field = at->field;
    if (at->node->kind != NODE_LIST)
        return expected(at, "a list");
    for (const struct node *item = at->node->first; item; item = item->next) {
        struct place inner = {at->file, field, item, at->error};
        bool ok;
        if (field->type == FIELD_STRINGS)
            ok = read_scalar(&inner, vec_grow(list, sizeof(const char *), 1));
        else if (item->kind != NODE_MAP)
            ok = expected(&inner, "a list of maps");
        else
            ok = schema_read(field->fields, item, vec_grow(list, field->item_size, 1), at->file,
                             at->error);
        if (!ok)
            return false;
    }
    return true;
}

static bool read_word(const struct place *at, char *record)
{
    const char *text = NULL;
    if (!read_scalar(at, &text))
        return false;
    int known = text_find(text, at->field->names + WORD_FIRST_KNOWN);
    *(unsigned *)(record + at->field->offset) = known < 0 ? WORD_UNKNOWN : WORD_FIRST_KNOWN + known;
    *(const char **)(record + at->field->unknown_offset) = known < 0 ? text : NULL;
    return true;
}

static size_t list_length(const struct node *list)
{
    size_t length = 0;
    for (const struct node *item = list->first; item; item = item->next)
        length++;
    return length;
}

/* Codes pair with texts by position, which says nothing once either list has lost an item. */
static bool read_warnings(const struct place *at, const struct node *codes, warning_list *warnings)
{
    if (at->node->kind != NODE_LIST)
        return expected(at, "a list");
    bool paired = codes && codes->kind == NODE_LIST && list_length(codes) == list_length(at->node);
    const struct node *code = paired ? codes->first : NULL;
    for (const struct node *item = at->node->first; item; item = item->next) {
        struct warning warning = {code && code->text ? warning_code_named(code->text)
                                                     : WARNING_OTHER};
        if (!read_scalar(&(struct place){at->file, at->field, item, at->error}, &warning.text))
            return false;
        VEC_PUSH(*warnings, warning);
        code = code ? code->next : NULL;
    }
    return true;
}

static void set_absent(enum field_type type, void *value)
{
    if (type == FIELD_COUNT)
        *(int64_t *)value = ABSENT;
    else if (type == FIELD_NUMBER)
        *(double *)value = NAN;
    else if (type == FIELD_NAME)
        *(int *)value = ABSENT;
}

static bool read_field(const struct field *field, const struct node *map, char *record,
                       const char *file, struct error *error)
{
    void *value = record + field->offset;
    if (field->flags & FIELD_DERIVED || field->type == FIELD_CONSTANT)
        return true;
    if (field->type == FIELD_INLINE)
        return schema_read(field->fields, map, value, file, error);
    struct place at = {file, field, node_get(map, field->key), error};
    if (!at.node && map && field->flags & FIELD_REQUIRED)
        return BAD_INPUT(error, "%s:%d: \"%s\" is missing here. Is the file cut short?", file,
                         map->line, field->key);
    if (field->type == FIELD_RECORD)
        return at.node && at.node->kind != NODE_MAP
                   ? expected(&at, text_starts_with(field->key, "bytes")
                                       ? "a map of levels, such as {DRAM: 24e9}"
                                       : "a map of keys and values")
                   : schema_read(field->fields, at.node, value, file, error);
    if (!at.node) {
        set_absent(field->type, value);
        return true;
    }
    if (field->type == FIELD_WORD)
        return read_word(&at, record);
    if (field->type == FIELD_WARNINGS)
        return read_warnings(&at, node_get(map, "warning_codes"), value);
    bool list = field->type == FIELD_STRINGS || field->type == FIELD_RECORDS;
    return list ? read_list(&at, value) : read_scalar(&at, value);
}

bool schema_read(const struct field *fields, const struct node *map, void *record, const char *file,
                 struct error *error)
{
    for (const struct field *field = fields; field->key; field++)
        if (!read_field(field, map, record, file, error))
            return false;
    return true;
}

static void write_list(const struct field *field, const void *value, struct tree *tree,
                       struct node *map)
{
    any_list list;
    memcpy(&list, value, sizeof list);
    if (!list.count && !(field->flags & FIELD_ALWAYS))
        return;
    struct node *node = tree_add(tree, map, field->key, NODE_LIST);
    for (size_t i = 0; i < list.count; i++) {
        if (field->type == FIELD_STRINGS)
            tree_add_string(tree, node, NULL, ((const string_list *)value)->items[i]);
        else
            schema_write(field->fields, list.items + i * field->item_size, tree,
                         tree_add(tree, node, NULL, NODE_MAP));
    }
}

void schema_write_warnings(const warning_list *warnings, struct tree *tree, struct node *map)
{
    struct node *codes = tree_add(tree, map, "warning_codes", NODE_LIST);
    struct node *texts = tree_add(tree, map, "warnings", NODE_LIST);
    VEC_EACH (warning, *warnings) {
        tree_add_string(tree, codes, NULL, warning_code_name(warning->code));
        tree_add_string(tree, texts, NULL, warning->text);
    }
}

/* A record of which nothing is known is left out. */
static void write_record(const struct field *field, const void *value, struct tree *tree,
                         struct node *map)
{
    struct node content = {.kind = NODE_MAP};
    schema_write(field->fields, value, tree, &content);
    if (!content.first)
        return;
    struct node *node = tree_add(tree, map, field->key, NODE_MAP);
    node->first = content.first;
    node->last = content.last;
}

static void write_field(const struct field *field, const char *record, struct tree *tree,
                        struct node *map)
{
    const void *value = record + field->offset;
    switch (field->type) {
    case FIELD_CONSTANT:
        tree_add_string(tree, map, field->key, field->names[0]);
        break;
    case FIELD_STRING:
        if (*(const char *const *)value)
            tree_add_string(tree, map, field->key, *(const char *const *)value);
        break;
    case FIELD_COUNT:
        if (*(const int64_t *)value != ABSENT)
            tree_add_count(tree, map, field->key, *(const int64_t *)value);
        break;
    case FIELD_NUMBER:
        if (isfinite(*(const double *)value))
            tree_add_number(tree, map, field->key, *(const double *)value);
        break;
    case FIELD_FLAG:
        if (*(const bool *)value)
            tree_add_bool(tree, map, field->key, true);
        break;
    case FIELD_NAME:
        if (*(const int *)value != ABSENT)
            tree_add_string(tree, map, field->key, field->names[*(const int *)value]);
        break;
    case FIELD_WORD:
        if (*(const unsigned *)value != WORD_ABSENT)
            tree_add_string(tree, map, field->key,
                            word_text(field->names, *(const unsigned *)value,
                                      *(const char *const *)(record + field->unknown_offset)));
        break;
    case FIELD_INLINE:
        schema_write(field->fields, value, tree, map);
        break;
    case FIELD_RECORD:
        write_record(field, value, tree, map);
        break;
    case FIELD_WARNINGS:
        schema_write_warnings(value, tree, map);
        break;
    case FIELD_STRINGS:
    case FIELD_RECORDS:
        write_list(field, value, tree, map);
        break;
    }
}

void schema_write(const struct field *fields, const void *record, struct tree *tree,
                  struct node *map)
{
    for (const struct field *field = fields; field->key; field++)
        write_field(field, record, tree, map);
}
