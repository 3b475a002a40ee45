#include "record/budget.h"

#define MIN_BUDGET_SECONDS 2.5
#define BUDGET_USED 0.7 /* bursts are mostly a little shorter than planned */

/* A page of code with so few samples stands for much that ran once, and has all to be translated.
 */
#define COLD_PAGE_SAMPLES 2
#define COLD_PAGE_SECONDS 0.025

static double cold_pages(const struct samples *samples)
{
    struct hashmap by_page = {0};
    int64_t cold = 0;
    VEC_EACH (sample, samples->kept) {
        uint64_t page = place_key(sample->place) >> 12;
        uint32_t before = hashmap_get(&by_page, page), count = before == NO_INDEX ? 1 : before + 1;
        hashmap_put(&by_page, page, count);
        cold += (count == 1) - (count == COLD_PAGE_SAMPLES + 1);
    }
    hashmap_free(&by_page);
    return (double)cold;
}

struct first_run first_run_of(const struct recording *recording)
{
    if (!recording->timings.count)
        return (struct first_run){0};
    const struct timing *timing = recording->timings.items;
    double sampled = timing->sampler
                         ? (double)timing->samples.kept.count * samples_period(&timing->samples)
                         : timing->outcome.seconds;
    return (struct first_run){timing->outcome.seconds, sampled / (double)MAX(recording->ranks, 1),
                              cold_pages(&timing->samples) * COLD_PAGE_SECONDS,
                              opencl_launches(recording, false) > 0};
}

double budget_seconds(const struct first_run *first)
{
    return fmax(MIN_BUDGET_SECONDS, BUDGET_SHARE * first->seconds);
}

bool budget_traces_whole(const struct first_run *first)
{
    return first->launched_opencl ||
           (first->seconds > 0 &&
            first->sampled_seconds * TRACING_SLOWDOWN < budget_seconds(first));
}

double budget_expected_seconds(const struct first_run *first, enum tracing_share tracing)
{
    double busy = fmin(first->sampled_seconds, first->seconds),
           seconds = first->seconds + (COUNTING_SLOWDOWN - 1) * busy + first->translating_seconds;
    if (tracing == TRACING_NONE)
        return seconds;
    if (tracing == TRACING_FULL)
        return seconds + FULL_MODEL_SLOWDOWN * first->sampled_seconds;
    return seconds + (budget_traces_whole(first) ? TRACING_SLOWDOWN * first->sampled_seconds
                                                 : BUDGET_USED * budget_seconds(first));
}
