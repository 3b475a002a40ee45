/* The memory that roofline shares with the agent in every process of the program. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Holds a path to the channel. */
#define CHANNEL_VARIABLE "ROOFLINE_CHANNEL"
#define MAX_EVENTS 32
#define EVENT_NAME_BYTES 192
#define CHANNEL_SLOTS 32768U

/*
 * PAPI takes only the masks that libpfm has names for. The agent therefore changes the value of the
 * extra register, `config1`, on its way from PAPI to the kernel.
 */
struct extra_replacement {
    int64_t from, to;
};

struct event_set_spec {
    char
        relative[EVENT_NAME_BYTES]; /* the PMU to pose as if libpfm does not know this one, or "" */
    bool multiplexed;
    double pace_factor; /* on the usual number of samples a second, or 0 to leave it */
    int count;
    char events[MAX_EVENTS][EVENT_NAME_BYTES];
    struct extra_replacement replacements[MAX_EVENTS]; /* in any order; zeros where unused */
};

/* Other values of `event` are positions in the set. */
enum {
    REPORT_THREAD_STARTED = -1,
    REPORT_EXEC = -2,
    REPORT_SHARED_TRIGGERS = -3,
};

struct report {
    _Atomic uint64_t ticket; /* its position plus one, set once the rest is there */
    uint64_t time;           /* CLOCK_MONOTONIC, in nanoseconds */
    uint64_t address;        /* 0 for what was left when the thread ended */
    int64_t count;           /* since this thread last reported this event */
    int32_t pid, tid, event;
    uint32_t own_region, leader_region; /* as the markers of roofline.h have them */
};

struct channel {
    struct event_set_spec spec;
    _Atomic uint64_t written, read;
    atomic_bool counts_lost; /* a flag and not a report, since the slots may all be full */
    struct report slots[CHANNEL_SLOTS];
};
