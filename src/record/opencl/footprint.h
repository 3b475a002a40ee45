/* The distinct bytes of its buffers that one launch reads and writes: its compulsory traffic. */
#pragma once

#include "record/opencl/layer/channel.h"
#include "util/alloc.h"

/* A bit for each of 64 bytes. */
struct marks {
    uint64_t touched, written;
};

struct marked_range {
    uint64_t start, end;
    struct marks *marks;
};

struct footprint {
    int64_t read, written; /* what a launch reads only after writing it is not read */
    VEC(struct marked_range) ranges;
};

/* Ranges may overlap. */
struct footprint *footprint_create(const struct launch_ranges *ranges);
void footprint_touch(struct footprint *footprint, uint64_t address, uint64_t bytes, bool writes);
void footprint_destroy(struct footprint *footprint);
