/*
 * The vector kernels, written once and compiled for each instruction set. The including file gives
 * TARGET, the attribute that enables it; `floats`, a vector; and these operations:
 *
 *     floats gather(const float *x, const uint32_t *index)
 *     void store_first(float *to, floats vector, size_t count)
 *     void store_streaming(float *aligned, floats vector), and void end_streaming(void)
 */
#pragma once

#define EACH_FEATURE(f, width) _Pragma("omp simd") for (size_t f = 0; f < (width); f++)
#include "row_loops.h"

#include <string.h>

#define LANES (sizeof(floats) / sizeof(float))
#define LINE_FLOATS 16
/* L2 can have more misses under way than L1, and that is what limits a large graph. */
#define INTO_L2 2
/* With a constant count, an array of vectors becomes registers. */
#define EACH_VECTOR(v, count) _Pragma("GCC unroll 8") for (size_t v = 0; v < (count); v++)

typedef int32_t integers __attribute__((vector_size(sizeof(floats))));

TARGET INLINE floats load(const void *from)
{
    floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

TARGET INLINE floats choose(integers mask, floats chosen, floats otherwise)
{
    return (floats)((mask & (integers)chosen) | (~mask & (integers)otherwise));
}

TARGET INLINE float row_dot(const struct product *product, size_t row)
{
    const struct matrix *a = &product->a;
    size_t at = a->start[row], end = a->start[row + 1];
    float sum = 0;
    if (at + LANES <= end) {
        floats sums = {0};
        for (; at + LANES <= end; at += LANES)
            sums += load(a->value + at) * gather(product->x, a->column + at);
#pragma omp simd reduction(+ : sum)
        for (size_t lane = 0; lane < LANES; lane++)
            sum += sums[lane];
    }
    for (; at < end; at++)
        sum += a->value[at] * product->x[a->column[at]];
    return sum;
}

TARGET static void spmv_vector(const struct product *product, size_t first, size_t end)
{
    for (size_t row = first; row < end; row++)
        product->y[row] = row_dot(product, row);
}

TARGET static void spmm_vector(const struct product *product, size_t first, size_t end)
{
    row_loops(product, first, end);
}

/* Some adjacent features of some rows. Loads take whole vectors; the last store is cut short. */
struct panel {
    size_t first, end, feature, vectors;
};

TARGET INLINE void store_row(const struct product *product, struct panel panel, float *to,
                             const floats *vectors)
{
    size_t left = product->width - panel.feature;
    if (product->tuning.streaming && product->width % LINE_FLOATS == 0) {
        EACH_VECTOR (v, panel.vectors)
            store_streaming(to + v * LANES, vectors[v]);
        return;
    }
    EACH_VECTOR (v, panel.vectors) {
        floats vector = vectors[v];
        if (v + 1 < panel.vectors || (v + 1) * LANES <= left)
            memcpy(to + v * LANES, &vector, sizeof vector);
        else
            store_first(to + v * LANES, vector, left - v * LANES);
    }
}

TARGET INLINE void prefetch_row(const void *from, size_t vectors, bool aligned)
{
    const float *row = from;
    EACH_VECTOR (line, (vectors * LANES + LINE_FLOATS - 1) / LINE_FLOATS)
        __builtin_prefetch(row + line * LINE_FLOATS, 0, INTO_L2);
    if (!aligned)
        __builtin_prefetch(row + vectors * LANES - 1, 0, INTO_L2);
}

TARGET INLINE void reduce_panel(const struct product *shared, struct panel panel,
                                enum reduction reduction, size_t ahead)
{
    const struct product product = *shared; /* no store can alias a copy */
    const struct matrix a = product.a;
    const size_t width = product.width;
    for (size_t row = panel.first; row < panel.end; row++) {
        size_t at = a.start[row], stop = a.start[row + 1], length = stop - at;
        floats result[MAX_BLOCK], winner[MAX_BLOCK];
        EACH_VECTOR (v, panel.vectors) {
            result[v] = (floats){0} + (reduction == REDUCE_MAX && length ? -INFINITY : 0);
            winner[v] = (floats)((integers){0} + (int32_t)NO_WINNER);
        }
        for (; at < stop; at++) {
            if (ahead) {
                size_t coming = a.column[at + ahead] * width + panel.feature;
                prefetch_row(product.x + coming, panel.vectors, width % LINE_FLOATS == 0);
                if (reduction == REDUCE_WON)
                    prefetch_row(product.winner + coming, panel.vectors, width % LINE_FLOATS == 0);
            }
            size_t source = a.column[at] * width + panel.feature;
            EACH_VECTOR (v, panel.vectors) {
                floats term = a.value[at] * load(product.x + source + v * LANES);
                if (reduction == REDUCE_MAX) {
                    integers wins = term > result[v];
                    integers column = (integers){0} + (int32_t)a.column[at];
                    winner[v] = choose(wins, (floats)column, winner[v]);
                    result[v] = choose(wins, term, result[v]);
                } else if (reduction == REDUCE_WON) {
                    integers won = (integers)load(product.winner + source + v * LANES);
                    result[v] += choose(won == (int32_t)row, term, (floats){0});
                } else {
                    result[v] += term;
                }
            }
        }
        if (reduction == REDUCE_MEAN && length)
            EACH_VECTOR (v, panel.vectors)
                result[v] *= 1 / (float)length;
        size_t target = row * width + panel.feature;
        store_row(&product, panel, product.y + target, result);
        if (reduction == REDUCE_MAX)
            store_row(&product, panel, (float *)(product.winner + target), winner);
    }
}

/* This and its caller turn run-time choices into constants, each with a loop of its own. */
TARGET INLINE void specialise(const struct product *product, struct panel panel, size_t vectors)
{
    size_t ahead = (size_t)product->tuning.prefetch;
    panel.vectors = vectors;
    if (product->reduction == REDUCE_SUM)
        reduce_panel(product, panel, REDUCE_SUM, ahead);
    else if (product->reduction == REDUCE_MEAN)
        reduce_panel(product, panel, REDUCE_MEAN, ahead);
    else if (product->reduction == REDUCE_MAX)
        reduce_panel(product, panel, REDUCE_MAX, ahead);
    else
        reduce_panel(product, panel, REDUCE_WON, ahead);
}

TARGET static void spmm_blocked(const struct product *product, size_t first, size_t end)
{
    for (struct panel panel = {first, end}; panel.feature < product->width;) {
        size_t left = (product->width - panel.feature + LANES - 1) / LANES;
        size_t vectors = MAX_BLOCK;
        while (vectors > MIN(left, (size_t)product->tuning.block))
            vectors /= 2;
        if (vectors == 8)
            specialise(product, panel, 8);
        else if (vectors == 4)
            specialise(product, panel, 4);
        else if (vectors == 2)
            specialise(product, panel, 2);
        else
            specialise(product, panel, 1);
        panel.feature += vectors * LANES;
    }
    if (product->tuning.streaming)
        end_streaming();
}

#define KERNEL_SET                             \
    {                                          \
        spmv_vector, spmm_vector, spmm_blocked \
    }
