/* The work that a back end found, place by place. Every back end fills these same records. */
#pragma once

#include "model/profile.h"
#include "recording/modules.h"

#define TRAFFIC_REPLICATES 4

/* One kind of work at one place: in practice, one instruction. */
struct site {
    struct place place;
    const char *isa;
    uint32_t region;   /* a path of recording/regions.h */
    uint32_t function; /* of recording/code.h, once symbolised */
    int8_t precision, op;
    int8_t level; /* that `read` and `written` are the traffic of */
    uint8_t access_bytes;
    bool unsized; /* there were accesses, but their width is not known */
    bool reads_clock, calls_system;
    bool spins; /* it is a hint that the thread is waiting */
    int64_t instructions, flops, read, written;
    int64_t uncounted_nanoseconds; /* CPU time in a loop with arithmetic that no counter sees */
    int64_t untimed_instructions;  /* those that ran in the bursts of a run that was also timed */
    int64_t added_instructions;    /* that counting them took, in such a run */
    /* For traffic that is estimated from bursts. All of these add up over a kernel's sites. */
    int64_t deviations[TRAFFIC_REPLICATES]; /* independent draws of the error that the choice of
                                               bursts brings */
    int64_t doubtful_bytes;                 /* that turn on what the caches held between bursts */
    int64_t untraced_bytes;                 /* the L1 bytes of an instruction that no burst saw */
    int64_t aged_bytes; /* read from L3, of lines that their burst had not yet touched. It is not
                           saved. */
};

struct tally {
    VEC(struct site) sites;
    struct hashmap index;
};

/* Adds the amounts of `site` to those of its place and kind. They may be negative. */
void tally_add(struct tally *tally, const struct site *site);
void tally_free(struct tally *tally);
bool site_subtracts(const struct site *site);
/*
 * Only figures that `work` already has are added to, but for integer operations. A negative amount
 * takes a figure down to 0 at most: sampling can put more of a correction in a kernel than is due.
 */
void site_add_to_work(const struct site *site, struct work *work);
