#include "report/csv_sheet.h"

#include "model/terms.h"
#include "util/text.h"

#include <inttypes.h>

static void put(struct csv_sheet *sheet, const char *title, const char *text, bool numeric)
{
    if (!sheet->has_header) {
        table_add_column(&sheet->first_row, title, numeric);
        table_add_cell(&sheet->first_row, text_intern(text));
        return;
    }
    if (sheet->in_row)
        fputc(',', sheet->out);
    sheet->in_row = true;
    if (numeric)
        fputs(text, sheet->out);
    else
        table_print_csv_text(text, sheet->out);
}

const char *csv_title(const struct csv_sheet *sheet, const char *first, const char *second)
{
    return sheet->has_header ? "" : text_format("%s_%s", first, second);
}

void csv_put_text(struct csv_sheet *sheet, const char *title, const char *text)
{
    put(sheet, title, text ? text : "", false);
}

void csv_put_name(struct csv_sheet *sheet, const char *title, int value, const char *const *names)
{
    csv_put_text(sheet, title, value == ABSENT ? NULL : names[value]);
}

void csv_put_count(struct csv_sheet *sheet, const char *title, int64_t value)
{
    char text[32] = "";
    if (value != ABSENT)
        snprintf(text, sizeof text, "%" PRId64, value);
    put(sheet, title, text, true);
}

void csv_put_number(struct csv_sheet *sheet, const char *title, double value)
{
    char text[32] = "";
    if (isfinite(value))
        snprintf(text, sizeof text, "%.6g", value);
    put(sheet, title, text, true);
}

void csv_end_row(struct csv_sheet *sheet)
{
    if (sheet->has_header)
        fputc('\n', sheet->out);
    else
        table_print(&sheet->first_row, TABLE_CSV, sheet->out);
    sheet->has_header = true;
    sheet->in_row = false;
}
