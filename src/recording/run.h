/* One run of the program: how it ended, what it used, and its time samples. */
#pragma once

#include "recording/samples.h"
#include "recording/snapshots.h"

struct outcome {
    int wait_status;
    pid_t still_running; /* the program, if its window ended before it did */
    /* These two are not saved. */
    bool outlived_window, ended_by_us;
    double started; /* by clock_seconds: the time from which its samples count. It is not saved. */
    double seconds; /* of its window */
    double user_seconds, system_seconds; /* NAN for a window */
    int64_t threads;                     /* that it had over its whole run */
};

struct timing {
    struct outcome outcome;
    struct samples samples;
    const char *sampler; /* "perf_event", "ptrace", or NULL if both were denied */
    struct snapshots snapshots;
    double burst_seconds; /* of its wall time, in which addresses were traced and no sample kept */
};

static inline void timing_free(struct timing *timing)
{
    samples_free(&timing->samples);
    VEC_FREE(timing->snapshots.kept);
}
