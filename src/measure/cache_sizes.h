/* Finds the caches of a device that does not say what it has, from its rates at doubling sizes. */
#pragma once

#include "model/machine.h"

/* Both are ABSENT for a level that was not found. */
struct cache_size {
    int64_t usable_bytes;
    int64_t best_bytes; /* a working set well inside it */
};

/* The last plateau of `sweep` is taken to be global memory. */
void cache_sizes_find(const struct sweep_point *sweep, size_t count,
                      struct cache_size sizes[CACHE_LEVELS]);
