#include "formats/tree.h"

#include "util/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void *allocate(struct tree *tree, size_t size)
{
    VEC_PUSH(tree->blocks, alloc_zeroed(size, 1));
    return VEC_LAST(tree->blocks);
}

const char *tree_copy_text(struct tree *tree, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(allocate(tree, size), text, size);
}

struct node *tree_add(struct tree *tree, struct node *parent, const char *key, enum node_kind kind)
{
    struct node *node = allocate(tree, sizeof *node);
    node->kind = kind;
    node->key = key;
    if (!parent)
        return tree->root = node;
    *(parent->last ? &parent->last->next : &parent->first) = node;
    return parent->last = node;
}

void tree_add_string(struct tree *tree, struct node *parent, const char *key, const char *text)
{
    tree_add(tree, parent, key, NODE_STRING)->text = text_valid_utf8(text);
}

void tree_add_count(struct tree *tree, struct node *parent, const char *key, int64_t count)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, count);
    tree_add(tree, parent, key, NODE_NUMBER)->text = tree_copy_text(tree, text);
}

void tree_add_number(struct tree *tree, struct node *parent, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", number);
    /* YAML 1.1 readers take 1e-05 for a string: the mantissa needs its point. */
    if (strchr(text, 'e') && !strchr(text, '.'))
        snprintf(text, sizeof text, "%.1e", number);
    tree_add(tree, parent, key, NODE_NUMBER)->text = tree_copy_text(tree, text);
}

void tree_add_bool(struct tree *tree, struct node *parent, const char *key, bool value)
{
    tree_add(tree, parent, key, NODE_BOOL)->text = value ? "true" : "false";
}

void tree_free(struct tree *tree)
{
    VEC_EACH (block, tree->blocks)
        free(*block);
    VEC_FREE(tree->blocks);
    *tree = (struct tree){0};
}

const struct node *node_get(const struct node *map, const char *key)
{
    if (!map || map->kind != NODE_MAP)
        return NULL;
    for (const struct node *child = map->first; child; child = child->next)
        if (!strcasecmp(child->key, key))
            return child->kind == NODE_NULL ? NULL : child;
    return NULL;
}

void node_remove(struct node *map, const char *key)
{
    map->last = NULL;
    for (struct node **link = &map->first; *link;) {
        if (text_equal((*link)->key, key)) {
            *link = (*link)->next;
        } else {
            map->last = *link;
            link = &(*link)->next;
        }
    }
}
