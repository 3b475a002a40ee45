/*
 * phases SWEEPS: the same kernels work on data of another size in each of five phases, which never
 * come back. No one stretch of the run tells what traffic a kernel has in the others.
 */
#include <stdio.h>
#include <stdlib.h>

#define ELEMENTS (1L << 23)

__attribute__((noipa)) static void update(double *y, const double *x, long count)
{
    for (long i = 0; i < count; i++)
        y[i] = 0.5 * y[i] + x[i];
}

/* The count is a power of two, so an odd stride visits each element once. */
__attribute__((noipa)) static double hop(const double *x, long count)
{
    double sum = 0;
    for (long i = 0; i < count; i++)
        sum += x[(i * 4099) & (count - 1)];
    return sum;
}

int main(int argc, char **argv)
{
    /* For L1, DRAM, L2, L3 and DRAM again. Only the last two phases hop. */
    static const struct {
        long count;
        int hops;
    } phases[] = {{1L << 10, 0}, {ELEMENTS, 0}, {1L << 13, 0}, {1L << 18, 1}, {ELEMENTS, 1}};
    if (argc != 2)
        return 2;
    long sweeps = strtol(argv[1], NULL, 10);
    double *x = malloc(ELEMENTS * sizeof *x), *y = malloc(ELEMENTS * sizeof *y);
    if (!x || !y)
        abort();
    for (long i = 0; i < ELEMENTS; i++)
        x[i] = y[i] = 1;
    double sum = 0;
    for (size_t phase = 0; phase < sizeof phases / sizeof *phases; phase++) {
        long count = phases[phase].count;
        for (long done = 0; done < sweeps * ELEMENTS; done += count) {
            update(y, x, count);
            if (phases[phase].hops)
                sum += hop(y, count);
        }
    }
    printf("%g\n", sum);
    free(x);
    free(y);
    return 0;
}
