/*
 * phases THREADS PHASE...: each thread runs each phase in turn, on arrays of its own. A phase is
 * KERNEL:ELEMENTS:SWEEPS, or xN to go through all the phases N times.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_ELEMENTS (1L << 21)

static char **phases;

/* Each element takes 2 FLOPs, and 24 bytes at every level that does not hold the arrays. */
__attribute__((noipa)) static void update(double *y, const double *x, long count)
{
    for (long i = 0; i < count; i++)
        y[i] = 0.5 * y[i] + x[i];
}

/* 1 FLOP and 16 bytes. */
__attribute__((noipa)) static void shift(double *y, long count)
{
    for (long i = 0; i < count; i++)
        y[i] += 1;
}

static void run_phase(const char *phase, double *y, const double *x)
{
    char *rest;
    long count = strtol(strchr(phase, ':') + 1, &rest, 10), sweeps = strtol(rest + 1, NULL, 10);
    while (sweeps--)
        if (*phase == 'u')
            update(y, x, count);
        else
            shift(y, count);
}

static void *run_phases(void *unused)
{
    double *x = malloc(2 * MOST_ELEMENTS * sizeof *x);
    long rounds = **phases == 'x' ? strtol(*phases + 1, NULL, 10) : 1;
    if (!x)
        abort();
    for (long i = 0; i < 2 * MOST_ELEMENTS; i++)
        x[i] = 1;
    while (rounds--)
        for (char **phase = phases + (**phases == 'x'); *phase; phase++)
            run_phase(*phase, x + MOST_ELEMENTS, x);
    free(x);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[8];
    long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > 8)
        return 2;
    phases = argv + 2;
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_phases, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
