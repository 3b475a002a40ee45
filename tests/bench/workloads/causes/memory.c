/* Kernels whose data lie beyond L1. */
#include "kernels.h"

#include <emmintrin.h>

#define ALL (HUGE_BYTES / sizeof(double))
#define ORDER 2000
#define PRODUCT_ORDER 700

/* One word of each line, so that the core has time to spare. */
static inline __attribute__((always_inline)) void read_lines(size_t bytes)
{
    const uint64_t *words = (const uint64_t *)first;
    uint64_t all = 0;
    for (size_t i = 0; i < bytes / 8; i += 32)
        all ^= words[i] ^ words[i + 8] ^ words[i + 16] ^ words[i + 24];
    integer_result = all;
}

KERNEL(lines_of_l2)
{
    read_lines(l2_bytes);
}

KERNEL(lines_of_l3)
{
    read_lines(l3_bytes);
}

KERNEL(lines_of_memory)
{
    read_lines(HUGE_BYTES);
}

KERNEL(triad_in_memory)
{
    double by = factor - 1;
    for (size_t i = 0; i < ALL / 2; i++)
        third[i] = first[i] + by * second[i];
}

KERNEL(scale_in_memory)
{
    __m128d by = _mm_set1_pd(factor);
    for (size_t i = 0; i < ALL; i += 2)
        _mm_store_pd(third + i, _mm_load_pd(first + i) * by);
}

KERNEL(scale_past_caches)
{
    __m128d by = _mm_set1_pd(factor);
    for (size_t i = 0; i < ALL; i += 2)
        _mm_stream_pd(third + i, _mm_load_pd(first + i) * by);
}

static inline __attribute__((always_inline)) void follow(void ***at, size_t bytes)
{
    *at = *at ? *at : kernel_chain(bytes);
    void **next = *at;
    for (int i = 0; i < 16 * SMALL; i++)
        next = *next;
    *at = next;
}

KERNEL(chain_in_l2)
{
    static void **at;
    follow(&at, l2_bytes);
}

KERNEL(chain_in_memory)
{
    static void **at;
    follow(&at, HUGE_BYTES / 2);
}

KERNEL(lookups)
{
    double total = 0;
    for (size_t i = 0; i < 1 << 21; i++)
        total += first[randoms[i] % ALL];
    result = total;
}

KERNEL(updates)
{
    for (size_t i = 0; i < 1 << 21; i++)
        third[randoms[i] % ALL] += 1e-9;
}

KERNEL(add_by_columns)
{
    for (int column = 0; column < ORDER; column++)
        for (int row = 0; row < ORDER; row++)
            third[row * ORDER + column] =
                first[row * ORDER + column] + second[row * ORDER + column];
}

KERNEL(add_by_rows)
{
    for (int row = 0; row < ORDER; row++)
        for (int column = 0; column < ORDER; column++)
            third[row * ORDER + column] =
                first[row * ORDER + column] + second[row * ORDER + column];
}

KERNEL(sum_by_columns)
{
    for (int column = 0; column < 4096; column++) {
        double total = 0;
        for (int row = 0; row < 4096; row++)
            total += first[row * 4096 + column];
        third[column] = total / 4096;
    }
}

KERNEL(sum_by_rows)
{
    for (int column = 0; column < 4096; column++)
        third[column] = 0;
    for (int row = 0; row < 4096; row++)
        for (int column = 0; column < 4096; column++)
            third[column] += first[row * 4096 + column];
}

KERNEL(product_ijk)
{
    for (int i = 0; i < 64; i++) {
        for (int j = 0; j < PRODUCT_ORDER; j++) {
            double total = 0;
            for (int k = 0; k < PRODUCT_ORDER; k++)
                total += first[i * PRODUCT_ORDER + k] * second[k * PRODUCT_ORDER + j];
            third[i * PRODUCT_ORDER + j] = total;
        }
    }
}

KERNEL(product_ikj)
{
    for (int i = 0; i < 64; i++) {
        for (int j = 0; j < PRODUCT_ORDER; j++)
            third[i * PRODUCT_ORDER + j] = 0;
        for (int k = 0; k < PRODUCT_ORDER; k++) {
            double by = first[i * PRODUCT_ORDER + k];
            for (int j = 0; j < PRODUCT_ORDER; j++)
                third[i * PRODUCT_ORDER + j] += by * second[k * PRODUCT_ORDER + j];
        }
    }
}

KERNEL(transpose)
{
    for (int row = 0; row < 4096; row++)
        for (int column = 0; column < 4096; column++)
            third[row * 4096 + column] = first[column * 4096 + row];
}

KERNEL(transpose_in_tiles)
{
    for (int rows = 0; rows < 4096; rows += 32)
        for (int columns = 0; columns < 4096; columns += 32)
            for (int row = rows; row < rows + 32; row++)
                for (int column = columns; column < columns + 32; column++)
                    third[row * 4096 + column] = first[column * 4096 + row];
}

static inline __attribute__((always_inline)) void mix_columns(size_t pitch)
{
    uint64_t all = 0;
    for (int column = 0; column < 256; column++) {
        for (size_t row = 0; row < 256; row++)
            all ^= ((const uint64_t *)first)[row * pitch + column];
        HIDE(all);
    }
    integer_result = all;
}

KERNEL(columns_at_4096)
{
    mix_columns(512);
}

KERNEL(columns_padded)
{
    mix_columns(520);
}
