/* One OpenCL device, set up to build kernels and time them. It lives and dies with a child process.
 */
#pragma once

#include "model/machine.h"
#include "util/error.h"
#include "util/opencl.h"

struct device_runner_program {
    const char *options;
    cl_program program;
};

struct device_runner {
    const cl_icd_dispatch *cl;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool is_cpu;
    size_t units, largest_group;
    VEC(struct device_runner_program) programs;
    struct error *error; /* where every function below leaves its cause */
};

struct device_runner_launch {
    cl_kernel kernel;
    size_t groups, group_size;
    double amount; /* the FLOPs or bytes of one launch */
    int64_t count; /* how often it has run */
};

bool device_runner_open(struct device_runner *runner, size_t number, struct error *error);
uint64_t device_runner_property(const struct device_runner *runner, cl_device_info key);
bool device_runner_check(const struct device_runner *runner, cl_int status, const char *doing);
/* NULL on failure. */
cl_mem device_runner_buffer(const struct device_runner *runner, size_t bytes, cl_mem_flags flags,
                            void *content);
/* From common.cl and `source`, which is the same for all of a runner's kernels. NULL on failure. */
cl_kernel device_runner_kernel(struct device_runner *runner, const char *source,
                               const char *options, const char *name);

/* These give NAN on failure. */
double device_runner_event_seconds(const struct device_runner *runner, cl_event event);
double device_runner_launch_seconds(const struct device_runner *runner,
                                    struct device_runner_launch *launch);
/* The best of several windows, with their median and spread. */
struct rate device_runner_rate(const struct device_runner *runner,
                               struct device_runner_launch *launch, int windows);
/* Raises `*rounds`, the kernel's argument number `argument`, until one launch fills a window. */
bool device_runner_calibrate(const struct device_runner *runner,
                             struct device_runner_launch *launch, cl_uint argument, cl_uint *rounds,
                             cl_uint most);
/* Fails unless the work-items' checksums in `sums` add up to `expected`. */
bool device_runner_verify(const struct device_runner *runner,
                          const struct device_runner_launch *launch, cl_mem sums,
                          uint32_t expected);

struct device_runner_axis {
    const int *values; /* the likeliest first */
    int count;
};

#define DEVICE_RUNNER_MAX_AXES 5
#define DEVICE_RUNNER_AXIS(array) ((struct device_runner_axis){array, (int)COUNT_OF(array)})

/* Sets `values` for each call of `rate`, which gives NAN for what fails, and leaves the fastest. */
bool device_runner_search(const struct device_runner_axis *axes, size_t count, int trials,
                          double (*rate)(void *context), void *context, int *values);
