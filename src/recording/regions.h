/* The regions that a program marked: how they nest, and how long each took. */
#pragma once

#include "util/hashmap.h"

/* A region with those around it. Path 0 is "in no region". */
struct region_path {
    const char *name;
    uint32_t parent;
    bool from_worker; /* it was opened in a thread other than its process's first */
};

/* Summed over the timed runs. */
struct region_time {
    const char *name;
    double seconds, thread_seconds;
    int64_t calls;
};

struct regions {
    VEC(struct region_path) paths;
    struct hashmap path_index;
    VEC(struct region_time) times;
    int64_t mismatches, left_open, dropped;
    bool unwatched;   /* the markers were off, as they are in a window */
    bool lack_counts; /* the tally was not divided among them */
};

/* Both add what is new. Names are interned. */
uint32_t regions_path(struct regions *regions, uint32_t parent, const char *name, bool from_worker);
struct region_time *regions_time(struct regions *regions, const char *name);
void regions_free(struct regions *regions);
