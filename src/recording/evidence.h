/* What the translated run showed besides its counts, by which it is compared with the native one.
 */
#pragma once

#include "recording/modules.h"

/* The translated run's time samples at one place. */
struct counted_samples {
    struct place place;
    uint32_t function; /* of recording/code.h, once symbolised */
    bool own;          /* they fell in the program's instruction, not in those added around it */
    int64_t nanoseconds;
    int64_t first_microseconds, last_microseconds; /* since the run began */
};

/* A register or a word of the stack that counts the rounds of a loop around one place. */
struct loop_counter {
    struct place place;
    uint32_t function;
    int64_t timed_rounds, counted_rounds; /* equal unless they differ beyond chance */
};

struct evidence {
    const char *sampler; /* NULL if no translated run was sampled */
    double unseen_seconds;
    int64_t instructions_translated; /* each counts once, however often it ran */
    /* Until this second of each run, the translated one was given the other's clock. 0 or NAN if
     * it never went beyond those readings. */
    double timed_replay_end, counted_replay_end;
    VEC(struct counted_samples) samples;
    VEC(struct loop_counter) counters;
};
