#include "measure/cache_sizes.h"

/* A plateau holds this share of its best rate. */
#define FLAT 0.8
/* A cache is this much faster than what lies below it. */
#define DISTINCT 1.3
/* No GPU's L1 is larger, so a first plateau beyond it is L2, behind an L1 that loads bypass. */
#define LARGEST_L1_BYTES (512 << 10)

/* Noise only ever lowers a rate, and no larger working set is faster than a smaller one. */
static double best_from(const struct sweep_point *sweep, size_t first, size_t count)
{
    double best = 0;
    for (size_t i = first; i < count; i++)
        best = fmax(best, sweep[i].gbytes_per_s);
    return best;
}

void cache_sizes_find(const struct sweep_point *sweep, size_t count,
                      struct cache_size sizes[CACHE_LEVELS])
{
    int level = LEVEL_L1;
    double above = INFINITY;
    for (int i = 0; i < CACHE_LEVELS; i++)
        sizes[i] = (struct cache_size){ABSENT, ABSENT};
    for (size_t first = 0, end; first < count && level < CACHE_LEVELS; first = end) {
        double rate = best_from(sweep, first, count);
        for (end = first + 1; end < count && best_from(sweep, end, count) >= FLAT * rate;)
            end++;
        /* One point alone lies on the slope between two plateaus, unless the sweep starts there. */
        if ((end - first < 2 && first) || rate * DISTINCT > above ||
            rate < DISTINCT * sweep[count - 1].gbytes_per_s)
            continue;
        if (level == LEVEL_L1 && sweep[end - 1].working_set_bytes > LARGEST_L1_BYTES)
            level = LEVEL_L2;
        sizes[level++] = (struct cache_size){sweep[end - 1].working_set_bytes,
                                             sweep[(first + end - 1) / 2].working_set_bytes};
        above = rate;
    }
}
