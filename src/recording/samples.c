#include "recording/samples.h"

#include <math.h>

/*
 * True for one of each 2^`halvings` samples in a row on a CPU. A kernel's time is read from its
 * busiest CPU, so a CPU that kept more than its share by chance would make that too long. Which
 * one is kept is left to chance, so as not to fall into step with the program.
 */
static bool is_chosen(struct hashmap *by_cpu, uint32_t cpu, unsigned halvings, uint64_t seed)
{
    uint32_t number = (hashmap_get(by_cpu, cpu) + 1) & INT32_MAX; /* NO_INDEX + 1 is 0 */
    uint64_t last = (1ULL << halvings) - 1;
    hashmap_put(by_cpu, cpu, number);
    return (number & last) == (hash_mix(hash_mix(seed << 32 | cpu) + (number | last)) & last);
}

void samples_halve(struct samples *samples)
{
    struct hashmap by_cpu = {0};
    size_t kept = 0;
    VEC_EACH (sample, samples->kept)
        if (is_chosen(&by_cpu, sample->cpu, 1, ~samples->halvings))
            samples->kept.items[kept++] = *sample;
    samples->kept.count = kept;
    samples->halvings++;
    hashmap_free(&by_cpu);
    hashmap_free(&samples->offered_by_cpu);
}

void samples_add(struct samples *samples, struct sample sample)
{
    samples->offered++;
    __atomic_store_n(&samples->latest_cpu, sample.cpu + 1, __ATOMIC_RELAXED);
    if (samples->halvings &&
        !is_chosen(&samples->offered_by_cpu, sample.cpu, samples->halvings, samples->halvings))
        return;
    VEC_PUSH(samples->kept, sample);
    if (samples->kept.count == MAX_SAMPLES_KEPT)
        samples_halve(samples);
}

double samples_chance(uint64_t seed)
{
    return ldexp((double)(hash_mix(seed) >> 11), -53);
}

void samples_add_stretch(struct samples *samples, struct sample sample, double from, double to)
{
    int hz = samples_hz(samples);
    for (int64_t period = (int64_t)floor(from * hz); (double)period < to * hz; period++) {
        double moment = ((double)period + samples_chance((uint64_t)period)) / hz;
        sample.seconds = (float)fmax(moment, 0);
        if (moment >= from && moment < to)
            samples_add(samples, sample);
    }
}

static int by_time(const void *a, const void *b)
{
    const struct sample *x = a, *y = b;
    return x->seconds != y->seconds ? COMPARE(x->seconds, y->seconds)
                                    : COMPARE(x->thread, y->thread);
}

void samples_sort(struct samples *samples)
{
    VEC_SORT(samples->kept, by_time);
}

int samples_hz(const struct samples *samples)
{
    return samples->hz ? samples->hz : SAMPLE_HZ;
}

double samples_period(const struct samples *samples)
{
    return ldexp(1.0 / samples_hz(samples), (int)samples->halvings);
}

void samples_free(struct samples *samples)
{
    VEC_FREE(samples->kept);
    hashmap_free(&samples->offered_by_cpu);
}
