/* Time samples by ptrace: a running thread is interrupted, and credited with the CPU time it has
 * used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sampling {
    bool pending; /* any stop of the thread answers it, and must clear this */
    uint32_t cpu;
    double credited_seconds;
};

/* Interrupting a sleeping thread would make some of its system calls fail. */
void sampling_interrupt(struct sampling *sampling, pid_t tid);
/* For a thread that has stopped: how many samples its place stands for. */
int sampling_due(struct sampling *sampling, pid_t tid);
/* The time of the tick after one at `tick`. */
double sampling_next_tick(double tick);
