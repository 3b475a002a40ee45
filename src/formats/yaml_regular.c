#include "formats/yaml_regular.h"

#include "formats/limits.h"

#include <ctype.h>
#include <string.h>

#define MAX_KEYS 64
#define LONGEST_KEY 100

struct scanner {
    const char *at;
    struct tree *tree;
    int line, depth;
    int indent;   /* of the line that `at` is in; -1 at the end */
    bool is_json; /* then brackets may span lines */
    size_t values;
};

/* Not a control character, nor one of those beyond ASCII to which YAML gives a meaning. */
static bool is_ordinary(const char *at)
{
    const uint8_t *bytes = (const uint8_t *)at;
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    return !(bytes[0] == 0xc2 && bytes[1] <= 0xa0) &&
           !(bytes[0] == 0xe2 && bytes[1] == 0x80 && (bytes[2] | 1) == 0xa9) &&
           !(bytes[0] == 0xef && (bytes[1] == 0xbb || (bytes[1] == 0xbf && bytes[2] != 0xbd)));
}

static struct node *add(struct scanner *scanner, struct node *parent, const char *key,
                        enum node_kind kind)
{
    struct node *node = tree_add(scanner->tree, parent, key, kind);
    node->line = scanner->line;
    scanner->values++;
    return node;
}

static bool enter(struct scanner *scanner)
{
    return ++scanner->depth < MAX_DEPTH;
}

static bool has_room(const struct scanner *scanner)
{
    return scanner->values < MAX_VALUES;
}

static const char *read_quoted(struct scanner *scanner)
{
    const char *start = scanner->at + 1, *end = start;
    char quote = *scanner->at, escape = quote == '"' ? '\\' : '\'';
    for (; *end != quote || (quote == escape && end[1] == quote); end++) {
        if (!is_ordinary(end) || (*end == escape && *++end != quote && *end != '\\' && *end != 'n'))
            return NULL;
    }
    char *text = (char *)tree_copy_text(scanner->tree, start, (size_t)(end - start)), *out = text;
    for (const char *in = start; in < end; in++) {
        bool escaped = *in == escape;
        in += escaped;
        *out++ = (char)(escaped && *in == 'n' ? '\n' : *in);
    }
    *out = '\0';
    scanner->at = end + 1;
    return text;
}

static const char *read_plain(struct scanner *scanner, bool in_brackets)
{
    const char *start = scanner->at, *end = start;
    if (!isalnum((unsigned char)*start) && !(*start && strchr("_/(<", *start)) &&
        !(strchr("-.", *start) && *start && (isalnum((unsigned char)start[1]) || start[1] == '/')))
        return NULL;
    for (; *end != '\n' && !(in_brackets && (*end == ',' || *end == ']' || *end == '}')); end++) {
        if (!is_ordinary(end) || (*end == '#' && end[-1] == ' ') ||
            (*end == ':' && (in_brackets || end[1] == ' ' || end[1] == '\n')) ||
            (in_brackets && (*end == '[' || *end == '{' || *end == '?')))
            return NULL;
    }
    scanner->at = end;
    return end[-1] == ' ' ? NULL : tree_copy_text(scanner->tree, start, (size_t)(end - start));
}

static size_t bare_key_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return at[length] == ':' && (at[length + 1] == ' ' || at[length + 1] == '\n') ? length : 0;
}

/* Reads it with its colon. */
static const char *read_key(struct scanner *scanner, const struct node *map)
{
    const char *start = scanner->at, *key = NULL;
    size_t length = bare_key_length(start), count = 0;
    if (length) {
        key = tree_copy_text(scanner->tree, start, length);
        scanner->at += length;
    } else if (*start == '"' && scanner->is_json) {
        key = read_quoted(scanner);
    }
    if (!key || *key == '<' || scanner->at - start > LONGEST_KEY || *scanner->at++ != ':')
        return NULL;
    for (const struct node *other = map->first; other; other = other->next)
        if (++count == MAX_KEYS || (other->key[0] == key[0] && !strcmp(other->key, key)))
            return NULL;
    return key;
}

static void skip_blanks(struct scanner *scanner)
{
    for (; *scanner->at == ' ' || (scanner->is_json && *scanner->at == '\n'); scanner->at++)
        scanner->line += *scanner->at == '\n';
}

static bool read_in_line(struct scanner *scanner, struct node *parent, const char *key,
                         bool in_brackets);

static bool read_brackets(struct scanner *scanner, struct node *parent, const char *key)
{
    bool map = *scanner->at++ == '{';
    struct node *node = add(scanner, parent, key, map ? NODE_MAP : NODE_LIST);
    if (!enter(scanner))
        return false;
    for (skip_blanks(scanner); *scanner->at != (map ? '}' : ']'); skip_blanks(scanner)) {
        if (node->first && *scanner->at++ != ',')
            return false;
        skip_blanks(scanner);
        const char *inner = map ? read_key(scanner, node) : NULL;
        if (map && !inner)
            return false;
        skip_blanks(scanner);
        if (!read_in_line(scanner, node, inner, true))
            return false;
    }
    scanner->at++;
    scanner->depth--;
    return true;
}

static bool read_in_line(struct scanner *scanner, struct node *parent, const char *key,
                         bool in_brackets)
{
    char first = *scanner->at;
    if (!has_room(scanner))
        return false;
    if (first == '{' || first == '[')
        return read_brackets(scanner, parent, key);
    bool quoted = first == '"' || first == '\'';
    const char *text = quoted ? read_quoted(scanner) : read_plain(scanner, in_brackets);
    if (!text)
        return false;
    bool null = !quoted && tolower(first) == 'n' && !strcasecmp(text, "null");
    add(scanner, parent, key, null ? NODE_NULL : NODE_STRING)->text = text;
    return true;
}

static bool next_line(struct scanner *scanner)
{
    if (*scanner->at != '\n')
        return false;
    const char *start = ++scanner->at;
    scanner->line++;
    while (*scanner->at == ' ')
        scanner->at++;
    scanner->indent = *scanner->at ? (int)(scanner->at - start) : -1;
    return true;
}

static bool at_item(const struct scanner *scanner)
{
    return scanner->at[0] == '-' && scanner->at[1] == ' ';
}

static bool read_map(struct scanner *scanner, struct node *parent, const char *key);

static bool read_list(struct scanner *scanner, struct node *parent, const char *key)
{
    struct node *list = add(scanner, parent, key, NODE_LIST);
    int indent = scanner->indent;
    bool ok = enter(scanner);
    while (ok && scanner->indent == indent && at_item(scanner)) {
        scanner->at += 2;
        scanner->indent += 2;
        ok = bare_key_length(scanner->at)
                 ? read_map(scanner, list, NULL)
                 : read_in_line(scanner, list, NULL, false) && next_line(scanner);
    }
    scanner->depth--;
    return ok && scanner->indent <= indent;
}

static bool read_map(struct scanner *scanner, struct node *parent, const char *key)
{
    struct node *map = add(scanner, parent, key, NODE_MAP);
    int indent = scanner->indent;
    bool ok = enter(scanner);
    while (ok && scanner->indent == indent) {
        const char *inner = read_key(scanner, map);
        if (!inner)
            return false;
        if (!next_line(scanner)) {
            scanner->at++;
            ok = read_in_line(scanner, map, inner, false) && next_line(scanner);
        } else if (at_item(scanner)) {
            ok = scanner->indent >= indent && read_list(scanner, map, inner);
        } else {
            ok = scanner->indent > indent && read_map(scanner, map, inner);
        }
    }
    scanner->depth--;
    return ok && scanner->indent < indent;
}

bool yaml_read_regular(const char *text, struct tree *tree)
{
    struct scanner scanner = {text, tree, .line = 1, .is_json = *text == '{'};
    *tree = (struct tree){0};
    bool ok =
        scanner.is_json ? read_brackets(&scanner, NULL, NULL) : read_map(&scanner, NULL, NULL);
    if (ok)
        skip_blanks(&scanner);
    if (ok && !*scanner.at)
        return true;
    tree_free(tree);
    return false;
}
