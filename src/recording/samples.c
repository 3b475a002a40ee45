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

double samples_chance(uint64_t seed)
{
    return ldexp((double)(hash_mix(seed) >> 11), -53);
}

void samples_add_stretch(struct samples *samples, struct sample sample, double from, double to)
{
    for (int64_t period = (int64_t)floor(from * SAMPLE_HZ); (double)period < to * SAMPLE_HZ; period++) {
        double moment = ((double)period + samples_chance((uint64_t)period)) / SAMPLE_HZ;
        sample.seconds = (float)fmax(moment, 0);
        if (moment >= from && moment < to)
            samples_add(samples, sample);
    }
}

static int by_time(const void *a, const void *b)
{
    const struct sample *x = a, *y = b;
    return x->seconds != y->seconds ? COMPARE(x->seconds, y->seconds) : COMPARE(x->thread, y->thread);
}

void samples_sort(struct samples *samples)
{
    VEC_SORT(samples->kept, by_time);
}

double samples_period(const struct samples *samples)
{
    return ldexp(1.0 / SAMPLE_HZ, (int)samples->halvings);
}

void samples_free(struct samples *samples)
{
    VEC_FREE(samples->kept);
}

