#include "report/tree_view.h"

#include "formats/json.h"
#include "formats/yaml.h"
#include "util/text.h"

#include <string.h>

void tree_view_string(struct tree *tree, struct node *map, const char *key, const char *text)
{
    if (text)
        tree_add_string(tree, map, key, text);
}

void tree_view_number(struct tree *tree, struct node *map, const char *key, double number)
{
    if (isfinite(number))
        tree_add_number(tree, map, key, number);
}

void tree_view_total(struct tree *tree, struct node *map, const char *key, double total)
{
    if (fabs(total) < 0x1p63)
        tree_add_count(tree, map, key, llround(total));
}

static const struct node *cell_of(const struct node *row, const char *column)
{
    const char *dot = strchr(column, '.');
    return dot ? node_get(node_get(row, text_slice(column, (size_t)(dot - column))), dot + 1)
               : node_get(row, column);
}

static void print_csv(const struct node *rows, const char *const *columns, FILE *out)
{
    struct table table = {0};
    for (const char *const *column = columns; *column; column++)
        table_add_column(&table, *column, false);
    for (const struct node *row = rows->first; row; row = row->next) {
        for (const char *const *column = columns; *column; column++) {
            const struct node *cell = cell_of(row, *column);
            table_add_cell(&table, cell ? cell->text : NULL);
        }
    }
    table_print(&table, TABLE_CSV, out);
}

void tree_view_print(struct tree *tree, enum report_format format, const char *rows,
                     const char *const *columns, FILE *out)
{
    if (format == REPORT_CSV)
        print_csv(node_get(tree->root, rows), columns, out);
    else
        (format == REPORT_JSON ? json_write : yaml_write)(tree->root, out);
    tree_free(tree);
}
