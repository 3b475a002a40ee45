#include "formats/json.h"

#include "formats/limits.h"
#include "util/text.h"

#include <float.h>
#include <jansson.h>
#include <string.h>

static json_t *number_to_json(const char *text)
{
    char *end;
    json_int_t whole = strtoll(text, &end, 10);
    json_t *number = *end ? json_real(strtod(text, NULL)) : json_integer(whole);
    return number ? number : json_null(); /* JSON has no infinity or NaN */
}

static json_t *to_json(const struct node *node)
{
    switch (node->kind) {
    case NODE_NULL:
        return json_null();
    case NODE_STRING:
        return json_string(node->text);
    case NODE_NUMBER:
        return number_to_json(node->text);
    case NODE_BOOL:
        return json_boolean(text_equal(node->text, "true"));
    default:
        break;
    }
    bool map = node->kind == NODE_MAP;
    json_t *all = map ? json_object() : json_array();
    for (const struct node *child = node->first; child; child = child->next) {
        if (map ? json_object_set_new(all, text_valid_utf8(child->key), to_json(child))
                : json_array_append_new(all, to_json(child))) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}

bool json_write(const struct node *root, FILE *out)
{
    /* DBL_DIG digits give back the tree's decimals. In ASCII, no name can act on a terminal. */
    size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(DBL_DIG) | JSON_ENSURE_ASCII;
    json_t *json = to_json(root);
    bool ok = !json_dumpf(json, out, flags) && fputc('\n', out) != EOF;
    json_decref(json);
    return ok;
}

static bool from_json(json_t *json, struct tree *tree, struct node *parent, const char *key,
                      int depth)
{
    enum node_kind kind = json_is_object(json)  ? NODE_MAP
                          : json_is_array(json) ? NODE_LIST
                          : json_is_null(json)  ? NODE_NULL
                                                : NODE_STRING;
    struct node *node = tree_add(tree, parent, key, kind);
    if (kind < NODE_LIST) {
        char *literal = json_is_string(json) ? NULL : json_dumps(json, JSON_ENCODE_ANY);
        node->text = tree_copy_text(tree, literal ? literal : json_string_value(json));
        free(literal);
        return true;
    }
    bool ok = depth < MAX_DEPTH;
    for (size_t i = 0; ok && i < json_array_size(json); i++)
        ok = from_json(json_array_get(json, i), tree, node, NULL, depth + 1);
    for (void *at = json_object_iter(json); ok && at; at = json_object_iter_next(json, at))
        ok = from_json(json_object_iter_value(at), tree, node,
                       tree_copy_text(tree, json_object_iter_key(at)), depth + 1);
    return ok;
}

bool json_read(const char *text, struct tree *tree)
{
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    bool ok = json && from_json(json, tree, NULL, NULL, 0);
    json_decref(json);
    return ok;
}
