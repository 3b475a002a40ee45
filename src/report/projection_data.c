#include "report/projection_view.h"

#include "formats/schema.h"
#include "model/ladder.h"
#include "report/tree_view.h"

static void add_times(struct tree *tree, struct node *map, const double seconds[3], bool with_times)
{
    if (with_times) {
        tree_view_number(tree, map, "seconds", seconds[0]);
        tree_view_number(tree, map, "projected_seconds", seconds[1]);
        tree_view_number(tree, map, "best_seconds", seconds[2]);
    }
    tree_view_number(tree, map, "gain", seconds[0] / seconds[1]);
    tree_view_number(tree, map, "best_gain", seconds[0] / seconds[2]);
}

static struct node *add_offloading(struct tree *tree, struct node *parent,
                                   const struct offloading *cost, bool with_times)
{
    struct node *map = tree_add(tree, parent, "offload", NODE_MAP);
    if (cost->judged)
        tree_add_bool(tree, map, "pays", cost->pays);
    tree_view_total(tree, map, "break_even_reuses", cost->break_even_reuses);
    if (with_times) {
        tree_view_total(tree, map, "transfer_bytes", cost->transfer_bytes);
        tree_view_number(tree, map, "transfer_seconds", cost->transfer_seconds);
        tree_add_count(tree, map, "launches", cost->launches);
        tree_view_number(tree, map, "launch_seconds", cost->launch_seconds);
    }
    return map;
}

static void add_ladder(struct tree *tree, struct node *parent, struct ladder ladder)
{
    struct node *map = isnan(ladder.seconds[RUNG_AS_IS])
                           ? NULL
                           : tree_add(tree, parent, "ladder_seconds", NODE_MAP);
    for (int rung = 0; map && rung < RUNG_COUNT; rung++)
        tree_view_number(tree, map, rung_keys[rung], ladder.seconds[rung]);
}

static void add_kernel(struct tree *tree, struct node *list, const struct projected_kernel *row,
                       bool ideal)
{
    struct node *map = tree_add(tree, list, NULL, NODE_MAP);
    bool with_times = !row->kernel || !row->kernel->rates_only;
    tree_add_string(tree, map, "name", row->name);
    add_times(tree, map, (double[]){row->seconds, row->projected_seconds, row->best_seconds},
              with_times);
    tree_view_number(tree, map, "efficiency", row->efficiency);
    tree_view_string(tree, map, "bound", row->bound);
    tree_view_string(tree, map, "not_projected", row->stays);
    if (ideal && row->kernel)
        add_ladder(tree, map, ladder_of_kernel(row->kernel));
    if (isnan(row->best_seconds))
        return;
    tree_view_string(tree, map, "device", row->device->id);
    if (row->cores != ABSENT)
        tree_add_count(tree, map, "threads", row->cores);
    if (row->kernel && row->kernel->derived.few_samples)
        tree_add_bool(tree, map, "few_samples", true);
    if (row->offloaded)
        add_offloading(tree, map, &row->offloading, with_times);
}

static struct node *add_machine(struct tree *tree, const char *key, const struct machine *machine)
{
    struct node *map = tree_add(tree, tree->root, key, NODE_MAP);
    tree_view_string(tree, map, "name", machine->name);
    tree_view_string(tree, map, "source", machine_source_name(machine));
    return map;
}

void view_projection_data(const struct projection *projection, enum report_format format, FILE *out)
{
    static const char *const columns[] = {"name",
                                          "seconds",
                                          "projected_seconds",
                                          "best_seconds",
                                          "gain",
                                          "best_gain",
                                          "efficiency",
                                          "bound",
                                          "device",
                                          "threads",
                                          "offload.transfer_seconds",
                                          "offload.launch_seconds",
                                          "offload.pays",
                                          "offload.break_even_reuses",
                                          "not_projected",
                                          NULL};
    struct tree tree = {0};
    struct node *root = tree_add(&tree, NULL, NULL, NODE_MAP);
    tree_view_string(&tree, root, "name", projection->profile->name);
    add_machine(&tree, "from", &projection->profile->machine);
    tree_add_bool(&tree, add_machine(&tree, "to", projection->target->machine), "ideal",
                  projection->target->ideal);
    add_times(
        &tree, root,
        (double[]){projection->seconds, projection->projected_seconds, projection->best_seconds},
        true);
    tree_view_number(&tree, root, "unmoved_seconds", projection->unmoved_seconds);
    double unmoved;
    if (projection->target->ideal)
        add_ladder(&tree, root, ladder_of_program(projection->profile, &unmoved));
    if (projection->offloaded) {
        struct node *map = add_offloading(&tree, root, &projection->offloading, true);
        tree_add_number(&tree, map, "reuse", projection->target->reuse);
        tree_view_number(&tree, map, "resident_gain",
                         projection->seconds / projection->resident_seconds);
    }
    struct node *kernels = tree_add(&tree, root, "kernels", NODE_LIST);
    VEC_EACH (row, projection->kernels)
        add_kernel(&tree, kernels, row, projection->target->ideal);
    schema_write_warnings(&projection->warnings, &tree, root);
    tree_view_print(&tree, format, "kernels", columns, out);
}
