#include "measure/opencl/device_runner.h"

#include "measure/harness.h"
#include "util/clock.h"
#include "util/embed.h"
#include "util/search.h"
#include "util/text.h"

#define MAX_WINDOWS 32
#define MAX_REPEATS 3
#define MAX_FAILURES 4 /* with no success before them */
#define MAX_LAUNCHES_A_WINDOW 2000
/* Where every trial must be compiled first, the search gives way to the clock. */
#define SEARCH_SECONDS 8

EMBED_TEXT(opencl_common_source, "microbench/opencl/common.cl");

bool device_runner_check(const struct device_runner *runner, cl_int status, const char *doing)
{
    return !status || FAIL(runner->error, "the driver gave error %d while %s", status, doing);
}

uint64_t device_runner_property(const struct device_runner *runner, cl_device_info key)
{
    return opencl_device_number(runner->cl, runner->device, key);
}

bool device_runner_open(struct device_runner *runner, size_t number, struct error *error)
{
    cl_device_id devices[OPENCL_MAX_DEVICES];
    cl_int status;
    *runner = (struct device_runner){opencl_load(), .error = error};
    if (!runner->cl || number >= opencl_devices(runner->cl, devices))
        return FAIL(error, "the device is gone");
    runner->device = devices[number];
    runner->is_cpu = device_runner_property(runner, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    runner->units = MAX(device_runner_property(runner, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    runner->largest_group = MAX(device_runner_property(runner, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1);
    runner->context = runner->cl->clCreateContext(NULL, 1, &runner->device, NULL, NULL, &status);
    if (!status)
        runner->queue = runner->cl->clCreateCommandQueue(runner->context, runner->device,
                                                         CL_QUEUE_PROFILING_ENABLE, &status);
    return device_runner_check(runner, status, "opening the device");
}

cl_mem device_runner_buffer(const struct device_runner *runner, size_t bytes, cl_mem_flags flags,
                            void *content)
{
    cl_int status;
    cl_mem buffer = runner->cl->clCreateBuffer(runner->context, flags, bytes, content, &status);
    return device_runner_check(runner, status,
                               text_format("allocating %s", text_bytes((double)bytes)))
               ? buffer
               : NULL;
}

static cl_program build(struct device_runner *runner, const char *source, const char *options)
{
    const char *parts[] = {opencl_common_source, source};
    cl_int status;
    VEC_EACH (built, runner->programs)
        if (text_equal(built->options, options))
            return built->program;
    cl_program program = runner->cl->clCreateProgramWithSource(runner->context, COUNT_OF(parts),
                                                               parts, NULL, &status);
    if (!status)
        status = runner->cl->clBuildProgram(program, 1, &runner->device,
                                            text_format("-w %s", options), NULL, NULL);
    if (!device_runner_check(runner, status, "compiling"))
        return NULL;
    VEC_PUSH(runner->programs, (struct device_runner_program){options, program});
    return program;
}

cl_kernel device_runner_kernel(struct device_runner *runner, const char *source,
                               const char *options, const char *name)
{
    cl_int status;
    cl_program program = build(runner, source, options);
    if (!program)
        return NULL;
    cl_kernel kernel = runner->cl->clCreateKernel(program, name, &status);
    return device_runner_check(runner, status, "making a kernel") ? kernel : NULL;
}

double device_runner_event_seconds(const struct device_runner *runner, cl_event event)
{
    bool done =
        device_runner_check(runner, runner->cl->clWaitForEvents(1, &event), "running a command");
    int64_t nanoseconds = done ? opencl_event_nanoseconds(runner->cl, event) : -1;
    runner->cl->clReleaseEvent(event);
    if (done && nanoseconds < 0)
        error_set(runner->error, STATUS_FAILED, "the driver gives no times for its commands");
    return nanoseconds < 0 ? NAN : (double)nanoseconds / GIGA;
}

double device_runner_launch_seconds(const struct device_runner *runner,
                                    struct device_runner_launch *launch)
{
    cl_event event;
    size_t items = launch->groups * launch->group_size;
    launch->count++;
    if (!device_runner_check(runner,
                             runner->cl->clEnqueueNDRangeKernel(runner->queue, launch->kernel, 1,
                                                                NULL, &items, &launch->group_size,
                                                                0, NULL, &event),
                             "launching a kernel"))
        return NAN;
    return device_runner_event_seconds(runner, event);
}

/* G per second over launches that together take a window's time or more. */
static double device_runner_window(const struct device_runner *runner,
                                   struct device_runner_launch *launch)
{
    double seconds = 0;
    int launches = 0;
    for (; seconds < WINDOW_SECONDS && launches < MAX_LAUNCHES_A_WINDOW; launches++)
        seconds += device_runner_launch_seconds(runner, launch);
    if (seconds == 0)
        error_set(runner->error, STATUS_FAILED, "the device's timer stands still");
    return seconds > 0 ? launches * launch->amount / seconds / GIGA : NAN;
}

struct rate device_runner_rate(const struct device_runner *runner,
                               struct device_runner_launch *launch, int windows)
{
    double rates[MAX_WINDOWS];
    size_t count = (size_t)MIN(windows, MAX_WINDOWS);
    for (size_t i = 0; i < count; i++)
        if (isnan(rates[i] = device_runner_window(runner, launch)))
            return rate_of_windows(rates, 0);
    return rate_of_windows(rates, count);
}

/* It grows from a tiny launch in bounded steps, so that none comes near a display's watchdog. */
bool device_runner_calibrate(const struct device_runner *runner,
                             struct device_runner_launch *launch, cl_uint argument, cl_uint *rounds,
                             cl_uint most)
{
    for (;;) {
        runner->cl->clSetKernelArg(launch->kernel, argument, sizeof *rounds, rounds);
        double seconds = device_runner_launch_seconds(runner, launch);
        if (isnan(seconds) || seconds >= WINDOW_SECONDS || *rounds >= most)
            return !isnan(seconds);
        *rounds = (cl_uint)fmin(ceil(*rounds * fmin(1.25 * WINDOW_SECONDS / seconds, 16)), most);
    }
}

bool device_runner_verify(const struct device_runner *runner,
                          const struct device_runner_launch *launch, cl_mem sums, uint32_t expected)
{
    size_t items = launch->groups * launch->group_size;
    uint32_t *parts = alloc_zeroed(items, sizeof *parts), sum = 0;
    cl_int status = runner->cl->clEnqueueReadBuffer(runner->queue, sums, CL_TRUE, 0,
                                                    items * sizeof *parts, parts, 0, NULL, NULL);
    for (size_t i = 0; i < items; i++)
        sum += parts[i];
    free(parts);
    return device_runner_check(runner, status, "reading results") &&
           (sum == expected || FAIL(runner->error, "the device computed a wrong result"));
}

static void set_values(const struct device_runner_axis *axes, size_t count, const int *setting,
                       int *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = axes[i].values[setting[i]];
}

bool device_runner_search(const struct device_runner_axis *axes, size_t count, int trials,
                          double (*rate)(void *context), void *context, int *values)
{
    int sizes[DEVICE_RUNNER_MAX_AXES], setting[DEVICE_RUNNER_MAX_AXES];
    double deadline = clock_seconds() + SEARCH_SECONDS;
    for (size_t i = 0; i < count; i++)
        sizes[i] = axes[i].count;
    struct search *search = search_start(sizes, count, 1);
    for (int trial = 0; trial < trials && clock_seconds() < deadline && search_ask(search, setting);
         trial++) {
        set_values(axes, count, setting, values);
        search_tell(search, setting, 1 / rate(context));
        if (trial + 1 == MAX_FAILURES && !search_best(search, setting))
            break;
    }
    for (int repeat = 0; repeat < MAX_REPEATS && search_ask_repeat(search, setting); repeat++) {
        set_values(axes, count, setting, values);
        search_tell(search, setting, 1 / rate(context));
    }
    bool found = search_best(search, setting);
    if (found)
        set_values(axes, count, setting, values);
    search_free(search);
    return found;
}
