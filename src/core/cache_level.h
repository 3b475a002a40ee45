/* One cache: write-back, write-allocate, least recently used. */
#pragma once

#include "util/alloc.h"

/* An entry is a line's number above the account that last wrote to it, or 0 if it is clean. */
#define OWNER_BITS 22
#define OWNER_MASK ((1U << OWNER_BITS) - 1)
#define LINE_MASK (UINT64_MAX >> OWNER_BITS)

struct cache_level {
    uint64_t *entries; /* each set in order of use, the latest first */
    uint32_t sets, ways;
    uint8_t *fresh; /* for each set, how many of its entries this burst has touched; or NULL */
};

/* Returns whether the line was there. If not, `*evicted` is the entry that made room for it. */
static inline bool cache_level_touch(const struct cache_level *level, uint32_t set, uint64_t line,
                                     uint32_t writer, uint64_t *evicted)
{
    uint64_t *entries = level->entries + (size_t)set * level->ways,
             moving = line << OWNER_BITS | writer;
    for (uint32_t way = 0; way < level->ways; way++) {
        uint64_t entry = entries[way];
        entries[way] = moving;
        if (entry >> OWNER_BITS == line) {
            entries[0] = writer ? entries[0] : entry;
            return true;
        }
        moving = entry;
    }
    *evicted = moving;
    return false;
}
