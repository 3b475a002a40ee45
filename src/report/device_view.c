#include "report/views.h"

#include "model/names.h"
#include "report/cells.h"
#include "util/text.h"

#define NAME_COLUMNS 36
#define MAX_ROWS 12

static void add_row(struct table *table, const struct kernel *kernel, bool everything)
{
    const struct derived *derived = &kernel->derived;
    table_add_cell(table,
                   names_abbreviate(kernel->name, everything ? 2 * NAME_COLUMNS : NAME_COLUMNS));
    table_add_cell(table, text_shorten(kernel->device ? kernel->device : "", 16));
    table_add_cell(table, cell_count((double)kernel->on_device.launches));
    table_add_cell(table, cell_time(kernel->seconds));
    table_add_cell(table, cell_number(derived->gflops));
    table_add_cell(table, cell_number(derived->intensity[LEVEL_DRAM]));
    table_add_cell(table, cell_number(derived->gbytes_per_s[LEVEL_DRAM]));
    table_add_cell(table, cell_limit(kernel));
    table_add_cell(table, cell_gain(kernel));
    table_add_cell(table, kernel->on_device.transfers.count > 0
                              ? cell_time(kernel->on_device.transfers.seconds)
                              : NULL);
    table_add_cell(table, cell_number(derived->with_transfers.gflops));
}

static void print_overheads(const struct profile *profile, enum table_style style, FILE *out)
{
    const struct offload *offload = &profile->offload;
    const struct transfers *transfers = &offload->transfers;
    if (transfers->count > 0 && isfinite(transfers->seconds))
        table_print_line(text_format("Transfers took %s: %s to the device and %s back.",
                                     text_duration(transfers->seconds),
                                     text_bytes(fmax((double)transfers->bytes_to_device, 0)),
                                     text_bytes(fmax((double)transfers->bytes_from_device, 0))),
                         style, out);
    if (offload->builds > 0 && isfinite(offload->build_seconds))
        table_print_line(text_format("Compiling %s took %s.",
                                     text_count(offload->builds, "OpenCL program"),
                                     text_duration(offload->build_seconds)),
                         style, out);
}

void view_device_kernels(const struct profile *profile, bool everything, enum table_style style,
                         FILE *out)
{
    static const struct column columns[] = {{"OpenCL kernel"},
                                            {"device"},
                                            {"launches", true},
                                            {"time", true},
                                            {"GFLOP/s", true},
                                            {"FLOP/B", true},
                                            {"GB/s", true},
                                            {"limited by"},
                                            {"could gain", true},
                                            {"transfers", true},
                                            {"GFLOP/s with them", true}};
    struct table table = {0};
    int64_t rows = 0;
    ARRAY_EACH (column, columns)
        table_add_column(&table, column->title, column->numeric);
    VEC_EACH (kernel, profile->kernels)
        if (kernel_is_opencl(kernel) && (rows++ < MAX_ROWS || everything))
            add_row(&table, kernel, everything);
    if (rows > MAX_ROWS && !everything) {
        table_add_cell(&table, text_format("(%s)", text_count(rows - MAX_ROWS, "smaller kernel")));
        table_end_row(&table);
    }
    fputs(rows && style == TABLE_TEXT ? "\n" : "", out);
    table_print(&table, style, out);
    print_overheads(profile, style, out);
}

void view_device_method(const struct profile *profile, enum table_style style, FILE *out)
{
    const struct kernel *any = NULL, *counted = NULL;
    VEC_EACH (kernel, profile->kernels) {
        any = kernel_is_opencl(kernel) ? kernel : any;
        if (kernel->on_device.counted_on && !kernel->counts_given &&
            (!counted || !text_equal(kernel->on_device.counted_on, kernel->device)))
            counted = kernel;
    }
    if (!any)
        return;
    const char *counts =
        !counted
            ? ""
            : text_format("; FLOPs and distinct buffer bytes (compulsory traffic) counted on %s%s",
                          counted->on_device.counted_on,
                          text_equal(counted->on_device.counted_on, counted->device)
                              ? ""
                              : text_format(", a CPU device standing in for %s", counted->device));
    table_print_line(text_format("OpenCL: times from the device's events%s.", counts), style, out);
}
