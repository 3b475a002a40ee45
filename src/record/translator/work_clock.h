/*
 * A clock that runs by work done: each run of a block stands for the time that such a run has taken
 * on average. It goes on at one rate for a loop's rounds whether they hit the cache or miss it, and
 * whether they are traced or not. By the wall clock, the slow rounds would be sampled too often.
 */
#pragma once

#include "record/translator/space.h"

/* One thread's blocks in which time samples have fallen. All zeros is a new one. */
struct work_clock {
    VEC(struct timed_block) blocks;
    struct hashmap by_pc;
    double unpaced_seconds; /* of samples in blocks whose pace is not yet known */
};

/* In CPU seconds of code that only counts. */
struct work_done {
    double seconds;
    double unpaced_seconds; /* the part that is known from samples alone */
    /* What the blocks that ran, but were not in the last burst, have done since they were last
     * measured; and the part of that of blocks that never have been. */
    double unmeasured_seconds, unseen_seconds;
};

/* For a sample that stands for so many seconds, in a block that only counts. */
void work_clock_on_sample(struct work_clock *clock, const struct thread_area *area,
                          const struct block *block, double seconds);
/* Adds what the thread has done since the last reading. `burst` is the latest, and
 * `measured` says that it has measured this work. */
void work_clock_read(struct work_clock *clock, const struct codecache *cache,
                     const struct thread_area *area, unsigned burst, bool measured,
                     struct work_done *done);
/* Adds the rest, which is in blocks with too few samples to give a pace. */
void work_clock_take_unpaced(struct work_clock *clock, struct work_done *done);
void work_clock_free(struct work_clock *clock);
