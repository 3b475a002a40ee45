#include "record/budget.h"

#define MIN_BUDGET_SECONDS 2.0

struct first_run first_run_of(const struct recording *recording)
{
    if (!recording->timings.count)
        return (struct first_run){0};
    const struct timing *timing = recording->timings.items;
    double sampled = timing->sampler
                         ? (double)timing->samples.kept.count * samples_period(&timing->samples)
                         : timing->outcome.seconds;
    return (struct first_run){timing->outcome.seconds, sampled / (double)MAX(recording->ranks, 1),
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
