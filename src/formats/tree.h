/* The tree of maps, lists and scalars that stands between the model and YAML or JSON. */
#pragma once

#include "util/alloc.h"

enum node_kind { NODE_NULL, NODE_STRING, NODE_NUMBER, NODE_BOOL, NODE_LIST, NODE_MAP };

/* A scalar that was read is a NODE_STRING: what it means is for its reader to say. */
struct node {
    enum node_kind kind;
    int line;         /* in the file it was read from */
    const char *key;  /* in a map */
    const char *text; /* of a scalar */
    struct node *first, *last, *next;
};

/* Owns its nodes and their text. All zeros is an empty tree. */
struct tree {
    struct node *root;
    VEC(void *) blocks;
};

/* Appends to `parent`, or makes the root if that is NULL. `key` must outlive the tree. */
struct node *tree_add(struct tree *tree, struct node *parent, const char *key, enum node_kind kind);
void tree_add_string(struct tree *tree, struct node *parent, const char *key, const char *text);
void tree_add_count(struct tree *tree, struct node *parent, const char *key, int64_t count);
/* With six significant digits. */
void tree_add_number(struct tree *tree, struct node *parent, const char *key, double number);
void tree_add_bool(struct tree *tree, struct node *parent, const char *key, bool value);
const char *tree_copy_text(struct tree *tree, const char *text);
void tree_free(struct tree *tree);

/* The value for `key`, whatever its letter case. NULL if there is none, or it is null. */
const struct node *node_get(const struct node *map, const char *key);
void node_remove(struct node *map, const char *key);
