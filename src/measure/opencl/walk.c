#include "measure/opencl/walk.h"

#include "util/embed.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

#define STEPS 4
#define HASH_FACTOR 0x9e3779b1U
#define HASH_SHIFT 15
#define MAX_ITEMS ((size_t)1 << 22)
#define BLOCKS_ARGUMENT 4
#define WINDOWS 8

EMBED_TEXT(opencl_memory_source, "microbench/opencl/memory.cl");

static const int cpu_widths[] = {16, 8}, gpu_widths[] = {4, 2, 1, 8}, cpu_groups[] = {1, 16},
                 gpu_groups[] = {256, 128, 64}, cpu_counts[] = {8, 64},
                 gpu_counts[] = {64, 256, 16};

static size_t power_of_two_within(double most)
{
    return (size_t)1 << (int)log2(fmax(most, 1));
}

size_t test_buffer_bytes(const struct device_runner *runner, const struct test_request *request,
                         size_t wanted, int count)
{
    double memory = (double)device_runner_property(runner, CL_DEVICE_GLOBAL_MEM_SIZE);
    if (runner->is_cpu || device_runner_property(runner, CL_DEVICE_HOST_UNIFIED_MEMORY))
        memory = fmin(memory, request->host->limits.memory_bytes);
    return power_of_two_within(
        fmin(fmin((double)wanted, memory / 2 / count),
             (double)device_runner_property(runner, CL_DEVICE_MAX_MEM_ALLOC_SIZE)));
}

static size_t vector_bytes(const struct walk *walk)
{
    return (size_t)walk->values[WALK_WIDTH] * sizeof(uint32_t);
}

static size_t group_size(const struct walk *walk)
{
    return power_of_two_within(
        (double)MIN((size_t)walk->values[WALK_GROUP], walk->runner->largest_group));
}

static size_t block_bytes(const struct walk *walk)
{
    return STEPS * group_size(walk) * vector_bytes(walk);
}

static bool set_up(struct walk *walk, const char *name, size_t stream_bytes, size_t most_groups)
{
    struct device_runner *runner = walk->runner;
    cl_uint mask = (cl_uint)(stream_bytes / vector_bytes(walk) - 1);
    if (stream_bytes < block_bytes(walk))
        return FAIL(runner->error, "%s is too little for a work-group",
                    text_bytes((double)stream_bytes));
    cl_kernel kernel = device_runner_kernel(
        runner, opencl_memory_source,
        text_format(
            "-DWIDTH=%d -DGROUP=%zu -DSTEPS=%d -DLOCAL_BYTES=%d -DHASH_FACTOR=%#xU -DHASH_SHIFT=%d",
            walk->values[WALK_WIDTH], group_size(walk), STEPS, WALK_LOCAL_BYTES, HASH_FACTOR,
            HASH_SHIFT),
        name);
    if (!kernel)
        return false;
    size_t groups =
        MIN(runner->units * (size_t)walk->values[WALK_GROUPS_A_UNIT], MAX_ITEMS / group_size(walk));
    walk->launch =
        (struct device_runner_launch){kernel, MIN(groups, most_groups), group_size(walk)};
    runner->cl->clSetKernelArg(kernel, 0, sizeof(cl_mem), &walk->sums);
    runner->cl->clSetKernelArg(kernel, 1, sizeof(cl_mem), &walk->a);
    runner->cl->clSetKernelArg(kernel, 2, sizeof(cl_mem), walk->b ? &walk->b : &walk->a);
    runner->cl->clSetKernelArg(kernel, 3, sizeof mask, &mask);
    return true;
}

bool walk_once(struct walk *walk, const char *kernel, size_t stream_bytes, int streams)
{
    size_t all_blocks = stream_bytes / block_bytes(walk);
    if (!set_up(walk, kernel, stream_bytes, all_blocks))
        return false;
    walk->launch.groups = power_of_two_within((double)walk->launch.groups);
    walk->launch.amount = (double)stream_bytes * streams;
    cl_uint blocks = (cl_uint)(all_blocks / walk->launch.groups);
    walk->runner->cl->clSetKernelArg(walk->launch.kernel, BLOCKS_ARGUMENT, sizeof blocks, &blocks);
    return !isnan(device_runner_launch_seconds(walk->runner, &walk->launch));
}

static uint32_t sum_of_words(size_t first_byte, size_t end_byte)
{
    uint32_t sum = 0;
    for (uint32_t word = (uint32_t)(first_byte / 4); word < end_byte / 4; word++) {
        uint32_t product = word * HASH_FACTOR;
        sum += product ^ product >> HASH_SHIFT;
    }
    return sum;
}

uint32_t walk_sum(const struct walk *walk, size_t bytes)
{
    int whole = bytes ? 63 - __builtin_clzll(bytes) : 0;
    return walk->prefix_sums[whole] + sum_of_words((size_t)1 << whole, bytes);
}

bool walk_repeatedly(struct walk *walk, const char *kernel, size_t bytes)
{
    cl_uint blocks = 1;
    if (!set_up(walk, kernel, bytes, SIZE_MAX) ||
        !device_runner_calibrate(walk->runner, &walk->launch, BLOCKS_ARGUMENT, &blocks, 1U << 24))
        return false;
    size_t walked = walk->launch.groups * blocks * block_bytes(walk);
    walk->launch.amount = (double)walked;
    return device_runner_verify(walk->runner, &walk->launch, walk->sums,
                                (uint32_t)(walked / bytes) * walk_sum(walk, bytes) +
                                    walk_sum(walk, walked % bytes));
}

bool walk_verify(struct walk *walk, cl_mem buffer, size_t bytes, uint32_t expected)
{
    struct walk reader = *walk;
    reader.a = buffer;
    return walk_once(&reader, "load", bytes, 1) &&
           device_runner_verify(walk->runner, &reader.launch, walk->sums, expected);
}

static void axes_of(const struct device_runner *runner, struct device_runner_axis *axes)
{
    axes[WALK_WIDTH] =
        runner->is_cpu ? DEVICE_RUNNER_AXIS(cpu_widths) : DEVICE_RUNNER_AXIS(gpu_widths);
    axes[WALK_GROUP] =
        runner->is_cpu ? DEVICE_RUNNER_AXIS(cpu_groups) : DEVICE_RUNNER_AXIS(gpu_groups);
    axes[WALK_GROUPS_A_UNIT] =
        runner->is_cpu ? DEVICE_RUNNER_AXIS(cpu_counts) : DEVICE_RUNNER_AXIS(gpu_counts);
}

bool walk_open(struct walk *walk, struct device_runner *runner, size_t bytes, bool second)
{
    struct device_runner_axis axes[WALK_AXES];
    *walk = (struct walk){runner, .bytes = bytes};
    axes_of(runner, axes);
    for (int axis = 0; axis < WALK_AXES; axis++)
        walk->values[axis] = axes[axis].values[0];
    for (int power = 2; (size_t)1 << power <= bytes; power++)
        walk->prefix_sums[power] = walk->prefix_sums[power - 1] +
                                   sum_of_words((size_t)1 << (power - 1), (size_t)1 << power);
    return (walk->sums = device_runner_buffer(runner, MAX_ITEMS * sizeof(uint32_t),
                                              CL_MEM_WRITE_ONLY, NULL)) &&
           (walk->a = device_runner_buffer(runner, bytes, CL_MEM_READ_WRITE, NULL)) &&
           (!second || (walk->b = device_runner_buffer(runner, bytes, CL_MEM_READ_WRITE, NULL))) &&
           walk_once(walk, "store", bytes, 1);
}

bool walk_search(struct walk *walk, double (*rate)(void *walk), int trials)
{
    struct device_runner_axis axes[WALK_AXES];
    axes_of(walk->runner, axes);
    return device_runner_search(axes, WALK_AXES, trials, rate, walk, walk->values);
}

bool walk_record(struct walk *walk, int level, const char *pattern, size_t working_set,
                 double written, struct findings *findings)
{
    struct rate rate = device_runner_rate(walk->runner, &walk->launch, WINDOWS);
    if (isnan(rate.best))
        return false;
    findings->memory[findings->memory_count++] =
        (struct memory_ceiling){level,
                                pattern,
                                {ABSENT},
                                rate,
                                rate.best * (1 - written),
                                rate.best * written,
                                rate.best,
                                (int64_t)vector_bytes(walk),
                                (int64_t)working_set};
    snprintf(findings->tuning, sizeof findings->tuning, "groups of %zu", walk->launch.group_size);
    return true;
}
