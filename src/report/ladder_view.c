#include "report/projection_view.h"

#include "model/ladder.h"
#include "model/names.h"
#include "report/cells.h"
#include "util/text.h"

#define NAME_COLUMNS 36
#define MAX_ROWS 8
#define BAR_COLUMNS 40

static void print_kernels(const struct profile *profile, bool everything, enum table_style style,
                          FILE *out)
{
    struct table table = {0};
    size_t rows = 0;
    table_add_column(&table, "kernel", false);
    for (int rung = 0; rung < RUNG_COUNT; rung++)
        table_add_column(&table, rung_titles[rung], true);
    VEC_EACH (kernel, profile->kernels) {
        struct ladder ladder = ladder_of_kernel(kernel);
        if (isnan(ladder.seconds[RUNG_AS_IS]) ||
            (!everything && (kernel->derived.time_share < 0.01 || rows++ >= MAX_ROWS)))
            continue;
        table_add_cell(&table, NAMES_AMONG(profile->kernels, kernel, NAME_COLUMNS));
        ARRAY_EACH (seconds, ladder.seconds)
            table_add_cell(&table, cell_time(*seconds));
    }
    table_print(&table, style, out);
}

void view_ladder(const struct profile *profile, bool everything, enum table_style style, FILE *out)
{
    double unmoved;
    struct ladder ladder = ladder_of_program(profile, &unmoved);
    struct table table = {0};
    if (isnan(ladder.seconds[RUNG_AS_IS]))
        return;
    fputs(style == TABLE_TEXT ? "\n" : "", out);
    table_add_column(&table, "the ladder to ideal hardware", false);
    table_add_column(&table, "time", true);
    table_add_column(&table, "gain", true);
    table_add_column(&table, "", false);
    for (int rung = 0; rung < RUNG_COUNT; rung++) {
        const char *bar = "";
        for (long i = 0;
             i < lround(BAR_COLUMNS * ladder.seconds[rung] / ladder.seconds[RUNG_AS_IS]); i++)
            bar = text_format("%s█", bar);
        table_add_cell(&table, rung_titles[rung]);
        table_add_cell(&table, cell_time(ladder.seconds[rung]));
        table_add_cell(&table, rung ? cell_factor(ladder.seconds[RUNG_AS_IS] / ladder.seconds[rung])
                                    : NULL);
        table_add_cell(&table, bar);
    }
    table_print(&table, style, out);
    fputs(style == TABLE_TEXT ? "\n" : "", out);
    print_kernels(profile, everything, style, out);
    if (unmoved > 0.01 * ladder.seconds[RUNG_AS_IS])
        table_print_line(
            text_format("Every rung has the %s that no modelled kernel takes.", cell_time(unmoved)),
            style, out);
}
