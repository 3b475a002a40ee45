/*
 * What programs take their random seeds from, as the first run saw it: the clock, getrandom and
 * process ids. It is kept for each thread, and in memory only.
 */
#pragma once

#include "record/shield/call.h"
#include "record/shield/vdso.h"
#include "util/hashmap.h"

#include <time.h>

/* Asking us for the time takes some microseconds, so a thread that does it often is left to the
 * vDSO. */
struct allowance {
    double used, at;
};

/* A seed is small: Python's Mersenne Twister takes 2,496 bytes. Larger requests are left alone. */
#define MAX_RANDOM_BYTES 4096

struct thread_seeds {
    VEC(struct clock_reading) readings[CLOCK_FAMILIES];
    VEC(uint8_t) random;
    VEC(pid_t) children; /* threads and processes, in order. Thread 0 has the first process. */
    struct allowance allowance[CLOCK_FAMILIES];
    /* How much of each has been replayed. */
    size_t readings_used[CLOCK_FAMILIES], random_used, children_used;
};

struct clock_reading {
    int64_t nanoseconds;
    uint64_t clock;
};

struct seeds {
    struct vdso vdso;
    VEC(struct thread_seeds) threads;
    struct hashmap by_tid;
    size_t bytes;

    int64_t started; /* on CLOCK_MONOTONIC */
};

void seeds_open(struct seeds *seeds);
void seeds_close(struct seeds *seeds);
/* Adds the thread if it is new, which moves the others. */
struct thread_seeds *seeds_of(struct seeds *seeds, pid_t tid);

/* These stand in for a call of the first run. */
enum call_verdict seeds_record_clock(struct seeds *seeds, struct call *call);
enum call_verdict seeds_record_random(struct seeds *seeds, struct call *call);

int64_t clock_nanoseconds(uint64_t clock);
