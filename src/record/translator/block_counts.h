/* Turns block counts into FLOPs and bytes: each instruction's cost times how often it ran. */
#pragma once

#include "record/translator/space.h"

/* Adds the threads' counters to the space's sums, when its process has ended. */
void block_counts_take(struct space *space);
/* Adds those sums to the tally. */
void block_counts_collect(const struct space *space);
/* Moves that many of a block's runs, with their units, from no region to this one. */
void block_counts_move_to_region(const struct space *space, const struct block *block,
                                 uint32_t region, int64_t runs, const uint64_t *units);
/* Corrects the tally for a block that was left at `pc`, before or after it was `counted`. */
void block_counts_correct(const struct space *space, const struct block *block, uint64_t pc,
                          bool counted);
