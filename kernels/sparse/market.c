/* The Matrix Market exchange format: a banner, a line of sizes, and one entry on each line. */
#include "matrix.h"

#include "formats/encoding.h"
#include "util/text.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define MAX_WORDS 6
#define BLANKS " \t\f\v\x1a" /* with the end-of-file mark of DOS */
#define NO_BREAK_SPACE "\xc2\xa0"
#define BANNER_EXAMPLE "%%MatrixMarket matrix coordinate real general"

enum layout { COORDINATE, ARRAY };
enum field { REAL, DOUBLE, INTEGER, UNSIGNED, PATTERN, COMPLEX };
enum symmetry { GENERAL, SYMMETRIC, SKEW, HERMITIAN };

static const char *const objects[] = {"matrix", NULL};
static const char *const layouts[] = {"coordinate", "array", NULL};
static const char *const fields[] = {"real",    "double",  "integer", "unsigned-integer",
                                     "pattern", "complex", NULL};
static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                         NULL};

struct reader {
    const char *name;
    struct error *error;
    char *rest;
    size_t line, word_count;
    char *words[MAX_WORDS];
    int layout, field, symmetry;
    uint32_t rows, columns;
    uint64_t declared;
    entry_list entries;
};

PRINTF_LIKE(2, 3) static void complain(const struct reader *reader, const char *format, ...)
{
    char cause[sizeof reader->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(reader->error, STATUS_BAD_INPUT, "%s:%zu: %s", reader->name, MAX(reader->line, 1),
              cause);
}

#define MALFORMED(...) (complain(__VA_ARGS__), false)

static const char *quoted(const char *word)
{
    return text_format("\"%s\"", text_shorten(word, 40));
}

/* Splits the next line that has any words. False at the end of the text. */
static bool next_line(struct reader *reader, bool skip_comments)
{
    for (reader->word_count = 0; !reader->word_count && *reader->rest;) {
        char *line = reader->rest, *end = line + strcspn(line, "\r\n"), *state;
        reader->rest = end + (*end == '\r');
        reader->rest += !strncmp(reader->rest, "\r\n", 2); /* converted to CRLF twice */
        reader->rest += *reader->rest == '\n';
        reader->line++;
        *end = '\0';
        if (skip_comments)
            line[strcspn(line, "%#")] = '\0';
        for (char *word; (word = strtok_r(line, BLANKS, &state)); line = NULL)
            if (reader->word_count++ < MAX_WORDS)
                reader->words[reader->word_count - 1] = word;
    }
    return reader->word_count;
}

static bool read_keyword(struct reader *reader, size_t position, const char *const *names,
                         int *found)
{
    if (position >= reader->word_count)
        return MALFORMED(reader, "the banner ends where %s should follow", text_choices(names));
    *found = text_find(reader->words[position], names);
    return *found >= 0 || MALFORMED(reader, "the banner has %s where %s should be",
                                    quoted(reader->words[position]), text_choices(names));
}

static bool read_banner(struct reader *reader)
{
    /* A printf that wrote the banner often left one percent sign of the two. */
    bool found = false;
    while (!found && next_line(reader, false) && strchr("%#", *reader->words[0]))
        found = !strcasecmp(reader->words[0] + strspn(reader->words[0], "%"), "MatrixMarket");
    if (!found)
        return MALFORMED(reader, "a Matrix Market file starts with a banner such as \"%s\"",
                         BANNER_EXAMPLE);
    int object;
    if (!read_keyword(reader, 1, objects, &object) ||
        !read_keyword(reader, 2, layouts, &reader->layout) ||
        !read_keyword(reader, 3, fields, &reader->field) ||
        !read_keyword(reader, 4, symmetries, &reader->symmetry))
        return false;
    if (reader->field == COMPLEX)
        return MALFORMED(reader, "the matrix is complex, and the kernels take real numbers. Save "
                                 "its real part or its magnitudes.");
    return reader->layout == COORDINATE || reader->field != PATTERN ||
           MALFORMED(reader, "an array cannot be a pattern. Use the coordinate layout.");
}

static bool expect_words(struct reader *reader, size_t count, const char *meaning)
{
    return reader->word_count == count ||
           MALFORMED(reader, "expected %s, but the line has %s", meaning,
                     text_count((int64_t)reader->word_count, "word"));
}

/* MATLAB and NumPy write whole numbers as 1.0e+00 unless told otherwise. */
static bool read_whole(struct reader *reader, size_t position, const char *what, uint32_t least,
                       uint32_t most, uint32_t *whole)
{
    const char *word = reader->words[position];
    char *end;
    double number = (double)strtol(word, &end, 10);
    if (*end)
        number = strtod(word, &end);
    if (*end || number != floor(number))
        return MALFORMED(reader, "the %s %s is not a whole number", what, quoted(word));
    if (number < least || number > most)
        return MALFORMED(reader, "the %s %s is outside %u to %u%s", what, quoted(word), least, most,
                         number == 0 ? ". Matrix Market counts from 1." : "");
    *whole = (uint32_t)number;
    return true;
}

static bool read_value(struct reader *reader, size_t position, float *value)
{
    char *word = reader->words[position], *end;
    *value = strtof(word, &end);
    if (end != word && (*end == 'D' || *end == 'd')) { /* Fortran's exponent */
        char *mark = end, letter = *mark;
        *mark = 'e';
        *value = strtof(word, &end);
        *mark = letter;
    }
    if (*end)
        return MALFORMED(reader, "the value %s is not a number%s", quoted(word),
                         *end == ',' ? ". Write it with a decimal point and no commas." : "");
    return isfinite(*value) ||
           MALFORMED(reader, "the value %s is not finite in single precision. Scale the matrix.",
                     quoted(word));
}

static bool read_sizes(struct reader *reader)
{
    bool listed = reader->layout == COORDINATE;
    uint32_t count = 0;
    if (!next_line(reader, true))
        return MALFORMED(reader, "the file ends before the line of sizes");
    if (!expect_words(reader, listed ? 3 : 2,
                      listed ? "the numbers of rows, columns and entries"
                             : "the numbers of rows and columns") ||
        !read_whole(reader, 0, "number of rows", 0, MAX_ENTRIES, &reader->rows) ||
        !read_whole(reader, 1, "number of columns", 0, MAX_ENTRIES, &reader->columns) ||
        (listed && !read_whole(reader, 2, "number of entries", 0, MAX_ENTRIES, &count)))
        return false;
    uint64_t rows = reader->rows;
    if (reader->symmetry != GENERAL && rows != reader->columns)
        return MALFORMED(reader, "a %s matrix must be square, not %u by %u",
                         symmetries[reader->symmetry], reader->rows, reader->columns);
    reader->declared = listed                        ? count
                       : reader->symmetry == GENERAL ? rows * reader->columns
                       : reader->symmetry == SKEW    ? rows * (rows + 1) / 2 - rows
                                                     : rows * (rows + 1) / 2;
    /* The least that any product takes: row starts, a vector, and two results. */
    return array_check_room(12.0 * reader->rows + 8.0 * reader->columns,
                            text_format("%s:%zu: a matrix of %u by %u", reader->name, reader->line,
                                        reader->rows, reader->columns),
                            reader->error);
}

static bool add_entry(struct reader *reader, struct entry entry)
{
    bool skew = reader->symmetry == SKEW;
    if (skew && entry.row == entry.column && entry.value != 0)
        return MALFORMED(reader, "a skew-symmetric matrix has only zeros on its diagonal");
    VEC_PUSH(reader->entries, entry);
    if (reader->symmetry != GENERAL && entry.row != entry.column)
        VEC_PUSH(reader->entries,
                 (struct entry){entry.column, entry.row, skew ? -entry.value : entry.value});
    return reader->entries.count <= MAX_ENTRIES ||
           MALFORMED(reader, "the matrix has more than %d entries", MAX_ENTRIES);
}

static bool read_listed_entry(struct reader *reader)
{
    bool valued = reader->field != PATTERN;
    uint32_t row, column;
    float value = 1;
    return expect_words(reader, valued ? 3 : 2,
                        valued ? "a row, a column and a value"
                               : "a row and a column, as the banner says pattern") &&
           read_whole(reader, 0, "row", 1, reader->rows, &row) &&
           read_whole(reader, 1, "column", 1, reader->columns, &column) &&
           (!valued || read_value(reader, 2, &value)) &&
           add_entry(reader, (struct entry){row - 1, column - 1, value});
}

/* An array runs down each column; with a symmetry, from the diagonal or from just below it. */
static bool read_array_entry(struct reader *reader, struct entry *next)
{
    if (!expect_words(reader, 1, "one value") || !read_value(reader, 0, &next->value) ||
        (next->value != 0 && !add_entry(reader, *next)))
        return false;
    if (++next->row == reader->rows) {
        next->column++;
        next->row = reader->symmetry == GENERAL ? 0 : next->column + (reader->symmetry == SKEW);
    }
    return true;
}

static bool read_entries(struct reader *reader)
{
    size_t sizes_line = reader->line;
    unsigned long long count = 0, declared = reader->declared;
    struct entry next = {.row = reader->symmetry == SKEW};
    for (; next_line(reader, true); count++) {
        if (count == declared)
            return MALFORMED(reader, "there are more entries than the %llu that line %zu declares",
                             declared, sizes_line);
        if (!(reader->layout == ARRAY ? read_array_entry(reader, &next)
                                      : read_listed_entry(reader)))
            return false;
    }
    return count == declared ||
           MALFORMED(reader, "the file ends after %llu of the %llu entries that line %zu declares",
                     count, declared, sizes_line);
}

bool market_parse(char *text, const char *name, struct matrix *matrix, struct error *error)
{
    for (char *space = text; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    struct reader reader = {.name = name, .error = error, .rest = text};
    bool ok = read_banner(&reader) && read_sizes(&reader) && read_entries(&reader);
    if (ok)
        *matrix = matrix_from_entries(reader.rows, reader.columns, &reader.entries);
    VEC_FREE(reader.entries);
    return ok;
}

bool market_read(const char *path, struct matrix *matrix, struct error *error)
{
    struct buffer content;
    if (!file_read(path, (size_t)16 << 30, &content, error))
        return false;
    bool ok = encoding_to_utf8(&content, path)
                  ? market_parse(content.bytes, path, matrix, error)
                  : BAD_INPUT(error, "%s is not text. If it is compressed, unpack it first.", path);
    buffer_free(&content);
    return ok;
}

void market_write(FILE *out, const struct matrix *matrix)
{
    fprintf(out, "%s\n%u %u %zu\n", BANNER_EXAMPLE, matrix->rows, matrix->columns,
            matrix_entries(matrix));
    for (uint32_t row = 0; row < matrix->rows; row++)
        for (size_t at = matrix->start[row]; at < matrix->start[row + 1]; at++)
            fprintf(out, "%u %u %.9g\n", row + 1, matrix->column[at] + 1, matrix->value[at]);
}

void market_write_dense(FILE *out, const float *values, size_t rows, size_t columns)
{
    fprintf(out, "%%%%MatrixMarket matrix array real general\n%zu %zu\n", rows, columns);
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++)
            fprintf(out, "%.9g\n", values[row * columns + column]);
}
