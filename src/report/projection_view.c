#include "report/projection_view.h"

#include "model/names.h"
#include "model/peaks.h"
#include "report/cells.h"
#include "util/text.h"

#define NAME_COLUMNS 36
#define MAX_ROWS 12
#define MIN_SHARE 0.01

static void add_columns(struct table *table)
{
    table_add_column(table, "kernel", false);
    table_add_column(table, "today", true);
    table_add_column(table, "projected", true);
    table_add_column(table, "gain", true);
    table_add_column(table, "best", true);
    table_add_column(table, "best gain", true);
    table_add_column(table, "efficiency", true);
    table_add_column(table, "cores", true);
    table_add_column(table, "limited by", false);
    table_add_column(table, "transfers", true);
    table_add_column(table, "launches", true);
    table_add_column(table, "offloading", false);
}

static void add_times(struct table *table, const double seconds[3], bool with_times, bool rough)
{
    for (int i = 0; i < 3; i++) {
        const char *time = with_times ? cell_time(seconds[i]) : NULL;
        table_add_cell(table, time && rough && i < 2 ? text_format("~%s", time) : time);
        if (i)
            table_add_cell(table, cell_factor(seconds[0] / seconds[i]));
    }
}

static const char *judgement(const struct offloading *cost)
{
    if (!cost->judged)
        return NULL;
    if (isnan(cost->break_even_reuses))
        return "never pays";
    return cost->pays ? "pays" : text_format("pays from %.0f uses", cost->break_even_reuses);
}

static void add_row(struct table *table, const struct projected_kernel *row, const char *name)
{
    const struct kernel *kernel = row->kernel;
    bool with_times = !kernel || !kernel->rates_only;
    table_add_cell(table, name);
    add_times(table, (double[]){row->seconds, row->projected_seconds, row->best_seconds},
              with_times, kernel && kernel->derived.few_samples);
    table_add_cell(table, cell_percent(row->efficiency));
    table_add_cell(table, isnan(row->best_seconds) ? NULL : cell_count((double)row->cores));
    table_add_cell(table, row->stays ? text_format("(%s)", row->stays) : row->bound);
    if (row->offloaded) {
        table_add_cell(table, with_times ? cell_time(row->offloading.transfer_seconds) : NULL);
        table_add_cell(table, cell_time(row->offloading.launch_seconds));
        table_add_cell(table, judgement(&row->offloading));
    }
    table_end_row(table);
}

static const char *title(const struct projection *projection)
{
    const struct profile *profile = projection->profile;
    const struct target *target = projection->target;
    return text_format("%s on %s%s", profile->name ? profile->name : "The profile",
                       target->ideal ? "the ideal form of " : "",
                       peaks_title(target->machine, projection->device));
}

static const char *offload_verdict(const struct projection *projection)
{
    const struct offloading *cost = &projection->offloading;
    double reuse = projection->target->reuse;
    const char *uses = reuse == 1 ? "once" : text_format("%g times", reuse);
    const char *resident =
        text_format("With its data kept on the device the program would gain %s.",
                    cell_factor(projection->seconds / projection->resident_seconds));
    if (!cost->judged)
        return text_format("Whether offloading pays is not known. %s", resident);
    if (isnan(cost->break_even_reuses))
        return "Offloading does not pay, however often the data is reused.";
    if (!cost->pays)
        return text_format(
            "Offloading does not pay if data is used %s for each copy, but does from "
            "%.0f uses on. %s",
            uses, cost->break_even_reuses, resident);
    return text_format("Offloading pays with data used %s for each copy; kernels for which it does "
                       "not stay on the host. %s",
                       uses, resident);
}

void view_projection(const struct projection *projection, bool everything, enum table_style style,
                     FILE *out)
{
    struct table table = {0};
    int64_t rows = 0, left_out = 0;
    double left_out_seconds = 0;
    add_columns(&table);
    VEC_EACH (row, projection->kernels) {
        bool notable =
            isnan(projection->seconds) || row->seconds >= MIN_SHARE * projection->seconds;
        if (everything || !row->kernel || (notable && rows++ < MAX_ROWS)) {
            add_row(&table, row,
                    NAMES_AMONG(projection->kernels, row,
                                everything ? 2 * NAME_COLUMNS : NAME_COLUMNS));
        } else {
            left_out++;
            left_out_seconds += fmax(row->seconds, 0);
        }
    }
    if (left_out) {
        table_add_cell(&table, text_format("(%s)", text_count(left_out, "smaller kernel")));
        table_add_cell(&table, isnan(projection->seconds) ? NULL : cell_time(left_out_seconds));
        table_end_row(&table);
    }
    if (!isnan(projection->seconds)) {
        table_add_cell(&table, "whole program");
        add_times(&table,
                  (double[]){projection->seconds, projection->projected_seconds,
                             projection->best_seconds},
                  true, false);
        table_end_row(&table);
    }
    table_print_line(title(projection), style, out);
    table_print(&table, style, out);
    table_print_line(
        "A projected time keeps today's efficiency; a best time is at the roofs there.", style,
        out);
    if (!isnan(projection->projected_seconds) &&
        projection->unmoved_seconds > MIN_SHARE / 10 * projection->seconds)
        table_print_line(
            text_format("%s (%s) of the program is not projected, and is counted as it "
                        "is today.",
                        cell_time(projection->unmoved_seconds),
                        cell_percent(projection->unmoved_seconds / projection->seconds)),
            style, out);
    if (projection->offloaded)
        table_print_line(offload_verdict(projection), style, out);
    if (projection->target->ideal)
        view_ladder(projection->profile, everything, style, out);
    VEC_EACH (warning, projection->warnings)
        table_print_line(text_format("warning: %s", warning->text), style, out);
}
