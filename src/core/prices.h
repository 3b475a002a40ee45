/* What each instruction and each block costs on the measured core, in cycles, under each scenario.
 */
#pragma once

#include "core/lanes.h"
#include "core/study.h"

#define MAX_RESOURCES 96
#define WIDTHS 3 /* of vectors: 16, 32 and 64 bytes */

/* Beside another thread, a core issues for each in turn. What that leaves of its pipes, and of its
 * way to memory, is a guess at a neighbour like our own program. */
#define SHARED_ISSUE 2.0F
#define SHARED_PIPES 1.2F

struct price {
    lanes issue, latency, load_latency, forwarding, divider;
    lanes jump;   /* the least time from one taken branch to the next */
    lanes stream; /* its share of the time that prefetched and evicted lines take */
    lanes demand; /* 1 where its misses that no stream foresaw are waited for, else 0 */
    lanes mispredicts;
};

struct pipe_load {
    lanes cycles;
    int resource;
};

struct block_price {
    uint32_t first, count; /* in `loads` */
    bool is_known;
};

/* Pipes that some kinds queue for, and what is to blame if it is the busiest. */
struct resource {
    uint64_t kinds;
    enum cause cause;
};

struct timing_entry {
    float latency, occupancy;
};

struct pipe_share {
    int resource;
    float occupancy;
};

struct price_list {
    const struct study *study;
    struct timing_entry timings[WIDTHS][KIND_COUNT], tile;
    VEC(struct pipe_share) pipes[WIDTHS][KIND_COUNT];
    float arithmetic_occupancy[WIDTHS]; /* were adds and multiplies spread over all their pipes */
    struct resource resources[MAX_RESOURCES];
    int resource_count;
    /* Beyond a hit in L1. */
    float latency[LEVEL_COUNT], random_line[LEVEL_COUNT], walk_latency, walk_occupancy;
    VEC(struct price) prices; /* many operations have the same */
    struct hashmap by_content;
    uint32_t *price_of;
    VEC(struct pipe_load) loads;
    struct block_price *blocks;
};

void prices_open(struct price_list *list, const struct study *study);
/* Prices the block and its operations, if that is yet to be done. */
const struct block_price *prices_of_block(struct price_list *list, uint32_t number);
/* The cycles for which an instruction keeps its own kind of pipe busy. */
float prices_occupancy(const struct price_list *list, const struct dataflow *flow);
void prices_close(struct price_list *list);
