/* Short, complete traces of a program, with what the caches and the branch predictor made of them.
 */
#pragma once

#include "arch/instruction_set.h"
#include "recording/costs.h"

#define LINE_BYTES 64

/* The most common of a series of values, if any is in the majority. */
struct vote {
    int64_t value;
    uint32_t lead, agreeing, all;
};

/* How the addresses of one instruction move. A run is a series with its usual stride. */
struct address_pattern {
    uint64_t last, run_start, lowest, highest;
    uint32_t window;   /* that `last` is from */
    bool run_is_whole; /* its start was seen */
    struct vote stride, run_step;
    double misses, streamed, walks, conflicts, splits; /* weighted, as the operation's `seen` is */
    double forwarded, forwarding_distance;             /* the latter in accesses, summed */
    uint32_t forwarder; /* the operation that last was, or NO_INDEX */
};

/* One instruction within one region. */
struct traced_operation {
    struct place place;
    uint32_t region;
    uint32_t leader; /* the operation that the cache model charges its traffic to */
    struct dataflow flow;
    bool is_called;
    double seen, taken,
        mispredicted; /* in the traces, each weighted by what its window stands for */
    struct address_pattern pattern;
};

struct trace_block {
    uint64_t pc, end;
    uint32_t first, count; /* in `members` */
    uint32_t successor;    /* the only one so far; NO_INDEX before the first */
    bool has_choice;
};

/* Each block of a stretch is one of these, followed by an access_event for each of its accesses. */
struct block_event {
    uint32_t block : 26, taken : 1, mispredicted : 1; /* on the way into it */
    uint32_t code_misses : 4;
};

#define EVENT_RING 1024
enum access_link { LINK_NONE, LINK_FORWARDED, LINK_BLOCKED, LINK_SAME_LINE };
enum prefetch { PREFETCH_NONE, PREFETCH_STRIDE, PREFETCH_STREAM };

struct access_event {
    uint32_t misses : 5, walks : 5, prefetch : 2, conflict : 1;
    uint32_t link : 2,
        distance : 10; /* in accesses, back to the store or the miss that it waits for */
};

union trace_event {
    struct block_event block;
    struct access_event access;
};

struct stretch {
    size_t first, count; /* in `events` */
    double weight;
};

struct core_trace {
    const struct instruction_set *set;
    VEC(struct traced_operation) operations;
    struct hashmap by_place;
    VEC(struct trace_block) blocks;
    VEC(uint32_t) members;
    VEC(union trace_event) events;
    VEC(struct stretch) stretches;
    double small_page_share; /* of the program's memory */
};

/* Returns its number, or NO_INDEX if the bytes start with no instruction. */
uint32_t trace_add_block(struct core_trace *trace, struct place place, uint32_t region, uint64_t pc,
                         const uint8_t *bytes, size_t length);
uint32_t trace_find(const struct core_trace *trace, struct place place, uint32_t region);
static inline struct traced_operation *trace_member(const struct core_trace *trace,
                                                    const struct trace_block *block, size_t index)
{
    return &trace->operations.items[trace->members.items[block->first + index]];
}
static inline bool operation_accesses(const struct traced_operation *operation)
{
    return operation->flow.loads || operation->flow.stores;
}
/* Whether most of the values, and more than a few, were the same. */
static inline bool vote_is_clear(const struct vote *vote)
{
    return vote->agreeing >= 2 && vote->agreeing >= 0.6 * vote->all;
}
/* Keeps every second stretch. */
void trace_halve(struct core_trace *trace);
void trace_free(struct core_trace *trace);
