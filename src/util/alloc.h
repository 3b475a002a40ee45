/* Allocation that cannot fail (running out of memory ends the program), and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *block, size_t size) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* A growable array. All zeros is an empty one. Growing moves the items. */
#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends `added` zeroed items to the VEC at `vec` and returns the first of them. */
void *vec_grow(void *vec, size_t item_size, size_t added) __attribute__((returns_nonnull));
void vec_release(void *vec);
/* Gives a VEC that was copied by assignment items of its own. */
void vec_unshare(void *vec, size_t item_size);
void vec_sort(void *items, size_t count, size_t item_size,
              int (*order)(const void *, const void *));

/* For sorted items that each begin with a uint64_t: how many of those are at most `key`. */
size_t vec_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key);

#define VEC_COUNT_UP_TO(vec, key) \
    vec_count_up_to((vec).items, (vec).count, sizeof *(vec).items, key)
#define VEC_GROW(vec, added) \
    ((__typeof__((vec).items))vec_grow(&(vec), sizeof(__typeof__(*(vec).items)), (added)))
#define VEC_PUSH(vec, ...)                                \
    do {                                                  \
        __typeof__(*(vec).items) pushed_ = (__VA_ARGS__); \
        *VEC_GROW(vec, 1) = pushed_;                      \
    } while (0)
#define VEC_FREE(vec) vec_release(&(vec))
#define VEC_UNSHARE(vec) vec_unshare(&(vec), sizeof(__typeof__(*(vec).items)))
#define VEC_LAST(vec) ((vec).items[(vec).count - 1])
#define VEC_SORT(vec, order) \
    vec_sort((vec).items, (vec).count, sizeof(__typeof__(*(vec).items)), (order))
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__((vec).items[0]) *item = (vec).items; item && item < (vec).items + (vec).count; \
         item++)
#define ARRAY_EACH(item, array) \
    for (__typeof__((array)[0]) *item = (array); item < (array) + COUNT_OF(array); item++)

typedef VEC(const char *) string_list;
typedef VEC(double) number_list;
