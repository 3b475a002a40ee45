/* The CARM Tool's roofline CSV: two header rows, and then a row for each run. */
#include "formats/import/import.h"

#include "formats/limits.h"
#include "util/text.h"

#include <string.h>

#define HEADER_SCORE 1000

/* The results, in the order of their columns. The first ones are those of `enum level`. */
enum { RESULT_FP = LEVEL_COUNT, RESULT_FMA, RESULT_COUNT };

struct columns {
    size_t isa, precision, threads, loads, stores, instruction;
    size_t results[RESULT_COUNT];
};

struct run {
    const char *isa, *pattern;
    int precision, op;
    int64_t threads, access_bytes;
    double results[RESULT_COUNT];
};

static int score(const char *const *cells, size_t count)
{
    return sheet_find(cells, count, "ISA") != NO_COLUMN &&
                   sheet_find(cells, count, "FP Inst.") != NO_COLUMN
               ? HEADER_SCORE
               : 0;
}

/* The upper header row says whose rate a column holds. Without that row, their order does. */
static bool find_columns(struct sheet *sheet, struct columns *columns, struct error *error)
{
    static const char *const labels[] = {"L1", "L2", "L3", "DRAM", "FP", "FP FMA"};
    static const char *const units[] = {"GB/s", "Gflop/s", NULL};
    *columns = (struct columns){
        sheet_column(sheet, "ISA"),     sheet_column(sheet, "Precision"),
        sheet_column(sheet, "Threads"), sheet_column(sheet, "Loads"),
        sheet_column(sheet, "Stores"),  sheet_column(sheet, "FP Inst."),
    };
    ARRAY_EACH (column, columns->results)
        *column = NO_COLUMN;
    for (size_t column = 0, seen = 0; column < sheet->header.count; column++) {
        if (text_find(sheet_cell(sheet, &sheet->header, column), units) < 0)
            continue;
        const char *label = sheet_cell(sheet, &sheet->above, column);
        size_t result = *label ? sheet_find(labels, RESULT_COUNT, label) : seen;
        if (result < RESULT_COUNT)
            columns->results[result] = column;
        sheet_survey(sheet, column);
        seen++;
    }
    ARRAY_EACH (column, columns->results)
        if (*column == NO_COLUMN || columns->precision == NO_COLUMN ||
            columns->threads == NO_COLUMN)
            return BAD_INPUT(error,
                             "%s:%d: this header of the CARM Tool lacks Precision, Threads, or one "
                             "of the rates of L1, L2, L3, DRAM, FP and FP FMA",
                             sheet->path, sheet->header.line);
    return true;
}

static void set_isa(struct run *run, const char *name)
{
    static const char *const names[] = {"avx512", "avx2", "avx", "sse", "neon", NULL};
    static const int64_t widths[] = {64, 32, 32, 16, 16};
    int known = text_find(name, names);
    if (strcasestr(name, "scalar")) {
        run->isa = "scalar";
        run->access_bytes = run->precision == PRECISION_FP64 ? 8 : 4;
    } else {
        run->isa = known < 0 ? text_valid_utf8(name) : names[known];
        run->access_bytes = known < 0 ? ABSENT : widths[known];
    }
}

static bool read_run(const struct sheet *sheet, const struct columns *columns,
                     const struct row *row, struct run *run, struct error *error)
{
    static const char *const precisions[] = {"dp", "sp", NULL};
    double threads, loads, stores;
    if (!sheet_check_width(sheet, row, error) ||
        !sheet_number(sheet, row, columns->threads, &(struct figure){"Threads", .scale = 1, true},
                      &threads, error) ||
        !sheet_number(sheet, row, columns->loads, &(struct figure){"Loads", .scale = 1}, &loads,
                      error) ||
        !sheet_number(sheet, row, columns->stores, &(struct figure){"Stores", .scale = 1}, &stores,
                      error))
        return false;
    int precision = text_find(sheet_cell(sheet, row, columns->precision), precisions);
    if (precision < 0 || !(threads >= 1 && threads < 1e6) || row->count < sheet->header.count)
        return BAD_INPUT(error,
                         "%s:%d: a run needs a precision of dp or sp, 1 or more threads, and all "
                         "its columns. Is the file cut short?",
                         sheet->path, row->line);
    *run = (struct run){
        .precision = precision ? PRECISION_FP32 : PRECISION_FP64,
        .op = text_find(sheet_cell(sheet, row, columns->instruction), operation_names),
        .pattern = loads + stores > 0 ? text_format("%g:%g load:store", loads, stores) : NULL,
        .threads = (int64_t)threads,
    };
    set_isa(run, sheet_cell(sheet, row, columns->isa));
    for (int result = 0; result < RESULT_COUNT; result++)
        if (!sheet_number(sheet, row, columns->results[result],
                          &(struct figure){"a rate", .scale = 1}, &run->results[result], error))
            return false;
    return true;
}

/* A configuration that ran several times keeps its best rate. */
static void add_compute(compute_ceilings *ceilings, const struct run *run, int op, double gflops)
{
    if (!(gflops > 0) || op == ABSENT)
        return;
    VEC_EACH (ceiling, *ceilings) {
        if (ceiling->precision == run->precision && ceiling->op == op &&
            ceiling->scope.threads == run->threads && text_equal(ceiling->isa, run->isa)) {
            ceiling->rate.best = fmax(ceiling->rate.best, gflops);
            return;
        }
    }
    struct compute_ceiling ceiling = compute_ceiling_of_rate(run->precision, gflops);
    ceiling.isa = run->isa;
    ceiling.op = op;
    ceiling.scope.threads = run->threads;
    VEC_PUSH(*ceilings, ceiling);
}

static void add_memory(memory_ceilings *ceilings, const struct run *run, int level)
{
    double rate = run->results[level];
    if (!(rate > 0))
        return;
    VEC_EACH (ceiling, *ceilings) {
        if (ceiling->level == level && ceiling->access_bytes == run->access_bytes &&
            ceiling->scope.threads == run->threads && text_equal(ceiling->pattern, run->pattern)) {
            ceiling->requested = ceiling->rate.best = fmax(ceiling->rate.best, rate);
            return;
        }
    }
    struct memory_ceiling ceiling = memory_ceiling_of_rate(level, rate);
    ceiling.pattern = run->pattern;
    ceiling.requested = rate;
    ceiling.access_bytes = run->access_bytes;
    ceiling.scope.threads = run->threads;
    VEC_PUSH(*ceilings, ceiling);
}

/* The upper header row begins with pairs of cells, such as "L1 Size:" and "32". */
static const char *setting(const struct sheet *sheet, const char *label)
{
    size_t column = sheet_find(sheet->cells.items + sheet->above.first, sheet->above.count, label);
    return column == NO_COLUMN ? "" : sheet_cell(sheet, &sheet->above, column + 1);
}

static void add_caches(const struct sheet *sheet, struct device *device)
{
    for (int level = 0, kibibytes; level < CACHE_LEVELS; level++)
        if (text_parse_int(setting(sheet, text_format("%s Size:", level_names[level])), 1,
                           INT32_MAX, &kibibytes))
            VEC_PUSH(device->caches, (struct cache){level, NULL, (int64_t)kibibytes * 1024, ABSENT,
                                                    ABSENT, ABSENT, ABSENT});
}

static void add_warnings(const memory_ceilings *ceilings, warning_list *warnings)
{
    double best[LEVEL_COUNT] = {0};
    VEC_EACH (ceiling, *ceilings)
        best[ceiling->level] = fmax(best[ceiling->level], ceiling->rate.best);
    warnings_add(warnings, WARNING_NO_WRITE_ALLOCATE,
                 "The CARM Tool counts the bytes that instructions ask for, without "
                 "write-allocate, so a kernel that stores may lie above these memory roofs.");
    for (int level = 1; level < LEVEL_COUNT; level++)
        if (best[level - 1] > 0 && best[level] > best[level - 1])
            warnings_add(warnings, WARNING_LEVELS_OUT_OF_ORDER,
                         "The file has %s faster than %s, so its test of %s probably ran "
                         "in the level above.",
                         level_names[level], level_names[level - 1], level_names[level]);
}

static bool read_carm(struct sheet *sheet, struct document *document, struct error *error)
{
    struct columns columns;
    const char *name = setting(sheet, "Name:");
    if (!find_columns(sheet, &columns, error))
        return false;
    struct device *device = import_add_device(
        document, "cpu", *name && strcasecmp(name, "unnamed") != 0 ? name : NULL, "the CARM Tool");
    struct ceilings *ceilings = &device->measured;
    VEC_EACH (row, sheet->rows) {
        struct run run;
        if (ceilings->compute.count + ceilings->memory.count > MAX_CEILINGS)
            break; /* the caller refuses so many */
        if (!*sheet_cell(sheet, row, columns.threads) && !*sheet_cell(sheet, row, columns.isa))
            continue; /* a note */
        if (!read_run(sheet, &columns, row, &run, error))
            return false;
        add_compute(&ceilings->compute, &run, OP_FMA, run.results[RESULT_FMA]);
        add_compute(&ceilings->compute, &run, run.op, run.results[RESULT_FP]);
        for (int level = 0; level < LEVEL_COUNT; level++)
            add_memory(&ceilings->memory, &run, level);
    }
    add_caches(sheet, device);
    add_warnings(&ceilings->memory, &document->profile.machine.warnings);
    return true;
}

const struct table_format carm_format = {score, read_carm};
