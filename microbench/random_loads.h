/* Loads at random places, in chains in which each waits for the one before. */
#pragma once

#include <stdint.h>

#define MAX_CHAINS 32

/* Each of `chains`, a power of two, makes `rounds` loads among so many cache lines.
 * `seed` goes on from call to call. */
void microbench_random_loads(const char *start, uint32_t lines, unsigned chains, uint64_t rounds,
                             uint64_t *seed);
/* One chain that takes `pages` in turn, in an order that no prefetcher follows. */
void microbench_page_loads(const char *start, uint32_t pages, uint64_t passes);
/* `word` holds its own address, which is followed with nothing in between. */
void microbench_own_loads(void *const *word, uint64_t rounds);
