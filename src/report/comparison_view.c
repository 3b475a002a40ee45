#include "report/comparison_view.h"

#include "model/names.h"
#include "report/cells.h"
#include "util/text.h"

#define NAME_COLUMNS 44
#define COLUMNS_OF_COUNTS 4 /* between the error and the limit */
#define MAX_ROWS 24         /* besides regressions, of which a short table has as many again */

static const char *number(double value)
{
    return isfinite(value) ? text_number(value) : NULL;
}

static const char *amount(const struct comparison *comparison, const struct change *change,
                          const struct reading *reading)
{
    if (isnan(reading->value))
        return NULL;
    if (comparison->of_machines)
        return text_number(reading->value);
    switch (comparison->options.metric) {
    case METRIC_TIME:
        return change->by_rate ? NULL : cell_time(reading->value);
    case METRIC_BYTES:
        return text_bytes(reading->value);
    default:
        return cell_count(reading->value);
    }
}

static const char *ratio_text(double ratio)
{
    return isnan(ratio) ? NULL : ratio > 999 ? ">999" : text_format("%.3f", ratio);
}

static const char *error_text(const struct change *change)
{
    double error = change->best_ratio / change->ratio - 1;
    return !(error >= 0.0005) ? NULL
           : error >= 1       ? "large"
                              : text_format(error < 0.095 ? "%.1f%%" : "%.0f%%", 100 * error);
}

static const char *from_to(const char *old, const char *new)
{
    if (!old && !new)
        return NULL;
    return text_equal(old, new) ? old : text_format("%s → %s", old ? old : "?", new ? new : "?");
}

static const char *growth(int64_t old, int64_t new)
{
    if (old == ABSENT || new == ABSENT)
        return NULL;
    if (old == new || !old)
        return old == new ? "same" : "from 0";
    double change = (double)(new - old) / (double)old;
    return change >= 9 ? text_format("%sx", text_number(change + 1))
                       : text_format(fabs(change) < 0.095 ? "%+.1f%%" : "%+.0f%%", 100 * change);
}

static const char *rate_of(const struct kernel *kernel)
{
    return number(kernel_giga_operations(kernel));
}

static const char *threads_change(const struct kernel *old, const struct kernel *new)
{
    return fabs(round(old->threads) - round(new->threads)) >= 1
               ? text_format("%.0f → %.0f", old->threads, new->threads)
               : NULL;
}

static const char *limit_of(const struct kernel *kernel)
{
    if (cell_cause(kernel))
        return cell_cause(kernel);
    return kernel->derived.bound == BOUND_NONE ? "no roof" : kernel->derived.limit;
}

static const char *remark(const struct comparison *comparison, const struct change *change)
{
    if (comparison->against_datasheet && !(change->old.present && change->new.present))
        return NULL;
    if (!change->old.present || !change->new.present)
        return change->new.present ? "new" : "gone";
    if (change->gated && change->ratio < comparison->options.fail_below)
        return change->regressed ? "REGRESSION" : "within the error";
    return NULL;
}

static void add_kernel_cells(struct table *table, const struct change *change, int level)
{
    const struct kernel *old = change->old.kernel, *new = change->new.kernel;
    const struct kernel *first = old ? old : new, *second = new ? new : old;
    if (!first || !second) {
        for (int column = 0; !change->unit && column < COLUMNS_OF_COUNTS; column++)
            table_add_cell(table, NULL);
        if (!change->unit)
            table_add_cell(table, change->old.cause && change->new.cause
                                      ? from_to(change->old.cause, change->new.cause)
                                  : change->old.cause ? change->old.cause
                                                      : change->new.cause);
        return;
    }
    bool counted = old && new && !old->rates_only && !new->rates_only;
    table_add_cell(table, threads_change(first, second));
    table_add_cell(table, from_to(rate_of(first), rate_of(second)));
    table_add_cell(table, counted ? growth(work_operations(&old->work), work_operations(&new->work))
                                  : NULL);
    table_add_cell(table, counted && level != ABSENT
                              ? growth(old->work.bytes[level], new->work.bytes[level])
                              : NULL);
    table_add_cell(table, from_to(limit_of(first), limit_of(second)));
}

static void add_row(struct table *table, const struct comparison *comparison,
                    const struct change *change, const char *name)
{
    table_add_cell(table, name);
    table_add_cell(table, change->unit);
    table_add_cell(table, amount(comparison, change, &change->old));
    table_add_cell(table, amount(comparison, change, &change->new));
    table_add_cell(table, ratio_text(change->ratio));
    table_add_cell(table, error_text(change));
    add_kernel_cells(table, change, comparison->options.level);
    table_add_cell(table, remark(comparison, change));
}

static void add_columns(struct table *table, const struct comparison *comparison)
{
    int level = comparison->options.level;
    table_add_column(table, comparison->of_machines ? "ceiling" : "kernel", false);
    table_add_column(table, "unit", false);
    table_add_column(table, comparison->against_datasheet ? "datasheet" : "old", true);
    table_add_column(table, comparison->against_datasheet ? "machine" : "new", true);
    table_add_column(table, "ratio", true);
    table_add_column(table, "error", true);
    if (!comparison->of_machines) {
        table_add_column(table, "threads", true);
        table_add_column(table, "GFLOP/s", true);
        table_add_column(table, "FLOPs", true);
        table_add_column(table, level == ABSENT ? "" : text_format("%s bytes", level_names[level]),
                         true);
        table_add_column(table, "limited by", false);
    }
    table_add_column(table, "note", false);
}

static const char *headline(const struct comparison *comparison)
{
    const struct comparison_options *options = &comparison->options;
    const char *old = comparison->old_name, *new = comparison->new_name;
    if (comparison->against_datasheet)
        return text_format("%s against the datasheet figures of %s. The ratio is the share of them "
                           "that it reaches.",
                           new, old);
    if (comparison->of_machines)
        return text_format("From %s to %s. The ratio is the new rate over the old.", old, new);
    const char *what = options->metric == METRIC_FLOPS ? "FLOPs"
                       : options->metric == METRIC_BYTES
                           ? text_format("%s bytes", level_names[options->level])
                           : metric_names[options->metric];
    return text_format("From %s to %s. The ratio is old over new %s, so above 1 is better.", old,
                       new, what);
}

const char *comparison_failure(const struct comparison *comparison)
{
    const struct change *worst = &comparison->total;
    VEC_EACH (change, comparison->changes)
        if (change->regressed && (!worst->regressed || change->ratio < worst->ratio))
            worst = change;
    return text_format("%s below %g, beyond the error. The lowest is %s, at %s.",
                       comparison->regressions == 1
                           ? "1 ratio is"
                           : text_format("%zu ratios are", comparison->regressions),
                       comparison->options.fail_below, names_abbreviate(worst->name, NAME_COLUMNS),
                       ratio_text(worst->ratio));
}

static void print_tables(const struct comparison *comparison, bool everything,
                         enum table_style style, FILE *out)
{
    struct table table = {0};
    size_t rows[2] = {0}, left_out = 0, came = 0, went = 0;
    add_columns(&table, comparison);
    VEC_EACH (change, comparison->changes) {
        if (everything || (change->notable && rows[change->regressed]++ < MAX_ROWS)) {
            add_row(&table, comparison, change,
                    NAMES_AMONG(comparison->changes, change,
                                everything ? 2 * NAME_COLUMNS : NAME_COLUMNS));
            continue;
        }
        left_out++;
        came += !change->old.present;
        went += !change->new.present;
    }
    const struct change *const others[] = {&comparison->system, &comparison->waiting};
    ARRAY_EACH (row, others)
        if ((*row)->name && (everything || (*row)->notable))
            add_row(&table, comparison, *row, (*row)->name);
    if (!comparison->of_machines && !isnan(comparison->total.ratio))
        add_row(&table, comparison, &comparison->total, comparison->total.name);
    double gate = comparison->options.fail_below;
    table_print_line(headline(comparison), style, out);
    if (!isnan(gate))
        table_print_line(comparison->regressions
                             ? text_format("Failed: %s", comparison_failure(comparison))
                             : text_format("Passed: no ratio is below %g beyond its error.", gate),
                         style, out);
    table_print(&table, style, out);
    if (left_out)
        table_print_line(
            text_format(
                "Left out: %s%s. --all lists them.",
                text_count((int64_t)left_out, comparison->of_machines ? "ceiling" : "other kernel"),
                came || went ? text_format(" (%zu new, %zu gone)", came, went) : ""),
            style, out);
    VEC_EACH (warning, comparison->warnings)
        table_print_line(text_format("warning: %s", warning->text), style, out);
}

void comparison_print(const struct comparison *comparison, const struct report_options *options,
                      FILE *out)
{
    if (options->format == REPORT_TABLE || options->format == REPORT_MARKDOWN)
        print_tables(comparison, options->everything,
                     options->format == REPORT_TABLE ? TABLE_TEXT : TABLE_MARKDOWN, out);
    else
        comparison_print_data(comparison, options->format, out);
}
