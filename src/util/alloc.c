#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef VEC(char) any_vec;

static void *or_exit(void *block)
{
    if (!block) {
        fputs("roofline: out of memory\n", stderr);
        exit(1);
    }
    return block;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return or_exit(calloc(count ? count : 1, size));
}

void *alloc_resize(void *block, size_t size)
{
    return or_exit(realloc(block, size ? size : 1));
}

char *alloc_format(const char *format, ...)
{
    va_list arguments;
    char *text = NULL;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}

void *vec_grow(void *vec, size_t item_size, size_t added)
{
    any_vec any;
    memcpy(&any, vec, sizeof any);
    if (!any.items || any.count + added > any.capacity) {
        any.capacity = MAX(any.count + added, any.capacity * 2);
        any.items = alloc_resize(any.items, any.capacity * item_size);
    }
    char *first = any.items + any.count * item_size;
    memset(first, 0, added * item_size);
    any.count += added;
    memcpy(vec, &any, sizeof any);
    return first;
}

void vec_release(void *vec)
{
    any_vec any;
    memcpy(&any, vec, sizeof any);
    free(any.items);
    memset(vec, 0, sizeof any);
}

void vec_unshare(void *vec, size_t item_size)
{
    any_vec shared;
    memcpy(&shared, vec, sizeof shared);
    memset(vec, 0, sizeof shared);
    if (shared.count)
        memcpy(vec_grow(vec, item_size, shared.count), shared.items, shared.count * item_size);
}

void vec_sort(void *items, size_t count, size_t item_size, int (*order)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, order);
}

size_t vec_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
