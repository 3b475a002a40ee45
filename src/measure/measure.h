/* Measures this machine's ceilings. */
#pragma once

#include "measure/plan.h"

struct measure_options {
    int_list threads;       /* empty for the default teams */
    const char *widest_isa; /* NULL for all that the CPU has */
    double sustain_seconds; /* 0 for no test of throttling */
};

/* What is known of this machine without measuring it. */
struct machine measure_describe_host(const struct topology *topology);
void measure_warn_of_quota(const struct topology *topology, struct machine *machine);
/* The machine is to be freed even on failure. */
bool measure_machine(const struct topology *topology, const struct measure_options *options,
                     struct machine *machine, struct error *error);
