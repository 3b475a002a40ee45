/* Works out a trace record's addresses and feeds them to the cache model. `salt` is added to each.
 */
#pragma once

#include "arch/translation.h"
#include "record/translator/cache/model.h"

/* The functions that feed only the sampled lines need lines of this size. */
#define USUAL_LINE_SHIFT 6

/* The accesses of one block, whose records have `words` words. */
struct access_list {
    struct access *items;
    uint16_t count, words;
};

typedef void range_visitor(const void *context, const struct access *access, uint64_t address,
                           uint64_t bytes);

/* Calls `visit` for each run of bytes that an access touches. */
void access_ranges(const struct access *access, const uint64_t *record, uint64_t salt,
                   range_visitor *visit, const void *context);
void simulate_access(const struct cache_view *view, const struct access *access,
                     const uint64_t *record, uint64_t salt);
/* Takes each access through all the rounds at once. So few rounds' order is nothing to the outer
 * levels. */
void simulate_sampled_rounds(const struct cache_view *view, const struct access_list *list,
                             const uint64_t *record, uint64_t salt, size_t rounds);

/* How many records from here on are rounds of one loop, with every word moving by a fixed step; or
 * 1 if they are too few to be worth taking together. */
static inline size_t count_steady_rounds(const uint64_t *record, size_t words, const uint64_t *end)
{
    enum { FEWEST = 8, MOST = 64 };
    size_t last = (FEWEST - 1) * words, word = words - 1, at = 2 * words;
    /* One test turns away nearly all that are not, which keeps the branch predictable. */
    if (record + last + words > end || (record[last + word] - record[word]) !=
                                           (FEWEST - 1) * (record[words + word] - record[word]))
        return 1;
    size_t most = MIN((size_t)(end - record), MOST * words);
    if (record[words] != record[WORD_BLOCK])
        return 1;
    while (at < most &&
           record[at] - record[at - words] == record[at - words] - record[at - 2 * words])
        at++;
    return at / words;
}

static inline uint64_t access_address(const struct access *access, const uint64_t *record,
                                      uint64_t salt)
{
    return salt + record[access->base] * access->base_scale +
           record[access->index] * access->index_scale + (uint64_t)access->displacement;
}

/* Most batches go to the outer levels alone, so all that matters is finding the sampled lines fast.
 */
static inline __attribute__((always_inline)) void simulate_sampled(const struct cache_view *view,
                                                                   const struct access_list *list,
                                                                   const uint64_t *record,
                                                                   uint64_t salt)
{
    enum { PAGE_LINES_SHIFT = PAGE_SHIFT - USUAL_LINE_SHIFT, PAGE_BYTES = 1 << PAGE_SHIFT };
    for (const struct access *access = list->items, *stop = access + list->count; access < stop;
         access++) {
        uint64_t address = access_address(access, record, salt), end = address + access->bytes;
        uint64_t line = cache_next_sampled_line(
            address >> USUAL_LINE_SHIFT, address >> PAGE_SHIFT & LINE_MASK >> PAGE_LINES_SHIFT);
        if (__builtin_expect(access->shape != SHAPE_PLAIN || (address ^ (end - 1)) >= PAGE_BYTES,
                             0))
            simulate_access(view, access, record, salt);
        else if (__builtin_expect(line << USUAL_LINE_SHIFT < end, 0))
            cache_view_touch_outer(view, LEVEL_L2, line & LINE_MASK, (enum touch)access->writes,
                                   access->account);
    }
}
