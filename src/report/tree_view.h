/* Results that are no machine or profile, for programs to read. */
#pragma once

#include "report/report.h"

/* Each adds nothing if the figure is absent. A total is a whole number that is held in a double. */
void tree_view_string(struct tree *tree, struct node *map, const char *key, const char *text);
void tree_view_number(struct tree *tree, struct node *map, const char *key, double number);
void tree_view_total(struct tree *tree, struct node *map, const char *key, double total);

/*
 * Prints the tree as JSON or YAML. As CSV, it prints a row for each map in the list `rows`, with
 * the NULL-terminated `columns`; "a.b" is a key inside a map. Frees the tree.
 */
void tree_view_print(struct tree *tree, enum report_format format, const char *rows,
                     const char *const *columns, FILE *out);
