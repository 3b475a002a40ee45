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
    /* These are 0 where they are not known. A wait is a thread's giving up its CPU. */
    int64_t page_faults, disk_page_faults, waits, preemptions, peak_bytes;
    int64_t threads; /* that it had over its whole run */
};

/* One look at the state of a CPU on which the program was running. */
struct witness_reading {
    uint32_t run, cpu; /* the first is set only in rows.h */
    int64_t microseconds;
    double clock_ghz, nops_per_cycle;
    double memory_seconds; /* NAN if it was not read */
};

struct timing {
    struct outcome outcome;
    struct samples samples;
    const char *sampler; /* "perf_event", "ptrace", or NULL if both were denied */
    struct snapshots snapshots;
    VEC(struct witness_reading) witness;
    double burst_seconds; /* of its wall time, in which addresses were traced and no sample kept */
};

static inline void timing_free(struct timing *timing)
{
    samples_free(&timing->samples);
    VEC_FREE(timing->snapshots.kept);
    VEC_FREE(timing->witness);
}
