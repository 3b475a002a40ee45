/* The kernels of memory.cl: setting one up, and checking what it did. */
#pragma once

#include "measure/opencl/tests.h"

#define WALK_LOCAL_BYTES 16384

enum { WALK_WIDTH, WALK_GROUP, WALK_GROUPS_A_UNIT, WALK_AXES };

struct walk {
    struct device_runner *runner;
    cl_mem sums, a, b; /* `a` holds hashed words */
    size_t bytes;      /* of each of the two */
    int values[WALK_AXES];
    struct device_runner_launch launch;
    uint32_t prefix_sums[64]; /* of the first 2^i bytes of `a` */
};

/* `bytes` is a power of two. Without `second`, there is no `b`. */
bool walk_open(struct walk *walk, struct device_runner *runner, size_t bytes, bool second);
/* Leaves the fastest settings in `walk->values`. */
bool walk_search(struct walk *walk, double (*rate)(void *walk), int trials);

/* Sets `walk->launch` to one pass of a kernel over `streams` streams of `stream_bytes`. */
bool walk_once(struct walk *walk, const char *kernel, size_t stream_bytes, int streams);
/* The same for a window's worth of passes of a load, whose result is then checked. */
bool walk_repeatedly(struct walk *walk, const char *kernel, size_t bytes);

/* The sum of the words in the first `bytes` of `a`. */
uint32_t walk_sum(const struct walk *walk, size_t bytes);
/* Fails unless the words in the first `bytes` of a buffer add up to `expected`. */
bool walk_verify(struct walk *walk, cl_mem buffer, size_t bytes, uint32_t expected);
/* `written` is the share of the bytes that are. */
bool walk_record(struct walk *walk, int level, const char *pattern, size_t working_set,
                 double written, struct findings *findings);
