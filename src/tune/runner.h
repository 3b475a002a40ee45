/* Builds, runs, checks and counts one setting at a time. */
#pragma once

#include "tune/journal.h"
#include "tune/output.h"

struct runner {
    struct journal *journal; /* whose problem it works on */
    bool machine_given;      /* else counting may add the roofs of a device */
    const char *backend;     /* that counts */
    double timeout;          /* of a run, as the user gave it; or 0 */
    double deadline;         /* by clock_seconds, after which only the baseline may go on */

    struct input *input; /* NULL for a terminal */
    int nothing;         /* /dev/null */
    int machine;         /* a scratch file with the ceilings, for `roofline profile` */
    const char *by;      /* the grouping in which the kernel was found */
    bool has_seen_kernel;
    bool is_built;
    struct setting built;
    struct reference reference;
    double baseline_seconds, baseline_build_seconds; /* on the wall */
};

struct measurement {
    double seconds, program_seconds;
    int64_t samples;
    const char *rejected;
    bool out_of_time; /* cut short by the deadline, which says nothing about the setting */
};

/*
 * All these fail only for what ends the search: an interruption, a fault of ours or a baseline that
 * does not work. What is wrong with another setting goes into its measurement.
 */
bool runner_open(struct runner *runner, struct error *error);
bool runner_build(struct runner *runner, const struct setting *setting,
                  struct measurement *measurement, struct error *error);
/* Runs the baseline untimed, to warm the caches and to learn its output. Needed before the next. */
bool runner_warm_up(struct runner *runner, struct error *error);
bool runner_measure(struct runner *runner, const struct setting *setting,
                    struct measurement *measurement, struct error *error);
/* Fills `counts`, unless the measurement says why not. */
bool runner_count(struct runner *runner, const struct setting *setting, double limit_seconds,
                  struct kernel *counts, struct measurement *measurement, struct error *error);
void runner_close(struct runner *runner);
