/* What the witness saw of the machine at the moments of a kernel's samples. */
#pragma once

#include "recording/recording.h"

struct machine_state {
    double samples, clock_ghz, shared; /* the last two are sums over those */
    double memory_samples, memory_seconds;
};

/* The readings of one timed run. */
struct state_log {
    VEC(struct machine_state) slots;
    struct hashmap by_cpu_and_time;
    struct machine_state whole;
};

void state_log_open(struct state_log *log, const struct recording *recording,
                    const struct timing *timing);
void state_log_add_sample(const struct state_log *log, const struct sample *sample,
                          struct machine_state *state);
void state_log_close(struct state_log *log);
void machine_state_apply(const struct machine_state *state, struct kernel *kernel);
void machine_state_add(struct machine_state *sum, const struct machine_state *part, double weight);
