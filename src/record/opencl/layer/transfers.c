/*
 * Copies between host and device. One to the device is booked to the next kernel that is given the
 * buffer, and one from it to the last that was.
 */
#include "record/opencl/layer/layer.h"

#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *wanted
/* The arguments that end every enqueueing call, with an event of our own. */
#define OUR_WAITS wait_count, waits, &event

enum direction { TO_DEVICE, FROM_DEVICE };

static cl_int note(cl_int status, const cl_event *event, const void *memory,
                   enum direction direction, size_t bytes, cl_event *wanted)
{
    if (status)
        return status;
    if (!bytes || !layer_in_window()) {
        if (wanted)
            *wanted = *event;
        else
            next->clReleaseEvent(*event);
        return status;
    }
    struct command command = {*event, .copies.count = 1};
    layer_lock();
    struct object *object = objects_find(memory), *root = object ? object->root : NULL;
    if (direction == TO_DEVICE) {
        command.copies.bytes_to_device = (int64_t)bytes;
        command.buffer = root;
    } else {
        command.copies.bytes_from_device = (int64_t)bytes;
        command.record = root ? root->last_user : NULL;
    }
    pending_add(command, wanted);
    layer_unlock();
    return status;
}

static size_t volume(const size_t *region)
{
    return region ? region[0] * region[1] * region[2] : 0;
}

static size_t image_bytes(cl_mem image, const size_t *region)
{
    size_t element_bytes = 0;
    next->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element_bytes, &element_bytes, NULL);
    return element_bytes * volume(region);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t bytes, const void *host, WAITS)
{
    cl_event event;
    return note(next->clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, host, OUR_WAITS),
                &event, buffer, TO_DEVICE, bytes, wanted);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t bytes, void *host, WAITS)
{
    cl_event event;
    return note(next->clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, host, OUR_WAITS),
                &event, buffer, FROM_DEVICE, bytes, wanted);
}

static cl_int write_box(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                        const size_t *origin, const size_t *host_origin, const size_t *region,
                        size_t row, size_t slice, size_t host_row, size_t host_slice,
                        const void *host, WAITS)
{
    cl_event event;
    return note(next->clEnqueueWriteBufferRect(queue, buffer, blocking, origin, host_origin, region,
                                               row, slice, host_row, host_slice, host, OUR_WAITS),
                &event, buffer, TO_DEVICE, volume(region), wanted);
}

static cl_int read_box(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                       const size_t *origin, const size_t *host_origin, const size_t *region,
                       size_t row, size_t slice, size_t host_row, size_t host_slice, void *host,
                       WAITS)
{
    cl_event event;
    return note(next->clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_origin, region,
                                              row, slice, host_row, host_slice, host, OUR_WAITS),
                &event, buffer, FROM_DEVICE, volume(region), wanted);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, WAITS)
{
    cl_event event;
    return note(next->clEnqueueWriteImage(queue, image, blocking, origin, region, row, slice, host,
                                          OUR_WAITS),
                &event, image, TO_DEVICE, image_bytes(image, region), wanted);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t *origin, const size_t *region, size_t row, size_t slice,
                         void *host, WAITS)
{
    cl_event event;
    return note(next->clEnqueueReadImage(queue, image, blocking, origin, region, row, slice, host,
                                         OUR_WAITS),
                &event, image, FROM_DEVICE, image_bytes(image, region), wanted);
}

/*
 * The bytes that a mapping brings to the host; it remembers those that must go back. Nothing moves
 * where the device shares the host's memory, nor for memory that no kernel has had, such as a
 * pinned staging buffer.
 */
static size_t note_mapping(cl_command_queue queue, const void *memory, cl_map_flags flags,
                           size_t bytes)
{
    layer_lock();
    struct object *of_queue = objects_find(queue), *object = objects_find(memory);
    if (!of_queue || of_queue->shares_host_memory || !object || !object->root)
        bytes = 0;
    else if (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))
        object->bytes_mapped_to_write += bytes;
    if (bytes && (flags & CL_MAP_WRITE_INVALIDATE_REGION || !object->root->last_user))
        bytes = 0;
    layer_unlock();
    return bytes;
}

static size_t note_unmapping(const void *memory)
{
    layer_lock();
    struct object *object = objects_find(memory);
    size_t bytes = object ? object->bytes_mapped_to_write : 0;
    if (object)
        object->bytes_mapped_to_write = 0;
    layer_unlock();
    return bytes;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t bytes, WAITS, cl_int *status)
{
    cl_event event;
    void *host =
        next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, OUR_WAITS, status);
    if (host)
        note(CL_SUCCESS, &event, buffer, FROM_DEVICE, note_mapping(queue, buffer, flags, bytes),
             wanted);
    return host;
}

static cl_int unmap_buffer(cl_command_queue queue, cl_mem buffer, void *host, WAITS)
{
    cl_event event;
    return note(next->clEnqueueUnmapMemObject(queue, buffer, host, OUR_WAITS), &event, buffer,
                TO_DEVICE, note_unmapping(buffer), wanted);
}

static const void *svm_start(const void *address)
{
    layer_lock();
    const struct object *object = buffers_svm_at(address);
    const void *start = object ? object->handle : NULL;
    layer_unlock();
    return start;
}

static cl_int map_svm(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *address,
                      size_t bytes, WAITS)
{
    cl_event event;
    const void *memory = svm_start(address);
    return note(next->clEnqueueSVMMap(queue, blocking, flags, address, bytes, OUR_WAITS), &event,
                memory, FROM_DEVICE, note_mapping(queue, memory, flags, bytes), wanted);
}

static cl_int unmap_svm(cl_command_queue queue, void *address, WAITS)
{
    cl_event event;
    const void *memory = svm_start(address);
    return note(next->clEnqueueSVMUnmap(queue, address, OUR_WAITS), &event, memory, TO_DEVICE,
                note_unmapping(memory), wanted);
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                       size_t bytes, WAITS)
{
    cl_event event;
    const void *target = svm_start(to), *source = svm_start(from);
    return note(next->clEnqueueSVMMemcpy(queue, blocking, to, from, bytes, OUR_WAITS), &event,
                target ? target : source, target ? TO_DEVICE : FROM_DEVICE,
                !target != !source ? bytes : 0, wanted);
}

void transfers_install(cl_icd_dispatch *table)
{
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBufferRect = write_box;
    table->clEnqueueReadBufferRect = read_box;
    table->clEnqueueWriteImage = write_image;
    table->clEnqueueReadImage = read_image;
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueUnmapMemObject = unmap_buffer;
    table->clEnqueueSVMMap = map_svm;
    table->clEnqueueSVMUnmap = unmap_svm;
    table->clEnqueueSVMMemcpy = copy_svm;
}
