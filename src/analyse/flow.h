/* The control flow of one function, and its natural loops. */
#pragma once

#include "arch/instruction_set.h"
#include "util/hashmap.h"

struct flow_block {
    uint64_t start, last; /* the addresses of its first and last instructions */
    uint32_t loop;        /* the innermost that holds it, or NO_INDEX */
};

struct flow_edge {
    uint32_t from, to;
    bool back; /* `to` dominates `from` */
};

struct flow_loop {
    uint32_t header;
    uint64_t latch; /* the last branch back to it, whose source line is the loop's */
    size_t blocks;
};

struct flow {
    VEC(struct flow_block) blocks;
    VEC(struct flow_edge) edges;
    VEC(struct flow_loop) loops;
};

void flow_analyse(const struct instruction_set *set, const uint8_t *bytes, size_t length,
                  uint64_t address, struct flow *flow);
/* The innermost loop at an address, or NO_INDEX. */
uint32_t flow_loop_at(const struct flow *flow, uint64_t address);
/* How often each loop was entered, from how often each block ran; -1 where that does not settle it.
 */
void flow_count_entries(const struct flow *flow, const int64_t *block_runs, int64_t *entries);
void flow_free(struct flow *flow);
