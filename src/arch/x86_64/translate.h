/*
 * Writes the translation of one block: its instructions as they are, a counter, and exits that
 * stay in translated code. The program sees only its own addresses, and its stack is never used.
 */
#pragma once

#include "arch/x86_64/trace_format.h"
#include "arch/x86_64/writer.h"

/* No block's translation is longer. */
#define MAX_TRANSLATED_BYTES 65536

struct translation {
    uint32_t counters; /* the block's own, then one for each instruction with a run-time cost */
    /* If set, the code runs off its end: the caller puts the translation of `next`, or an exit,
     * there. */
    bool falls_through;
    bool returns_to_next; /* it ends with a call */
    uint64_t next;
};

/* `number` is what its trace records call it. */
struct translation translate_block(struct writer *writer, const struct decoded_block *block,
                                   struct tracing tracing, uint32_t number, uint32_t first_counter);
/* About how many instructions counting adds to each run of a step. The first pays for the block. */
int translate_added_instructions(const struct decoded_block *block, size_t step);
