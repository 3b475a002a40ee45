/* All that the runs of one program gave, before it is sorted into kernels. */
#pragma once

#include "recording/opencl.h"
#include "recording/regions.h"
#include "recording/tally.h"
#include "recording/run.h"

struct recording {
    struct modules modules;
    VEC(struct timing) timings;
    struct tally tally;
    struct work no_work; /* 0 for each figure that the tally has, and absent for the rest */
    bool complete;       /* the tally is of the timed run itself, and holds even if that failed */
    int64_t count_samples;
    struct regions regions;
    int64_t ranks; /* whose recording was merged, or 0 */
    bool output_is_terminal;
    VEC(struct outcome) counted_runs; /* those that were not also timed */
    const char *program_path;
    VEC(struct device_record) opencl; /* of every run in which the layer was loaded */
    bool opencl_overflowed;
};

void recording_free(struct recording *recording);
