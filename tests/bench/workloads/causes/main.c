/* causes L2_BYTES L3_BYTES NAME CALLS...: runs each kernel so often, and prints its seconds a call.
 */
#include "kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double *restrict first, *restrict second, *restrict third;
uint32_t *restrict randoms;
size_t l2_bytes, l3_bytes;
volatile double factor = 1.0000001, result;
volatile uint64_t divisor = 1000003, integer_result;

static struct {
    const char *name;
    void (*run)(void);
} kernels[256];
static size_t kernel_count;

void kernel_register(const char *name, void (*run)(void))
{
    kernels[kernel_count].name = name;
    kernels[kernel_count++].run = run;
}

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state >> 32);
}

static void *allocate(size_t bytes)
{
    void *memory = aligned_alloc(4096, bytes);
    if (!memory)
        abort();
    return memory;
}

void **kernel_chain(size_t bytes)
{
    size_t lines = bytes / 64;
    void **chain = allocate(bytes);
    for (size_t i = 0; i < lines; i++)
        chain[8 * i] = &chain[8 * i];
    for (size_t i = lines - 1; i > 0; i--) { /* Sattolo's shuffle */
        size_t other = next_random() % i;
        void *kept = chain[8 * i];
        chain[8 * i] = chain[8 * other];
        chain[8 * other] = kept;
    }
    return chain;
}

static double *filled(void)
{
    double *values = allocate(HUGE_BYTES);
    for (size_t i = 0; i < RANDOM; i++)
        values[i] = 1 + next_random() / 0x1p32;
    for (size_t i = RANDOM; i < HUGE_BYTES / sizeof *values; i += RANDOM)
        memcpy(values + i, values, RANDOM * sizeof *values);
    return values;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    l2_bytes = strtoul(argv[1], NULL, 10);
    l3_bytes = strtoul(argv[2], NULL, 10);
    first = filled();
    second = filled();
    third = filled();
    randoms = allocate(HUGE_BYTES / 16);
    for (size_t i = 0; i < HUGE_BYTES / 16 / sizeof *randoms; i++)
        randoms[i] = next_random();
    for (int word = 3; word + 1 < argc; word += 2) {
        size_t found = 0;
        while (found < kernel_count && strcmp(kernels[found].name, argv[word]) != 0)
            found++;
        if (found == kernel_count)
            return 2;
        long calls = strtol(argv[word + 1], NULL, 10);
        kernels[found].run();
        double start = now();
        for (long call = 0; call < calls; call++)
            kernels[found].run();
        printf("%s %g\n", argv[word], (now() - start) / (double)calls);
    }
    return 0;
}
