#include "random_loads.h"

/* Hides a value from the compiler. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

static inline __attribute__((always_inline)) void
run_chains(const char *start, uint64_t lines, unsigned chains, uint64_t rounds, uint64_t *seed)
{
    uint64_t waits[MAX_CHAINS] = {0}, zero = 0, counter = *seed;
    OPAQUE(zero);
    for (uint64_t round = 0; round < rounds; round++) {
#pragma GCC unroll 32
        for (unsigned chain = 0; chain < chains; chain++) {
            counter += 0x9e3779b97f4a7c15;
            uint64_t random = (counter ^ counter >> 29) * 0xbf58476d1ce4e5b9 >> 32;
            const char *place = start + (random * lines >> 32) * 64;
            OPAQUE(place);
            waits[chain] = *(const volatile uint64_t *)(place + waits[chain]) & zero;
        }
    }
    *seed = counter;
}

void microbench_random_loads(const char *start, uint32_t lines, unsigned chains, uint64_t rounds,
                             uint64_t *seed)
{
    if (chains == 1)
        run_chains(start, lines, 1, rounds, seed);
    else if (chains == 2)
        run_chains(start, lines, 2, rounds, seed);
    else if (chains == 4)
        run_chains(start, lines, 4, rounds, seed);
    else if (chains == 8)
        run_chains(start, lines, 8, rounds, seed);
    else if (chains == 16)
        run_chains(start, lines, 16, rounds, seed);
    else
        run_chains(start, lines, MAX_CHAINS, rounds, seed);
}

void microbench_page_loads(const char *start, uint32_t pages, uint64_t passes)
{
    enum { STEP = 251 }; /* a prime */
    uint64_t wait = 0, zero = 0, page = 0;
    OPAQUE(zero);
    for (uint64_t i = 0; i < passes * pages; i++) {
        page += STEP;
        page -= page >= pages ? pages : 0;
        wait = *(const volatile uint64_t *)(start + page * 4096 + wait) & zero;
    }
}

void microbench_own_loads(void *const *word, uint64_t rounds)
{
#pragma GCC unroll 8
    for (uint64_t round = 0; round < rounds; round++)
        word = *(void *const volatile *)word;
}
