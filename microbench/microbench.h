/* The timed loops, and the one registry of them. Each loop declares the work that it does. */
#pragma once

#include "model/terms.h"

/* Every stream's length is a multiple of this, and starts on a cache line. */
#define STREAM_GRANULE_BYTES 512
#define CLOCK_CHAIN_CYCLES 96

enum compute_role {
    ROLE_CEILING, /* one operation, as real code could issue it */
    ROLE_IDEAL,   /* several at once, to keep every floating-point pipe busy */
};

struct compute_loop {
    const char *name;
    void (*run)(uint64_t iterations);
    unsigned needs; /* CPU features, as the architecture names them */
    enum compute_role role;
    const char *isa;
    enum precision precision;
    enum operation op;
    int flops;          /* per iteration */
    int register_bytes; /* read from and written to the register file, per iteration */
    bool only_pairs;    /* it stands in for a dot product, on a CPU that has none */
};

/* How a pattern uses its streams. */
struct pattern {
    const char *name;
    int loaded;  /* only read */
    int stored;  /* only written */
    int updated; /* read, then written in place */
    bool non_temporal;
};

/* Stream k starts at `start + k * stride`. All are walked together, `repeats` times over. */
typedef void memory_function(char *start, size_t stream_bytes, size_t stride, uint64_t repeats);

struct memory_loop {
    const char *name;
    memory_function *run;
    unsigned needs;
    const struct pattern *pattern;
    int access_bytes;
};

/* Both lists end with a loop that has no name. */
struct loop_set {
    const struct compute_loop *compute;
    const struct memory_loop *memory;
};

struct microbenchmarks {
    VEC(const struct compute_loop *) compute;
    VEC(const struct memory_loop *) memory;
};

/*
 * The loops that this CPU can run. `widest_isa`, unless NULL, leaves out all that is wider;
 * "generic" selects the portable loops. False if it names no ISA of this architecture.
 */
bool microbench_select(const char *widest_isa, struct microbenchmarks *loops);
void microbench_free(struct microbenchmarks *loops);
/* The values that microbench_select takes, NULL-terminated. */
const char *const *microbench_isa_names(void);

/*
 * Integer dependency chains of at least CLOCK_CHAIN_CYCLES cycles an iteration, NULL-terminated.
 * Anything that disturbs one makes it slower, so the fastest gives the clock.
 */
typedef void clock_chain(uint64_t iterations);
extern clock_chain *const microbench_clock_chains[];

extern const struct pattern pattern_load, pattern_load2, pattern_load4, pattern_store, pattern_copy,
    pattern_triad, pattern_update, pattern_axpy, pattern_store_nt, pattern_copy_nt,
    pattern_triad_nt;

/* Bytes moved for each byte of one stream. */
struct traffic {
    int read, written;
};

int pattern_streams(const struct pattern *pattern);
/* At L1 this is what the instructions ask for; below it, a plain store first fetches its line. */
struct traffic pattern_traffic(const struct pattern *pattern, int level);
