#include "recording/samples.h"

#include <math.h>

#define MAX_KEPT (1 << 20)


static void halve(struct samples *samples)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->kept.count; i++)
        if (hash_mix(samples->offered << 20 ^ i) & 1)
            samples->kept.items[kept++] = samples->kept.items[i];
    samples->kept.count = kept;
    samples->halvings++;
}

void samples_add(struct samples *samples, struct sample sample)
{
    if (hash_mix(++samples->offered) & ((1ULL << samples->halvings) - 1))
        return;
    VEC_PUSH(samples->kept, sample);
    if (samples->kept.count == MAX_KEPT)
        halve(samples);
}

double samples_period(const struct samples *samples)
{
    return ldexp(1.0 / SAMPLE_HZ, (int)samples->halvings);
}

void samples_free(struct samples *samples)
{
    VEC_FREE(samples->kept);
}

