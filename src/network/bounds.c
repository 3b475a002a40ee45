#include "network/bounds.h"

#include "model/peaks.h"
#include "model/verdict.h"
#include "util/clock.h"
#include "util/hashmap.h"
#include "util/text.h"
#include "util/version.h"

#include <string.h>

static void place(struct kernel *kernel, const struct estimate *estimate, double seconds)
{
    const struct estimate_settings *settings = &estimate->settings;
    kernel->seconds = seconds;
    if (!peaks_are_whole(settings->device))
        kernel->threads = (double)settings->cores;
    if (settings->device != machine_main_device(settings->machine))
        kernel->device = settings->device->id;
}

static struct kernel kernel_of(const struct estimate *estimate, const struct layer_estimate *row)
{
    struct kernel kernel = kernel_blank();
    kernel.name = row->layer->name;
    kernel.kind = KERNEL_LAYER;
    kernel.module = row->layer->type;
    kernel.work.flops = 0;
    work_add_operations(&kernel.work, row->products);
    work_add_operations(&kernel.work, row->others);
    work_add_traffic(&kernel.work, LEVEL_DRAM, (int64_t)row->effort.bytes_read,
                     (int64_t)row->effort.bytes_written);
    place(&kernel, estimate, row->effort.roofline_seconds);
    return kernel;
}

static int most_time_first(const void *a, const void *b)
{
    const struct kernel *x = a, *y = b;
    return x->seconds > y->seconds   ? -1
           : x->seconds < y->seconds ? 1
                                     : strverscmp(x->name, y->name);
}

struct profile bounds_profile(const struct estimate *estimate)
{
    struct profile profile = profile_blank();
    struct hashmap uses = {0};
    profile.name = estimate->name;
    profile.date = clock_date();
    profile.tool_version = ROOFLINE_VERSION;
    profile.backend = "model";
    profile.bounds = true;
    profile.method.time = PROVENANCE_BOUND;
    profile.method.flops = PROVENANCE_COUNTED_FROM_SHAPES;
    profile.method.bytes[LEVEL_DRAM] = PROVENANCE_COMPULSORY;
    profile.machine = *estimate->settings.machine;
    VEC_EACH (row, estimate->layers) {
        if (row->layer->omission || row->layer->is_view)
            continue;
        struct kernel kernel = kernel_of(estimate, row);
        /* Kernels are matched by name, and ONNX does not keep names apart. */
        uint32_t earlier = hashmap_get(&uses, (uintptr_t)kernel.name);
        hashmap_put(&uses, (uintptr_t)kernel.name, earlier == NO_INDEX ? 1 : earlier + 1);
        if (earlier != NO_INDEX)
            kernel.name = text_format("%s #%u", kernel.name, earlier + 1);
        work_add(&profile.total.work, &kernel.work);
        VEC_PUSH(profile.kernels, kernel);
    }
    hashmap_free(&uses);
    VEC_SORT(profile.kernels, most_time_first);
    place(&profile.total, estimate, estimate->seconds[LATENCY_ROOFLINE]);
    /* The machine's own warnings end the list, and are saved with the machine. */
    for (size_t i = 0; i < estimate->warnings.count - profile.machine.warnings.count; i++)
        VEC_PUSH(profile.warnings, estimate->warnings.items[i]);
    verdict_derive(&profile);
    return profile;
}
