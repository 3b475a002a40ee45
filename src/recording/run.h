/* One run of the program: how it ended, what it used, and its time samples. */
#pragma once

#include "recording/samples.h"

#include <time.h>

struct outcome {
    int wait_status;
    pid_t still_running;                 /* the program, if its window ended before it did */
    double seconds;                      /* of its window */
    double user_seconds, system_seconds; /* NAN for a window */
    double held_seconds;                 /* that the translator spent on its stops */
    double translating_seconds;          /* the part of that which was not for the cache model */
    struct timespec started, ended;      /* by the clock that stamps files */
    int64_t threads, processes;          /* that it had over its whole run */
    int64_t written_bytes;               /* to any descriptor, or ABSENT */
    const char *read_back;               /* a file of an earlier run's that it read, or NULL */
};

struct timing {
    struct outcome outcome;
    struct samples samples;
    const char *sampler; /* "perf_event", "ptrace", or NULL if both were denied */
};

