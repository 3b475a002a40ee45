/* Starting the profiled program, and what became of it. */
#pragma once

#include "recording/run.h"
#include "util/error.h"

#include <sys/resource.h>
#include <sys/types.h>

/* How often, at least, those who follow a program call launch_tick while it is sampled. */
#define LAUNCH_TICK_SECONDS 0.05

struct launch {
    char *const *argv;
    int input, output, errors; /* descriptors to give it, or -1 for our own */
    /* Runs in the child just before exec. False leaves the cause in errno. */
    bool (*in_child)(void *context);
    void *context;
    const char *variables[8];     /* NAME=VALUE, added to its environment */
    
    double start_after, duration; /* the window of the run that is profiled; 0 for no limit */
    /* Called now and then with the seconds since it started. May be NULL. */
    void (*on_tick)(void *context, double seconds);
    void *tick_context;
};

void launch_set_variable(struct launch *launch, const char *name, const char *value);
/* A path by which the program can open one of our descriptors. */
const char *launch_path_to(int fd);

enum window_phase { WINDOW_BEFORE, WINDOW_INSIDE, WINDOW_AFTER };

struct child {
    const struct launch *launch;
    pid_t pid;
    int gate, report;
    double start, window_start, end; /* the last two are 0 until they come */
    struct timespec started;
    int64_t written_before;
    bool reaped;
};

/* Finds the program as execvp would, and fails with the shell's 126 or 127. */
bool launch_find_program(const char *name, const char **path, struct error *error);

/* The child waits before its exec until launch_release, so that it can be attached to. */
bool launch_fork(const struct launch *launch, struct child *child, struct error *error);
void launch_release(struct child *child);
/* Kills a child that was not released. */
void launch_abandon(struct child *child);
/* Says where the run stands, and lets the launch's owner do its periodic work. */
enum window_phase launch_tick(struct child *child);
void launch_reaped(struct child *child, int wait_status, const struct rusage *usage,
                   struct outcome *outcome);
/* Once it has been reaped, or its window is over. False if it never became the program, or never
 * got to its window. */
bool launch_conclude(struct child *child, struct outcome *outcome, struct error *error);

/* Runs it to its end, with nobody watching. */
bool launch_run(const struct launch *launch, struct outcome *outcome, struct error *error);
void launch_wait(struct child *child, struct outcome *outcome);

/* The status that a shell would report. */
int outcome_status(const struct outcome *outcome);
/* "exited with status 3", "was killed by signal 11 (Segmentation fault)". */
const char *outcome_describe(const struct outcome *outcome);
