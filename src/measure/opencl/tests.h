/* The tests of an OpenCL device. Each runs in a process of its own, and hands back plain data. */
#pragma once

#include "measure/opencl/device_runner.h"
#include "measure/topology.h"

#define MAX_FINDINGS 8
#define MAX_SWEEP_POINTS 32

/* Its strings are constants, which the parent shares. */
struct findings {
    size_t compute_count, memory_count, sweep_count;
    struct compute_ceiling compute[MAX_FINDINGS], ideal;
    struct memory_ceiling memory[MAX_FINDINGS], registers;
    int64_t usable_bytes[CACHE_LEVELS];
    struct sweep_point sweep[MAX_SWEEP_POINTS];
    double fma_latency_seconds, launch_seconds; /* 0 unless measured */
    char tuning[96];                            /* what the search chose */
};

struct test_request {
    int precision;
    const struct topology *host;
};

typedef bool device_test(struct device_runner *runner, const struct test_request *request,
                         struct findings *findings);

/* A precision that the device lacks gives no finding, and is no failure. */
device_test test_compute, test_global_memory, test_caches, test_local_memory, test_host_link,
    test_launch;

/* The largest power of two that one of `count` buffers may have, up to `wanted`. */
size_t test_buffer_bytes(const struct device_runner *runner, const struct test_request *request,
                         size_t wanted, int count);
