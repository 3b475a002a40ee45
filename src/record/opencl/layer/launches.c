/* Kernel launches. In a traced run each goes alone, so that the translator can tell its bytes. */
#include "record/opencl/layer/layer.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct launch {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_uint dimensions;
    const size_t *offsets, *items, *group;
    cl_uint wait_count;
    const cl_event *waits;
};

static cl_int pass_on(const struct launch *launch, cl_event *event)
{
    return next->clEnqueueNDRangeKernel(launch->queue, launch->kernel, launch->dimensions,
                                        launch->offsets, launch->items, launch->group,
                                        launch->wait_count, launch->waits, event);
}

/* The kernel's object remembers its last record, with the device that it was for. */
static struct device_record *record_of(struct object *kernel, const struct object *queue)
{
    size_t length = 0;
    cl_device_id device = queue->devices[0];
    if (kernel->last_user && kernel->devices[0] == device)
        return kernel->last_user;
    next->clGetKernelInfo((cl_kernel)kernel->handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &length);
    char *name = calloc(length + 1, 1);
    kernel->devices[0] = device;
    kernel->last_user = name && !next->clGetKernelInfo((cl_kernel)kernel->handle,
                                                       CL_KERNEL_FUNCTION_NAME, length, name, NULL)
                            ? layer_record(name, device, cpu_fallback_for(device))
                            : NULL;
    free(name);
    return kernel->last_user;
}

/* A CPU device maps a buffer by handing out its very storage. */
static uint64_t storage_of(cl_command_queue queue, const struct object *buffer)
{
    cl_mem memory = (cl_mem)buffer->handle;
    void *storage = next->clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, buffer->bytes,
                                             0, NULL, NULL, NULL);
    if (storage)
        next->clEnqueueUnmapMemObject(queue, memory, storage, 0, NULL, NULL);
    return (uintptr_t)storage;
}

static bool find_ranges(cl_command_queue queue, const struct object *kernel,
                        struct launch_ranges *ranges)
{
    ranges->count = 0;
    for (size_t i = 0; i < MAX_LAUNCH_RANGES; i++) {
        struct object *buffer = kernel->arguments[i];
        if (buffer && !buffer->is_image && !buffer->address)
            buffer->address = storage_of(queue, buffer);
        if (buffer && !buffer->address)
            return false;
        if (buffer)
            ranges->items[ranges->count++] = (struct launch_range){buffer->address, buffer->bytes};
    }
    return !kernel->has_unknown_memory;
}

static long notify(enum launch_request notice, const struct launch_ranges *ranges)
{
    return syscall(SYS_prctl, (long)LAUNCH_REQUEST, (long)notice, ranges);
}

static cl_int run_alone(const struct launch *launch, const struct object *kernel,
                        struct device_record *record, cl_event *event)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    static struct launch_ranges ranges;
    if (launch->wait_count)
        next->clWaitForEvents(launch->wait_count, launch->waits);
    pthread_mutex_lock(&one_at_a_time);
    bool traced = find_ranges(launch->queue, kernel, &ranges) && !next->clFinish(launch->queue) &&
                  !notify(REQUEST_BEGIN, &ranges);
    cl_int status = pass_on(launch, event);
    if (!status)
        next->clWaitForEvents(1, event);
    if (traced) {
        ADD(record->bytes_read, notify(REQUEST_READ, NULL));
        ADD(record->bytes_written, notify(REQUEST_WRITTEN, NULL));
        ADD(record->traced, !status);
    }
    pthread_mutex_unlock(&one_at_a_time);
    return status;
}

static void note_launch(const struct launch *launch, const struct object *kernel,
                        struct device_record *record)
{
    size_t items = 1;
    for (cl_uint i = 0; i < launch->dimensions; i++)
        items *= launch->items ? launch->items[i] : 0;
    ADD(record->launches, 1);
    ADD(record->items, items);
    layer_lock();
    for (size_t i = 0; i < MAX_LAUNCH_RANGES; i++)
        if (kernel->arguments[i] && kernel->arguments[i]->root)
            pending_charge(kernel->arguments[i]->root, record);
    layer_unlock();
}

static bool runs_on_cpu(const struct object *queue)
{
    return opencl_device_number(next, cpu_fallback_for(queue->devices[0]), CL_DEVICE_TYPE) &
           CL_DEVICE_TYPE_CPU;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offsets, const size_t *items, const size_t *group,
                            cl_uint wait_count, const cl_event *waits, cl_event *wanted)
{
    struct launch launch = {queue, kernel, dimensions, offsets, items, group, wait_count, waits};
    layer_lock();
    struct object *of_kernel = objects_find(kernel), *of_queue = objects_find(queue);
    struct command command = {.record = of_kernel && of_queue && layer_in_window()
                                            ? record_of(of_kernel, of_queue)
                                            : NULL};
    layer_unlock();
    if (!command.record)
        return pass_on(&launch, wanted);
    cl_int status = channel->traces && runs_on_cpu(of_queue) && !pending_may_be_held()
                        ? run_alone(&launch, of_kernel, command.record, &command.event)
                        : pass_on(&launch, &command.event);
    if (!status) {
        note_launch(&launch, of_kernel, command.record);
        pending_add(command, wanted);
    }
    return status;
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                           const cl_event *waits, cl_event *wanted)
{
    const size_t one = 1;
    return enqueue_range(queue, kernel, 1, NULL, &one, &one, wait_count, waits, wanted);
}

void launches_install(cl_icd_dispatch *table)
{
    table->clEnqueueNDRangeKernel = enqueue_range;
    table->clEnqueueTask = enqueue_task;
}
