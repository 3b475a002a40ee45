/* The traffic that one instruction causes within one region, and its estimate for the whole run. */
#pragma once

#include "recording/tally.h"

/* What is known of a stretch of tracing. Traffic is in lines. */
#define TRAFFIC_FIELDS(type)                                                                     \
    type read[LEVEL_COUNT], written[LEVEL_COUNT];                                                \
    type streamed_bytes; /* stored past the caches */                                            \
    /* How much it ran, in runs or for a string in bytes: in all, and while L1 saw it too. */    \
    type measured, measured_in_l1;                                                               \
    /* Reads of the last level: of sets that this burst had filled; and of others, those of its  \
     * own lines, and those that missed. */                                                      \
    type sure_reads, repeated_reads, unsure_misses;                                              \
    /* Lines that it found as an earlier burst had left them, and unsure misses that found room. \
     */                                                                                          \
    type stale_reads, stale_writes, first_reads

struct traffic_account {
    struct place place;
    uint32_t region;
    TRAFFIC_FIELDS(int64_t);    /* since the last burst was weighed */
    int64_t whole, whole_bytes; /* how much it ran in all, if there are bursts */
    struct weighed_sums *sums;  /* NULL until a burst is */
};

struct account_scales {
    double line_bytes;
    double outer;    /* the sets of the outer levels over those that are simulated */
    int first_outer; /* the level below L2 */
    bool had_gap;
};

/* Adds what has not yet been weighed. */
void account_add_burst(struct traffic_account *sum, const struct traffic_account *part);
/* The burst stands for `weight` times the work that it measured. Bursts are numbered in order.
 * `fitted` says that its data stayed in the last level. */
void account_weigh_burst(struct traffic_account *account, unsigned burst, double weight,
                         bool fitted);
/* `warm` has the bursts after their warming, and `all` has them whole. The inner levels forget so
 * soon that only DRAM needs the first. All traffic must have been weighed. */
void account_add_to_tally(const struct traffic_account *warm, const struct traffic_account *all,
                          const struct account_scales *scales, struct tally *tally);
