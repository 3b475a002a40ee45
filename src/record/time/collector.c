/* The native run: the program at full speed, sampled on its threads' CPU clocks. */
#include "record/time/sampler.h"

#include "util/text.h"

static const struct sampler *const samplers[] = {&perf_sampler, &ptrace_sampler};

/* Setting ROOFLINE_SAMPLER to a sampler's name rules out the other. */
static bool follow(void *unused, struct run *run, struct error *error)
{
    struct child child;
    (void)unused;
    if (!launch_fork(&run->launch, &child, error))
        return false;
    const char *only = getenv("ROOFLINE_SAMPLER");
    const struct sampler *sampler = NULL;
    void *state = NULL;
    for (size_t i = 0; i < COUNT_OF(samplers) && !state; i++) {
        sampler = samplers[i];
        if (!only || text_equal(only, sampler->name))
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
