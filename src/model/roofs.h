/*
 * A device's roofs for any number of cores, from the ceilings that were measured. Compute and
 * private caches scale with the cores; a shared level takes the next measured count upward.
 * Rates are in G per second, and NAN where nothing fits.
 */
#pragma once

#include "model/profile.h"

struct compute_roof {
    double gflops;
    const struct compute_ceiling *source;
};

/* Each is the best that any pattern reached. */
struct memory_roof {
    double both, read, written;
};

/* The best ceiling that fits. ABSENT for `precision` or `op`, or NULL for `isa`, fits any. */
struct compute_roof roofs_compute(const compute_ceilings *ceilings, int precision, const char *isa,
                                  int op, int64_t cores);

/* Whether each core has that level to itself. */
bool roofs_level_is_private(const struct device *device, int level);
/* With `access_bytes`, only ceilings of the narrowest measured width that is no narrower count. */
struct memory_roof roofs_memory(const struct device *device, int level, int64_t access_bytes,
                                int64_t cores);
double roofs_registers(const struct device *device, int64_t cores);

/* The largest thread count of any ceiling. */
int64_t roofs_most_threads(const struct device *device);
/* The physical cores that a kernel occupies on each node; 1 for the whole of an offload device. */
int64_t roofs_cores_used(const struct profile *profile, const struct kernel *kernel);

/* How a loop streams through a level. */
struct stream_mix {
    double written_share; /* of its traffic */
    double streams;
    bool non_temporal;
    bool updates; /* it loads the lines that it stores to */
};
/* The rate to expect, from the measured pattern that is most like it. */
double roofs_typical(const struct device *device, int level, int64_t cores, struct stream_mix mix);
