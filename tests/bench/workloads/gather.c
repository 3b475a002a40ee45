/* gather SWEEPS: s += a[i] * x[ix[i]] with random indices, in each of OpenMP's threads. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define TERMS (1L << 23)
#define ELEMENTS (1L << 20)

__attribute__((noipa)) static double gather(const double *a, const double *x, const int *ix)
{
    double s = 0;
#pragma omp parallel for reduction(+ : s)
    for (long i = 0; i < TERMS; i++)
        s += a[i] * x[ix[i]];
    return s;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    double *a = malloc(TERMS * sizeof *a), *x = malloc(ELEMENTS * sizeof *x);
    int *ix = malloc(TERMS * sizeof *ix);
    if (!a || !x || !ix)
        abort();
    uint64_t state = 1;
    for (long i = 0; i < TERMS; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        ix[i] = (int)((state >> 33) % ELEMENTS);
        a[i] = 0.5;
    }
    for (long i = 0; i < ELEMENTS; i++)
        x[i] = (double)i;
    double sum = 0;
    for (long sweep = strtol(argv[1], NULL, 10); sweep > 0; sweep--)
        sum += gather(a, x, ix);
    printf("%g\n", sum);
    free(a);
    free(x);
    free(ix);
    return 0;
}
