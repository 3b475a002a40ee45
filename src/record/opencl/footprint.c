#include "record/opencl/footprint.h"

#define MAX_RANGE_BYTES (1ULL << 40)

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct marked_range *)a)->start,
                   ((const struct marked_range *)b)->start);
}

struct footprint *footprint_create(const struct launch_ranges *ranges)
{
    struct footprint *footprint = alloc_zeroed(1, sizeof *footprint);
    size_t kept = 0;
    for (size_t i = 0; i < MIN(ranges->count, MAX_LAUNCH_RANGES); i++)
        VEC_PUSH(footprint->ranges,
                 (struct marked_range){ranges->items[i].start,
                                       ranges->items[i].start +
                                           MIN(ranges->items[i].bytes, MAX_RANGE_BYTES)});
    VEC_SORT(footprint->ranges, by_start);
    VEC_EACH (range, footprint->ranges) {
        struct marked_range *last = kept ? &footprint->ranges.items[kept - 1] : NULL;
        if (last && range->start <= last->end)
            last->end = MAX(last->end, range->end);
        else
            footprint->ranges.items[kept++] = *range;
    }
    footprint->ranges.count = kept;
    VEC_EACH (range, footprint->ranges)
        range->marks = alloc_zeroed((range->end - range->start) / 64 + 1, sizeof *range->marks);
    return footprint;
}

static void mark(struct footprint *footprint, struct marks *marks, uint64_t bits, bool writes)
{
    uint64_t fresh = bits & ~(writes ? marks->written : marks->touched);
    if (!fresh)
        return;
    *(writes ? &footprint->written : &footprint->read) += __builtin_popcountll(fresh);
    marks->touched |= bits;
    marks->written |= writes ? bits : 0;
}

void footprint_touch(struct footprint *footprint, uint64_t address, uint64_t bytes, bool writes)
{
    VEC_EACH (range, footprint->ranges) {
        if (address >= range->end || address + bytes <= range->start)
            continue;
        uint64_t at = MAX(address, range->start) - range->start,
                 end = MIN(address + bytes, range->end) - range->start;
        for (uint64_t stop; at < end; at = stop) {
            stop = MIN((at | 63) + 1, end);
            mark(footprint, &range->marks[at / 64], UINT64_MAX >> (64 - (stop - at)) << at % 64,
                 writes);
        }
    }
}

void footprint_destroy(struct footprint *footprint)
{
    if (!footprint)
        return;
    VEC_EACH (range, footprint->ranges)
        free(range->marks);
    VEC_FREE(footprint->ranges);
    free(footprint);
}
