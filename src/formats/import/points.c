/* A person's own table, with a row for each kernel. */
#include "formats/import/heading.h"
#include "formats/import/import.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define MAX_SCORE 100

struct column {
    size_t index;
    struct heading heading;
    bool has_bare_numbers;
};

struct reader {
    struct sheet *sheet;
    struct profile *profile;
    struct error *error;
    VEC(struct column) figures;
    size_t where[ROLE_COUNT][LEVEL_COUNT];
    int64_t skipped;
    int first_skipped_line;
};

typedef double figures[ROLE_COUNT][LEVEL_COUNT];

static int score(const char *const *cells, size_t count)
{
    int points = 0, names = 0;
    for (size_t i = 0; i < count && points < MAX_SCORE; i++) {
        int role = heading_read(cells[i]).role;
        points += role != ABSENT && role < ROLE_INT8_OPS;
        names |= role == ROLE_NAME;
    }
    return points + names >= 2 ? points + names : 0;
}

/* Failing a title that says so, the names are in the first column that holds no figures. */
static size_t guess_name_column(const struct sheet *sheet)
{
    size_t numbered = NO_COLUMN;
    for (size_t index = 0; index < sheet->header.count; index++) {
        const char *first = sheet_cell(sheet, sheet->rows.items, index);
        if (!*first || heading_read(sheet_cell(sheet, &sheet->header, index)).role != ABSENT)
            continue;
        if (!isdigit((unsigned char)*first))
            return index;
        numbered = MIN(numbered, index);
    }
    return numbered;
}

static bool find_columns(struct reader *reader)
{
    struct sheet *sheet = reader->sheet;
    memset(reader->where, 0xff, sizeof reader->where);
    reader->where[ROLE_NAME][0] = sheet_column(sheet, "name");
    for (size_t index = 0; index < sheet->header.count; index++) {
        const char *title = sheet_cell(sheet, &sheet->header, index);
        struct heading heading = heading_read(title);
        if (heading.role == ABSENT)
            continue;
        size_t *where = &reader->where[heading.role][heading.level];
        if (*where != NO_COLUMN && heading.role < ROLE_NAME)
            return BAD_INPUT(reader->error,
                             "%s:%d: the columns \"%s\" and \"%s\" give the same figure. Remove or "
                             "rename one.",
                             sheet->path, sheet->header.line,
                             sheet_cell(sheet, &sheet->header, *where), title);
        *where = *where == NO_COLUMN ? index : *where;
        if (heading.role < ROLE_NAME) {
            VEC_PUSH(reader->figures, (struct column){index, heading});
            sheet_survey(sheet, index);
        }
    }
    if (reader->where[ROLE_NAME][0] == NO_COLUMN)
        reader->where[ROLE_NAME][0] = guess_name_column(sheet);
    return true;
}

static const char *text_of(const struct reader *reader, const struct row *row, int role)
{
    const char *text = sheet_cell(reader->sheet, row, reader->where[role][0]);
    /* An apostrophe keeps a spreadsheet from running such a cell. */
    text += text[0] == '\'' && text[1] && strchr("=+-@", text[1]);
    return *text ? text_valid_utf8(text) : NULL;
}

static bool read_figures(struct reader *reader, const struct row *row, figures values, bool *any)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        ARRAY_EACH (value, values[role])
            *value = NAN;
    VEC_EACH (column, reader->figures) {
        const struct heading *heading = &column->heading;
        const char *text = sheet_cell(reader->sheet, row, column->index);
        double *value = &values[heading->role][heading->level];
        if (!sheet_number(reader->sheet, row, column->index, &heading->figure, value,
                          reader->error))
            return false;
        if (isnan(*value))
            continue;
        if (heading->figure.whole && *value < 1000 && fabs(*value - round(*value)) > 1e-6)
            return BAD_INPUT(
                reader->error,
                "%s:%d: %s is a count, but here it is %s. If the column has a unit, put "
                "that in its title, as in \"FLOPs (G)\" or \"bytes (MB)\".",
                reader->sheet->path, row->line, heading->figure.title, text);
        *any |= heading->role < ROLE_THREADS;
        column->has_bare_numbers |= isdigit((unsigned char)text[strlen(text) - 1]) != 0;
    }
    return true;
}

static double or_else(double value, double other)
{
    return isnan(value) && isfinite(other) ? other : value;
}

/* Works out counts and a time from whichever figures the row has. True if it has only rates. */
static bool complete(figures values)
{
    double *flops = values[ROLE_FLOPS], *seconds = values[ROLE_SECONDS];
    double *bytes = values[ROLE_BYTES], *flop_rate = values[ROLE_FLOP_RATE];
    const double *intensity = values[ROLE_INTENSITY], *byte_rate = values[ROLE_BYTE_RATE];
    bool rates_only = isnan(*flops) && isnan(*seconds) && isnan(*values[ROLE_INT8_OPS]);
    for (int level = LEVEL_DRAM; level >= 0; level--) {
        bytes[level] = or_else(bytes[level],
                               values[ROLE_BYTES_READ][level] + values[ROLE_BYTES_WRITTEN][level]);
        rates_only &= isnan(bytes[level]);
        *flops = or_else(*flops, bytes[level] * intensity[level]);
        *flop_rate = or_else(*flop_rate, byte_rate[level] * intensity[level]);
        *seconds = or_else(*seconds, bytes[level] / byte_rate[level]);
    }
    *seconds = rates_only ? 1 : or_else(*seconds, *flops / *flop_rate);
    *flops = or_else(*flops, *flop_rate * *seconds);
    for (int level = 0; level < LEVEL_COUNT; level++)
        bytes[level] =
            or_else(or_else(bytes[level], byte_rate[level] * *seconds), *flops / intensity[level]);
    return rates_only;
}

static bool set_counts(figures values, struct kernel *kernel)
{
    struct work *work = &kernel->work;
    bool ok = import_count(*values[ROLE_FLOPS], &work->flops) &&
              import_count(*values[ROLE_INT8_OPS], &work->int8_ops) &&
              import_count(*values[ROLE_INSTRUCTIONS], &work->instructions) &&
              import_count(*values[ROLE_SAMPLES], &kernel->samples) &&
              import_count(*values[ROLE_LAUNCHES], &kernel->on_device.launches) &&
              import_count(*values[ROLE_LINE], &kernel->line);
    for (int level = 0; level < LEVEL_COUNT; level++)
        ok = ok && import_count(values[ROLE_BYTES][level], &work->bytes[level]) &&
             import_count(values[ROLE_BYTES_READ][level], &work->bytes_read[level]) &&
             import_count(values[ROLE_BYTES_WRITTEN][level], &work->bytes_written[level]);
    return ok;
}

static bool set_precision(const struct reader *reader, const struct row *row, struct work *work)
{
    static const char *const others[] = {"double",  "dp",   "float64", "single",   "sp", "float",
                                         "float32", "half", "float16", "bfloat16", NULL};
    static const int meanings[] = {PRECISION_FP64, PRECISION_FP64, PRECISION_FP64, PRECISION_FP32,
                                   PRECISION_FP32, PRECISION_FP32, PRECISION_FP32, PRECISION_FP16,
                                   PRECISION_FP16, PRECISION_BF16};
    const char *text = text_of(reader, row, ROLE_PRECISION);
    int other = text ? text_find(text, others) : -1;
    int precision = other >= 0 ? meanings[other] : text ? text_find(text, precision_names) : ABSENT;
    if (text && precision == ABSENT)
        return BAD_INPUT(reader->error, "%s:%d: precision must be %s, not \"%s\"",
                         reader->sheet->path, row->line, text_choices(precision_names),
                         text_shorten(text, 40));
    if (precision == PRECISION_INT8 && work->int8_ops == ABSENT) {
        work->int8_ops = work->flops;
        work->flops = ABSENT;
    }
    if (work->int8_ops > 0)
        VEC_PUSH(work->mix, (struct mix_entry){PRECISION_INT8, NULL, ABSENT, work->int8_ops});
    if (work->flops > 0 && (precision != ABSENT || work->mix.count))
        VEC_PUSH(work->mix, (struct mix_entry){precision == PRECISION_INT8 ? ABSENT : precision,
                                               NULL, ABSENT, work->flops});
    return true;
}

/* A comment, or a spreadsheet's sum of the rows above. */
static bool is_aside(const struct reader *reader, const struct row *row)
{
    static const char *const sums[] = {"total", "totals", "total:", "sum", "grand total", NULL};
    const struct sheet *sheet = reader->sheet;
    const char *first = sheet_cell(sheet, row, 0);
    const char *name = sheet_cell(sheet, row, reader->where[ROLE_NAME][0]);
    /* "sum" is also a common name for a kernel, so it counts only at the end, with a capital. */
    int sum = text_find(*name ? name : first, sums);
    return (first[0] == '#' && !isdigit((unsigned char)first[1])) ||
           (sum >= 0 && reader->profile->kernels.count &&
            (strcmp(sums[sum], "sum") != 0 || (*name != 's' && row == &VEC_LAST(sheet->rows))));
}

static bool is_note(const struct sheet *sheet, const struct row *row)
{
    size_t filled = 0;
    for (size_t index = 0; index < row->count; index++)
        filled += *sheet_cell(sheet, row, index) != '\0';
    return filled == 1;
}

static bool read_row(struct reader *reader, const struct row *row)
{
    figures values;
    bool any = false;
    if (!is_aside(reader, row) && !is_note(reader->sheet, row) &&
        (!sheet_check_width(reader->sheet, row, reader->error) ||
         !read_figures(reader, row, values, &any)))
        return false;
    if (!any) {
        if (*sheet_cell(reader->sheet, row, 0) != '#' || !is_note(reader->sheet, row))
            reader->first_skipped_line = reader->skipped++ ? reader->first_skipped_line : row->line;
        return true;
    }
    VEC_PUSH(reader->profile->kernels, kernel_blank());
    struct kernel *kernel = &VEC_LAST(reader->profile->kernels);
    kernel->name = text_of(reader, row, ROLE_NAME);
    if (!kernel->name)
        kernel->name = text_format("point %zu", reader->profile->kernels.count);
    kernel->file = text_of(reader, row, ROLE_FILE);
    kernel->device = text_of(reader, row, ROLE_DEVICE);
    kernel->rates_only = complete(values);
    kernel->seconds = *values[ROLE_SECONDS];
    kernel->threads = *values[ROLE_THREADS];
    return (set_counts(values, kernel) ||
            BAD_INPUT(reader->error, "%s:%d: a count here is 2^63 or more. Check the units.",
                      reader->sheet->path, row->line)) &&
           set_precision(reader, row, &kernel->work);
}

static void add_warnings(const struct reader *reader)
{
    const struct sheet *sheet = reader->sheet;
    warning_list *warnings = &reader->profile->warnings;
    VEC_EACH (column, reader->figures) {
        const struct heading *heading = &column->heading;
        const char *title = text_printable(heading->figure.title);
        if (heading->unit_assumed && column->has_bare_numbers)
            warnings_add(warnings, WARNING_UNIT_ASSUMED,
                         "The column \"%s\" names no unit, and is taken as %s.", title,
                         heading->role == ROLE_SECONDS     ? "seconds"
                         : heading->role == ROLE_FLOP_RATE ? "GFLOP/s"
                                                           : "GB/s");
        if (heading->role == ROLE_FLOP_RATE && !strchr(title, '/') && !heading->unit_assumed &&
            reader->where[ROLE_FLOPS][0] == NO_COLUMN &&
            reader->where[ROLE_SECONDS][0] != NO_COLUMN)
            warnings_add(warnings, WARNING_RATE_ASSUMED,
                         "The column \"%s\" is taken as a rate. If it is a count, "
                         "title it as in \"GFLOP\".",
                         title);
    }
    if (reader->skipped)
        warnings_add(warnings, WARNING_ROWS_SKIPPED,
                     "Left out of %s as comments, sums or without figures: %s, from line %d.",
                     text_printable(sheet->path), text_count(reader->skipped, "row"),
                     reader->first_skipped_line);
}

static bool read_points(struct sheet *sheet, struct document *document, struct error *error)
{
    struct reader reader = {sheet, &document->profile, error};
    bool ok = find_columns(&reader);
    for (size_t i = 0; ok && i < sheet->rows.count; i++)
        ok = read_row(&reader, &sheet->rows.items[i]);
    add_warnings(&reader);
    VEC_FREE(reader.figures);
    return ok && import_finish_profile(document, "table", error);
}

const struct table_format points_format = {score, read_points};
