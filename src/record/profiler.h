/* Profiles a program: runs it as often as it takes, and fills a profile. */
#pragma once

#include "record/budget.h"
#include "record/choice.h"

#define ALL_RUNS (-1)

struct profiler {
    struct counting_request request;
    struct choice choice;
    struct first_run first; /* for a rank whose native run was made by another process */
    pid_t still_running;    /* the program, if it has outlived its window */
};

/* Finds the program and chooses a back end: all that can fail before anything runs. */
bool profiler_open(struct profiler *profiler, const struct profiler_options *options,
                   struct error *error);
int profiler_runs_planned(const struct profiler *profiler);

/*
 * Makes all the runs, or for a rank just the one numbered `only`, and notes in `profile` how. False
 * if nothing was gathered. A profile marked partial leaves its cause and exit status in `error`.
 */
bool profiler_gather(struct profiler *profiler, int only, struct recording *recording,
                     struct profile *profile, struct error *error);

/* Waits for a program that has outlived its window, or ends it. Fails with its status. */
bool profiler_see_program_out(struct profiler *profiler, struct error *error);
void profiler_close(struct profiler *profiler);

/* Runs the --prepare command, if there is one. */
bool profiler_prepare(const struct profiler_options *options, struct error *error);
