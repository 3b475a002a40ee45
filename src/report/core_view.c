#include "report/views.h"

#include "report/cells.h"
#include "util/text.h"

static void print_table(struct table *table, bool any, enum table_style style, FILE *out)
{
    fputs(any && style == TABLE_TEXT ? "\n" : "", out);
    table_print(table, style, out);
}

static void print_loads(const struct core *core, enum table_style style, FILE *out)
{
    struct table table = {0};
    table_add_column(&table, "a load at random", false);
    table_add_column(&table, "latency", true);
    table_add_column(&table, "cycles", true);
    table_add_column(&table, "best Mloads/s", true);
    table_add_column(&table, "with in flight", true);
    VEC_EACH (latency, core->latencies) {
        const struct random_access *best = NULL;
        VEC_EACH (access, core->random_access)
            if (access->level == latency->level &&
                (!best || access->gloads_per_s > 1.1 * best->gloads_per_s))
                best = access;
        table_add_cell(&table, level_names[latency->level]);
        table_add_cell(&table, text_duration(latency->seconds));
        table_add_cell(&table, cell_number(latency->cycles));
        table_add_cell(&table, best ? cell_number(best->gloads_per_s * 1000) : NULL);
        table_add_cell(&table, best ? text_format("%lld", (long long)best->in_flight) : NULL);
    }
    print_table(&table, core->latencies.count, style, out);
}

static const char *width(int64_t vector_bytes)
{
    return vector_bytes > 0 ? text_format("%lld B", (long long)vector_bytes) : NULL;
}

static void print_instructions(const struct core *core, enum table_style style, FILE *out)
{
    struct table table = {0}, pipes = {0};
    table_add_column(&table, "instruction", false);
    table_add_column(&table, "width", true);
    table_add_column(&table, "latency", true);
    table_add_column(&table, "per cycle", true);
    VEC_EACH (timing, core->instructions) {
        table_add_cell(&table, timing->kind);
        table_add_cell(&table, width(timing->vector_bytes));
        table_add_cell(&table, cell_number(timing->latency_cycles));
        table_add_cell(&table, cell_number(timing->per_cycle));
    }
    print_table(&table, core->instructions.count, style, out);
    table_add_column(&pipes, "width", true);
    table_add_column(&pipes, "per cycle", true);
    table_add_column(&pipes, "on shared pipes", false);
    VEC_EACH (group, core->pipes) {
        table_add_cell(&pipes, width(group->vector_bytes));
        table_add_cell(&pipes, cell_number(group->per_cycle));
        table_add_cell(&pipes, text_join(&group->kinds, ", "));
    }
    print_table(&pipes, core->pipes.count, style, out);
}

void view_core(const struct core *core, bool everything, enum table_style style, FILE *out)
{
    print_loads(core, style, out);
    if (everything)
        print_instructions(core, style, out);
    if (core_is_complete(core))
        table_print_line(text_format("A core issues %.1f instructions a cycle, and looks about "
                                     "%.0f ahead. A mispredicted branch costs %.0f cycles.",
                                     core->issue_width, round(core->window_instructions / 10) * 10,
                                     core->misprediction_cycles),
                         style, out);
    if (core->page_walk_seconds > 0 && core->tlb_pages > 0)
        table_print_line(text_format("Beyond %lld small pages, a page walk adds up to %s.",
                                     (long long)core->tlb_pages,
                                     text_duration(core->page_walk_seconds)),
                         style, out);
    if (core->aged_line_loss >= 0.25)
        table_print_line(text_format("Other programs take %s of what L3 holds within %s.",
                                     cell_percent(core->aged_line_loss),
                                     text_duration(AGE_SECONDS)),
                         style, out);
    if (core->shared_share >= 0.05)
        table_print_line(text_format("Another hardware thread shared the core for %s of the time. "
                                     "The roofs within it are from the rest.",
                                     cell_percent(core->shared_share)),
                         style, out);
}
