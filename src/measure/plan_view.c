#include "measure/plan_view.h"

#include "measure/survey.h"
#include "report/tree_view.h"
#include "util/text.h"

static double dram_bytes(const struct topology *topology, const struct plan *plan,
                         const struct team *team)
{
    return (double)plan_dram_bytes(topology, plan, team) * (double)team->scope.threads;
}

static void print_tree(const struct topology *topology, const struct plan *plan,
                       enum report_format format, FILE *out)
{
    static const char *const columns[] = {
        "placement", "core_kind", "threads", "every_loop", "dram_working_set_bytes", NULL};
    struct tree tree = {0};
    struct node *root = tree_add(&tree, NULL, NULL, NODE_MAP);
    tree_view_string(&tree, root, "cpu", topology->cpu_name);
    tree_view_total(&tree, root, "cores", topology->cores);
    tree_view_number(&tree, root, "seconds", survey_budget_seconds(plan));
    tree_view_total(&tree, root, "buffer_bytes", plan_buffer_bytes(topology, plan));
    struct node *teams = tree_add(&tree, root, "teams", NODE_LIST);
    VEC_EACH (team, plan->teams) {
        struct node *map = tree_add(&tree, teams, NULL, NODE_MAP);
        tree_view_string(&tree, map, "placement", team->scope.placement);
        tree_view_string(&tree, map, "core_kind", team->scope.core_kind);
        tree_add_count(&tree, map, "threads", team->scope.threads);
        tree_add_bool(&tree, map, "every_loop", team->surveyed);
        tree_view_total(&tree, map, "dram_working_set_bytes", dram_bytes(topology, plan, team));
    }
    tree_view_print(&tree, format, "teams", columns, out);
}

void plan_view_print(const struct topology *topology, const struct plan *plan,
                     enum report_format format, FILE *out)
{
    if (format != REPORT_TABLE && format != REPORT_MARKDOWN) {
        print_tree(topology, plan, format, out);
        return;
    }
    enum table_style style = format == REPORT_TABLE ? TABLE_TEXT : TABLE_MARKDOWN;
    struct table table = {0};
    table_print_line(text_format("%s, %s: measuring would take about %s, and %s of memory.",
                                 topology->cpu_name, text_count(topology->cores, "core"),
                                 text_duration(survey_budget_seconds(plan)),
                                 text_bytes(plan_buffer_bytes(topology, plan))),
                     style, out);
    table_add_column(&table, "placement", false);
    table_add_column(&table, "cores of kind", false);
    table_add_column(&table, "threads", true);
    table_add_column(&table, "loops", false);
    table_add_column(&table, "DRAM working set", true);
    VEC_EACH (team, plan->teams) {
        table_add_cell(&table, team->scope.placement);
        table_add_cell(&table, team->scope.core_kind);
        table_add_cell(&table, text_format("%lld", (long long)team->scope.threads));
        table_add_cell(&table, team->surveyed ? "all" : "main");
        table_add_cell(&table, text_bytes(dram_bytes(topology, plan, team)));
    }
    table_print(&table, style, out);
}
