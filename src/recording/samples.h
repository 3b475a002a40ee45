/* The time samples of one run, in order. Memory is bounded: a long run keeps a random share. */
#pragma once

#include "recording/modules.h"

/* Prime, so that it keeps step with no timer tick. */
#define SAMPLE_HZ 997

struct sample {
    struct place place;
    uint32_t thread, process, cpu;
    uint32_t region; /* a path of recording/regions.h */
    float seconds;   /* since the run began */
};

struct samples {
    VEC(struct sample) kept;
    unsigned halvings;
    uint64_t offered, lost;
};

void samples_add(struct samples *samples, struct sample sample);
/* The CPU time that each kept sample stands for. */
double samples_period(const struct samples *samples);
void samples_free(struct samples *samples);

