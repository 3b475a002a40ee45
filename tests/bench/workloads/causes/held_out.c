/* Kernels that were written after the model was, to score it. Do not tune the model on them. */
#include "kernels.h"

#include <emmintrin.h>
#include <math.h>

#define ALL (HUGE_BYTES / sizeof(double))
#define SIDE 1500
#define SCRATCH (third + 4 * RANDOM)

KERNEL(fnv_hash)
{
    const uint8_t *bytes = (const uint8_t *)randoms;
    uint64_t hash = 0xcbf29ce484222325;
    for (int i = 0; i < 4 * SMALL; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    integer_result = hash;
}

KERNEL(moving_average)
{
    ARRAYS(in, unused, out);
    double mean = unused[0], weight = factor / 8;
    for (int i = 0; i < SMALL; i++)
        out[i] = mean += weight * (in[i] - mean);
}

KERNEL(logistic_map)
{
    double x = factor / 3;
    for (int i = 0; i < SMALL; i++)
        x = 3.9 * x * (1 - x);
    result = x;
}

KERNEL(largest)
{
    double most = 0;
    for (int i = 0; i < 4 * SMALL; i++)
        most = first[i] > most ? first[i] : most;
    result = most;
}

KERNEL(largest_split)
{
    double a = 0, b = 0, c = 0, d = 0;
    for (int i = 0; i < 4 * SMALL; i += 4) {
        a = first[i] > a ? first[i] : a;
        b = first[i + 1] > b ? first[i + 1] : b;
        c = first[i + 2] > c ? first[i + 2] : c;
        d = first[i + 3] > d ? first[i + 3] : d;
    }
    result = a + b + c + d;
}

KERNEL(dot)
{
    double total = 0;
    for (int i = 0; i < 2 * SMALL; i++)
        total += first[i] * second[i];
    result = total;
}

KERNEL(inverse_distances)
{
    ARRAYS(x, y, out);
    for (int i = 0; i < SMALL; i++)
        out[i] = 1 + 1 / sqrt(x[i] * x[i] + y[i] * y[i]);
}

KERNEL(normalise)
{
    ARRAYS(x, y, out);
    double spread = factor, mean = factor / 2;
    for (int i = 0; i < SMALL; i++)
        out[i] = (x[i] + y[i] - mean) / spread;
}

KERNEL(normalise_by_reciprocal)
{
    ARRAYS(x, y, out);
    double scale = 1 / factor, mean = factor / 2;
    for (int i = 0; i < SMALL; i++)
        out[i] = (x[i] + y[i] - mean) * scale;
}

KERNEL(buckets)
{
    uint32_t count = (uint32_t)divisor, *out = (uint32_t *)SCRATCH;
    const uint32_t *in = randoms;
    for (int i = 0; i < SMALL; i++)
        out[i] = in[i] % count;
}

KERNEL(buckets_by_mask)
{
    uint32_t mask = (uint32_t)divisor, *out = (uint32_t *)SCRATCH;
    const uint32_t *in = randoms;
    for (int i = 0; i < SMALL; i++)
        out[i] = in[i] & mask;
}

KERNEL(partition)
{
    uint32_t *low = (uint32_t *)SCRATCH, *high = low + RANDOM;
    for (int i = 0; i < RANDOM / 2; i++) {
        if (randoms[i] >> 31) {
            *high++ = randoms[i];
            HIDE(high);
        } else {
            *low++ = randoms[i];
        }
    }
    integer_result = (uint64_t)(high - low);
}

KERNEL(partition_without_branch)
{
    uint32_t *low = (uint32_t *)SCRATCH, *high = low + RANDOM;
    for (int i = 0; i < RANDOM / 2; i++) {
        uint32_t value = randoms[i];
        *high = *low = value;
        high += value >> 31;
        low += ~value >> 31;
    }
    integer_result = (uint64_t)(high - low);
}

KERNEL(short_runs)
{
    uint64_t all = 0;
    for (int i = 0; i < RANDOM / 2; i++)
        for (uint32_t left = randoms[i] % 4; left; left--)
            HIDE(all);
    integer_result = all;
}

KERNEL(complex_squares)
{
    ARRAYS(real, imaginary, out);
    for (int i = 0; i < SMALL; i++) {
        double x = real[i], y = imaginary[i], u = x * x - y * y, v = x * y + x * y;
        out[i] = (u * u - v * v) * (u * u + v * v) + u * v;
    }
}

KERNEL(brighten)
{
    uint16_t *out = (uint16_t *)SCRATCH;
    const uint16_t *in = (const uint16_t *)randoms;
    for (int i = 0; i < 4 * SMALL; i++)
        out[i] = (uint16_t)(((in[i] >> 2) + (in[i] >> 4) + 17) ^ (in[i] & 0x0f0f));
}

KERNEL(clear_in_memory)
{
    __m128d value = _mm_set1_pd(factor);
    for (size_t i = 0; i < ALL / 2; i += 2)
        _mm_store_pd(third + ALL / 2 + i, value);
}

KERNEL(clear_past_caches)
{
    __m128d value = _mm_set1_pd(factor);
    for (size_t i = 0; i < ALL / 2; i += 2)
        _mm_stream_pd(third + ALL / 2 + i, value);
}

KERNEL(stencil_in_memory)
{
    ARRAYS(in, weights, out);
    for (size_t i = 1; i < ALL / 2; i++)
        out[i] = weights[i] * (in[i - 1] + in[i + 1]) / 4;
}

KERNEL(dependent_probes)
{
    static uint64_t state;
    uint64_t at = state;
    for (uint64_t i = 0; i < 16 * SMALL; i++)
        at = (at + i + ((const uint64_t *)first)[(at >> 20) % ALL]) * 0x9e3779b97f4a7c15;
    state = at;
}

KERNEL(scatter)
{
    for (size_t i = 0; i < 1 << 21; i++)
        third[randoms[i] % ALL] = 1.5;
}

KERNEL(smooth_by_columns)
{
    ARRAYS(in, unused, out);
    for (int x = 1; x < SIDE - 1; x++)
        for (int y = 1; y < SIDE - 1; y++)
            out[y * SIDE + x] = 0.5 * (in[y * SIDE + x - 1] + in[y * SIDE + x + 1]);
    result = unused[0];
}

KERNEL(smooth_by_rows)
{
    ARRAYS(in, unused, out);
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            out[y * SIDE + x] = 0.5 * (in[y * SIDE + x - 1] + in[y * SIDE + x + 1]);
    result = unused[0];
}

KERNEL(transposed_product)
{
    ARRAYS(matrix, vector, out);
    for (int column = 0; column < 3000; column++) {
        double total = 0;
        for (int row = 0; row < 3000; row++)
            total += matrix[row * 3000 + column] * vector[row];
        out[column] = total;
    }
}

KERNEL(transposed_product_by_rows)
{
    ARRAYS(matrix, vector, out);
    for (int column = 0; column < 3000; column++)
        out[column] = 0;
    for (int row = 0; row < 3000; row++) {
        double by = vector[row];
        for (int column = 0; column < 3000; column++)
            out[column] += matrix[row * 3000 + column] * by;
    }
}

KERNEL(symmetrise)
{
    ARRAYS(a, unused, out);
    for (int row = 0; row < 2048; row++)
        for (int column = 0; column < 2048; column++)
            out[row * 2048 + column] = 0.5 * (a[row * 2048 + column] + a[column * 2048 + row]);
    result = unused[0];
}

KERNEL(symmetrise_in_tiles)
{
    ARRAYS(a, unused, out);
    for (int rows = 0; rows < 2048; rows += 32)
        for (int columns = 0; columns < 2048; columns += 32)
            for (int row = rows; row < rows + 32; row++)
                for (int column = columns; column < columns + 32; column++)
                    out[row * 2048 + column] =
                        0.5 * (a[row * 2048 + column] + a[column * 2048 + row]);
    result = unused[0];
}
