/* What the translated run may spend on tracing addresses, and what it is expected to take in all.
 */
#pragma once

#include "recording/recording.h"

/* These are typical of numerical code. docs/figures.md has the measurements. */
#define COUNTING_SLOWDOWN 1.3
#define TRACING_SLOWDOWN 8.0
#define FULL_MODEL_SLOWDOWN 30.0

/* The wall time of the bursts, as a share of the native run's. */
#define BUDGET_SHARE 0.3

/* What the native run tells the translated one. All zeros if there was none. */
struct first_run {
    double seconds;
    double sampled_seconds;     /* CPU time in the program's own code, for one rank */
    double translating_seconds; /* as a rough guess */
    bool launched_opencl;
};

struct first_run first_run_of(const struct recording *recording);
double budget_seconds(const struct first_run *first);
/* OpenCL kernels need every access, and a short run can afford them. */
bool budget_traces_whole(const struct first_run *first);

enum tracing_share { TRACING_NONE, TRACING_WITHIN_BUDGET, TRACING_FULL };
double budget_expected_seconds(const struct first_run *first, enum tracing_share tracing);
