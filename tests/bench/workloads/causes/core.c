/* Kernels whose data stay in L1, or in L2 for those that need random values. */
#include "kernels.h"

#include <math.h>

typedef double vector __attribute__((vector_size(16)));

KERNEL(sum)
{
    double total = 0;
    for (int i = 0; i < 4 * SMALL; i++)
        total += first[i];
    result = total;
}

KERNEL(sum_split)
{
    double a = 0, b = 0, c = 0, d = 0;
    for (int i = 0; i < 4 * SMALL; i += 4)
        a += first[i], b += first[i + 1], c += first[i + 2], d += first[i + 3];
    result = a + b + c + d;
}

KERNEL(product)
{
    double total = 1e-300;
    for (int i = 0; i < SMALL; i++)
        total *= first[i];
    result = total;
}

KERNEL(product_split)
{
    double a = 1e-300, b = 1, c = 1, d = 1;
    for (int i = 0; i < SMALL; i += 4)
        a *= first[i], b *= first[i + 1], c *= first[i + 2], d *= first[i + 3];
    result = a * b * c * d;
}

KERNEL(horner)
{
    double x = factor / 2, value = 0;
    for (int i = 0; i < SMALL; i++)
        value = value * x + first[i];
    result = value;
}

KERNEL(xorshift)
{
    uint64_t x = divisor;
    for (int i = 0; i < SMALL; i++)
        x ^= x << 13, x ^= x >> 7, x ^= x << 17;
    integer_result = x;
}

KERNEL(gauss_seidel)
{
    double *row = third;
    for (int i = 1; i < SMALL; i++)
        row[i] = 0.25 * (row[i - 1] + row[i + 1] + first[i] + second[i]);
}

KERNEL(newton)
{
    double x = factor;
    for (int i = 0; i < SMALL; i++)
        x = 0.5 * (x + first[i] / x);
    result = x;
}

KERNEL(divides)
{
    for (int i = 0; i < SMALL; i++)
        third[i] = first[i] / second[i];
}

KERNEL(roots)
{
    for (int i = 0; i < SMALL; i++)
        third[i] = sqrt(first[i]);
}

KERNEL(scale_by_divide)
{
    double by = factor;
    for (int i = 0; i < SMALL; i++)
        third[i] = first[i] / by;
}

KERNEL(scale_by_reciprocal)
{
    double by = 1 / factor;
    for (int i = 0; i < SMALL; i++)
        third[i] = first[i] * by;
}

KERNEL(remainders)
{
    uint64_t by = divisor, all = 0;
    for (int i = 0; i < SMALL; i++)
        all ^= ((const uint64_t *)randoms)[i] % by;
    integer_result = all;
}

KERNEL(remainders_by_constant)
{
    uint64_t all = 0;
    for (int i = 0; i < SMALL; i++)
        all ^= ((const uint64_t *)randoms)[i] % 1000003;
    integer_result = all;
}

KERNEL(filter)
{
    uint32_t *kept = (uint32_t *)(third + 2 * RANDOM);
    size_t count = 0;
    for (int i = 0; i < RANDOM / 2; i++)
        if (randoms[i] & 1)
            kept[count++] = randoms[i];
    integer_result = count;
}

KERNEL(filter_without_branch)
{
    uint32_t *kept = (uint32_t *)(third + 2 * RANDOM);
    size_t count = 0;
    for (int i = 0; i < RANDOM / 2; i++) {
        kept[count] = randoms[i];
        count += randoms[i] & 1;
    }
    integer_result = count;
}

KERNEL(threshold)
{
    uint64_t total = 0;
    for (int i = 0; i < RANDOM; i++) {
        if (randoms[i] > 1U << 31) {
            total += randoms[i];
            HIDE(total);
        }
    }
    integer_result = total;
}

KERNEL(threshold_without_branch)
{
    uint64_t total = 0;
    for (int i = 0; i < RANDOM; i++) {
        total += randoms[i] & -(randoms[i] >> 31);
        HIDE(total);
    }
    integer_result = total;
}

KERNEL(interpreter)
{
    uint64_t a = 1, b = 2;
    for (int i = 0; i < RANDOM / 2; i++) {
        switch (randoms[i] % 8) {
        case 0:
            a += b;
            HIDE(a);
            break;
        case 1:
            b ^= a;
            HIDE(b);
            break;
        case 2:
            a <<= 1;
            HIDE(a);
            break;
        case 3:
            b -= 3;
            HIDE(b);
            break;
        case 4:
            a |= 5;
            HIDE(a);
            break;
        case 5:
            b >>= 1;
            HIDE(b);
            break;
        default:
            a = ~a;
            HIDE(a);
        }
    }
    integer_result = a + b;
}

KERNEL(multiply_adds)
{
    vector x[12], by = {factor, factor}, step = {1e-9, 1e-9};
    for (int j = 0; j < 12; j++)
        x[j] = (vector){first[j], second[j]};
    for (int i = 0; i < SMALL; i++)
#pragma GCC unroll 12
        for (int j = 0; j < 12; j++)
            x[j] = x[j] * by + step;
    for (int j = 0; j < 12; j++)
        result = x[j][0] + x[j][1];
}

KERNEL(polynomial)
{
    ARRAYS(one, two, out);
    (void)two;
    double a = factor;
    for (int i = 0; i < SMALL; i++) {
        double x = one[i], y = x * x;
        out[i] = (x * a + 0.5) * (y * a + x) + (y + a) * (x + 0.25);
    }
}

KERNEL(mix_bits)
{
    uint32_t *mixed = (uint32_t *)(third + 2 * RANDOM);
    const uint32_t *values = randoms;
    for (int i = 0; i < SMALL; i++) {
        uint32_t x = values[i];
        x = (x ^ 0x5555) + (x >> 3);
        x = (x & 0xff00ff) - (x << 5) + (x | 77);
        mixed[i] = x ^ (x >> 11);
    }
}

KERNEL(triad_in_l1)
{
    ARRAYS(one, two, out);
    double by = factor;
    for (int i = 0; i < SMALL; i++)
        out[i] = one[i] + by * two[i];
}

KERNEL(saxpy_in_l1)
{
    float by = (float)factor - 1, *restrict y = (float *)(third + 2 * RANDOM) + 160;
    const float *restrict x = (const float *)(second + 2 * RANDOM);
    static int is_set;
    for (int i = 0; !is_set && i < 2 * SMALL; i++)
        ((float *)(second + 2 * RANDOM))[i] = y[i] = 1;
    is_set = 1;
    for (int i = 0; i < 2 * SMALL; i++)
        y[i] += by * x[i];
}

KERNEL(stores_in_l1)
{
    volatile vector *to = (vector *)third;
    vector value = {factor, factor};
    for (int i = 0; i < SMALL; i += 8)
#pragma GCC unroll 8
        for (int j = 0; j < 8; j++)
            to[i + j] = value;
}

KERNEL(chain_in_l1)
{
    static void **at;
    at = at ? at : kernel_chain(8192);
    void **next = at;
    for (int i = 0; i < SMALL; i++)
        next = *next;
    at = next;
}
