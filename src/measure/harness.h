/* Times one loop on a team of cores, for one window. */
#pragma once

#include "measure/thread_pool.h"
#include "microbench.h"

#define WINDOW_SECONDS 0.02
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* One buffer for each NUMA node, first touched by that node's own cores. */
struct node_buffer {
    int node;
    char *start;
    size_t bytes;
};

struct harness {
    const struct topology *topology;
    struct thread_pool *pool;
    VEC(struct node_buffer) node_buffers;
};

/* One of the two loops is set. */
struct trial {
    const struct compute_loop *compute;
    const struct memory_loop *memory;
    size_t thread_bytes; /* each thread's working set, over all streams */
    bool in_core;        /* nothing outside the core sets its pace */
    bool fits_cache;     /* then it is walked several times before timing starts */
    double seconds;
    size_t turn; /* picks the core, for a team of one */
};

struct window {
    double rate;           /* G per second over all threads: iterations, or bytes of one stream */
    double clock_ghz;      /* under the load, averaged over the threads */
    double nops_per_cycle; /* that the witness saw beside it: the least over the threads */
    double shared_share;   /* of its slices, that were left out for a shared core */
    bool disturbed;        /* some thread was off its CPU for a while */
};

/* To be closed even on failure. */
bool harness_open(struct harness *harness, const struct topology *topology, const struct plan *plan,
                  struct error *error);
bool harness_time(struct harness *harness, const struct team *team, const struct trial *trial,
                  struct window *window, struct error *error);
/* The start of the buffer that a team's first thread uses, or NULL. */
char *harness_buffer(const struct harness *harness, const struct team *team);
void harness_close(struct harness *harness);

/* The bytes of each stream when `pattern` is given a working set of `thread_bytes`. */
size_t harness_stream_bytes(const struct pattern *pattern, size_t thread_bytes);
