/* What `measure` finds of one core besides its roofs. The model of a core is built from these. */
#pragma once

#include "model/terms.h"

/* Instructions that cost about the same on any core. From KIND_FP_ADD on, each has a width. */
enum instruction_kind {
    KIND_ALU,
    KIND_INCREMENT, /* of a small constant, which some cores add while they rename */
    KIND_MOVE,
    KIND_SHIFT,
    KIND_SELECT, /* it reads the flags, as a conditional move does */
    KIND_MULTIPLY,
    KIND_DIVIDE32,
    KIND_DIVIDE64,
    KIND_BIT_COUNT,
    KIND_BRANCH, /* that is not taken */
    KIND_JUMP,
    KIND_LOAD,
    KIND_STORE,        /* its latency is that of a store and a load of the same place */
    KIND_BLOCKED_LOAD, /* which is wider than the store before it, and cannot be forwarded */
    KIND_ATOMIC,
    KIND_MICROCODED,
    KIND_FP_ADD,
    KIND_FP_MULTIPLY,
    KIND_FMA,
    KIND_FP_COMPARE,
    KIND_FP_DIVIDE32,
    KIND_FP_DIVIDE64,
    KIND_SQRT32,
    KIND_SQRT64,
    KIND_CONVERT,
    KIND_ROUND,
    KIND_VECTOR_MOVE,
    KIND_VECTOR_ALU,
    KIND_VECTOR_MULTIPLY,
    KIND_VECTOR_SHIFT,
    KIND_SHUFFLE, /* within 16 bytes */
    KIND_PERMUTE,
    KIND_BLEND,
    KIND_TRANSFER, /* between a vector and a general register, or the flags */
    KIND_VECTOR_LOAD,
    KIND_VECTOR_STORE,
    KIND_GATHER, /* of 8-byte elements */
    KIND_COUNT,
};
extern const char *const instruction_kind_names[];

struct instruction_timing {
    const char *kind;
    int64_t vector_bytes; /* absent for general registers */
    double latency_cycles, per_cycle;
};

/* Kinds that queue for the same pipes, and how many of them those take in a cycle. */
struct pipe_group {
    string_list kinds;
    int64_t vector_bytes;
    double per_cycle;
};

struct level_latency {
    int level;
    double seconds, cycles;
};

struct latency_point {
    int64_t working_set_bytes;
    double seconds; /* of a load at random, in huge pages where the system gives them */
    double small_page_seconds;
};

struct random_access {
    int level;
    int64_t in_flight;
    double gloads_per_s, small_page_gloads_per_s;
};

struct core {
    double clock_ghz;
    double nops_per_cycle; /* that the witness sees while no other thread shares the core */
    double shared_share;   /* of the time of measuring, in which one did */
    double issue_width;
    double window_instructions, scheduler_instructions;
    double misprediction_cycles, code_miss_cycles;
    int64_t tlb_pages;
    double page_walk_seconds;
    double
        aged_line_loss; /* the share of its lines that L3 loses to other programs in AGE_SECONDS */
    double memory_witness_seconds; /* its usual reading in the quietest stretch of measuring */
    VEC(struct instruction_timing) instructions;
    VEC(struct pipe_group) pipes;
    VEC(struct level_latency) latencies;
    VEC(struct latency_point) latency_sweep;
    VEC(struct random_access) random_access;
};

#define AGE_SECONDS 0.008

/* A core that another hardware thread shares issues half as many; this lies between. */
#define SHARED_BELOW 0.78

struct core core_blank(void);
/* Whether it has all that the model of a core needs. */
bool core_is_complete(const struct core *core);
/* Of the widest that was measured and is no wider. NULL if there is none. */
const struct instruction_timing *core_timing(const struct core *core, enum instruction_kind kind,
                                             int vector_bytes);
/* How many a cycle the pipes of both kinds take together. NAN if they share none, or nothing is
 * known. */
double core_shared_pipes(const struct core *core, enum instruction_kind a, enum instruction_kind b,
                         int vector_bytes);
/* NAN for a level that was not measured. */
double core_latency_seconds(const struct core *core, int level);
void core_unshare(struct core *core);
void core_free(struct core *core);
