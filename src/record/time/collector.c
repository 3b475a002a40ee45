/* The native run: the program at full speed, sampled on its threads' CPU clocks. */
#include "record/time/sampler.h"

#include "record/run/sampling.h"

static const struct sampler *const samplers[] = {&perf_sampler, &ptrace_sampler};

static bool follow(void *unused, struct run *run, struct error *error)
{
    struct child child;
    (void)unused;
    if (!launch_fork(&run->launch, &child, error))
        return false;
    const struct sampler *sampler = NULL;
    void *state = NULL;
    for (size_t i = 0; i < COUNT_OF(samplers) && !state; i++) {
        sampler = samplers[i];
        if (sampling_allows(sampler->name))
            state = sampler->attach(&child, run);
    }
    launch_release(&child);
    run->timing.sampler = state ? sampler->name : NULL;
    if (state)
        sampler->follow(state, &child, run);
    else
        launch_wait(&child, &run->timing.outcome);
    return launch_conclude(&child, &run->timing.outcome, error);
}

const struct collector time_collector = {"time", .follow = follow};
