/* Which handles are memory, and which memory each kernel is given. */
#include "record/opencl/layer/layer.h"

#include <stdlib.h>
#include <string.h>

static struct svm_link {
    struct object *object;
    struct svm_link *older;
} * newest_svm;

static cl_mem note_memory(cl_mem memory, cl_mem parent, bool is_image)
{
    if (!memory)
        return NULL;
    layer_lock();
    struct object *whole = objects_find(parent), *object = objects_reset(memory);
    object->root = whole ? whole->root : object;
    object->is_image = is_image;
    next->clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof object->bytes, &object->bytes, NULL);
    layer_unlock();
    return memory;
}

/* The copy of a new buffer's first contents has no event, so the call's own time stands for it. */
static cl_mem note_new_memory(cl_mem memory, cl_mem_flags flags, bool is_image, int64_t start)
{
    int64_t nanoseconds = layer_nanoseconds() - start;
    if (note_memory(memory, NULL, is_image) && flags & CL_MEM_COPY_HOST_PTR && layer_in_window()) {
        layer_lock();
        struct object *object = objects_find(memory);
        pending_book_copy(&(struct command){.buffer = object,
                                            .copies = {(int64_t)object->bytes, 0, 1, nanoseconds}});
        layer_unlock();
    }
    return memory;
}

/* To be traced, a buffer must let the host find its storage. */
static cl_mem_flags mappable(cl_mem_flags flags)
{
    return channel->traces ? flags & ~(cl_mem_flags)(CL_MEM_HOST_NO_ACCESS |
                                                     CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY)
                           : flags;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *status)
{
    int64_t start = layer_nanoseconds();
    return note_new_memory(next->clCreateBuffer(context, mappable(flags), bytes, host, status),
                           flags, false, start);
}

static cl_mem create_buffer_with(cl_context context, const cl_mem_properties *properties,
                                 cl_mem_flags flags, size_t bytes, void *host, cl_int *status)
{
    int64_t start = layer_nanoseconds();
    return note_new_memory(next->clCreateBufferWithProperties(context, properties, mappable(flags),
                                                              bytes, host, status),
                           flags, false, start);
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status)
{
    return note_memory(next->clCreateSubBuffer(parent, mappable(flags), type, region, status),
                       parent, false);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host, cl_int *status)
{
    int64_t start = layer_nanoseconds();
    return note_new_memory(next->clCreateImage(context, flags, format, shape, host, status), flags,
                           true, start);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t pitch, void *host, cl_int *status)
{
    int64_t start = layer_nanoseconds();
    return note_new_memory(
        next->clCreateImage2D(context, flags, format, width, height, pitch, host, status), flags,
        true, start);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *status)
{
    int64_t start = layer_nanoseconds();
    return note_new_memory(next->clCreateImage3D(context, flags, format, width, height, depth,
                                                 row_pitch, slice_pitch, host, status),
                           flags, true, start);
}

struct object *buffers_svm_at(const void *address)
{
    for (const struct svm_link *link = newest_svm; link; link = link->older)
        if (link->object->is_svm &&
            (uintptr_t)address - link->object->address < link->object->bytes)
            return link->object;
    return NULL;
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t bytes,
                          unsigned alignment)
{
    void *memory = next->clSVMAlloc(context, flags, bytes, alignment);
    if (!memory)
        return NULL;
    layer_lock();
    struct object *object = objects_reset(memory);
    *object = (struct object){memory, .root = object, .bytes = bytes, .is_svm = true,
                              .address = (uintptr_t)memory};
    struct svm_link *link = malloc(sizeof *link);
    if (link) {
        *link = (struct svm_link){object, newest_svm};
        newest_svm = link;
    }
    layer_unlock();
    return memory;
}

static void free_svm(cl_context context, void *memory)
{
    layer_lock();
    struct svm_link **place = &newest_svm;
    while (*place && (*place)->object->handle != memory)
        place = &(*place)->older;
    struct svm_link *link = *place;
    if (link)
        *place = link->older;
    free(link);
    layer_unlock();
    next->clSVMFree(context, memory);
}

static cl_kernel note_kernel(cl_kernel kernel, cl_kernel original)
{
    layer_lock();
    struct object *source = objects_find(original), *object = kernel ? objects_reset(kernel) : NULL;
    if (object && source) {
        *object = *source;
        object->handle = kernel;
    }
    layer_unlock();
    return kernel;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
    return note_kernel(next->clCreateKernel(program, name, status), NULL);
}

static cl_kernel clone_kernel(cl_kernel original, cl_int *status)
{
    return note_kernel(next->clCloneKernel(original, status), original);
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels,
                             cl_uint *count_out)
{
    cl_uint count = 0;
    cl_int status = next->clCreateKernelsInProgram(program, room, kernels, &count);
    for (cl_uint i = 0; !status && kernels && i < count; i++)
        note_kernel(kernels[i], NULL);
    if (!status && count_out)
        *count_out = count;
    return status;
}

/* Needs the lock. */
static void note_argument(cl_kernel kernel, cl_uint index, struct object *memory, bool unknown)
{
    struct object *object = objects_find(kernel);
    if (object && index < MAX_LAUNCH_RANGES)
        object->arguments[index] = memory;
    if (object)
        object->has_unknown_memory |= unknown || (memory && index >= MAX_LAUNCH_RANGES);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    cl_int status = next->clSetKernelArg(kernel, index, size, value);
    void *handle = NULL;
    if (status)
        return status;
    if (value && size == sizeof handle)
        memcpy(&handle, value, sizeof handle);
    layer_lock();
    struct object *memory = objects_find(handle);
    note_argument(kernel, index, memory && memory->root && !memory->is_svm ? memory : NULL, false);
    layer_unlock();
    return status;
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *address)
{
    layer_lock();
    struct object *memory = buffers_svm_at(address);
    note_argument(kernel, index, memory, address && !memory);
    layer_unlock();
    return next->clSetKernelArgSVMPointer(kernel, index, address);
}

/* This is how a kernel is given memory that it reaches through pointers in other memory. */
static cl_int set_execution_info(cl_kernel kernel, cl_kernel_exec_info key, size_t size,
                                 const void *value)
{
    layer_lock();
    note_argument(kernel, MAX_LAUNCH_RANGES, NULL, true);
    layer_unlock();
    return next->clSetKernelExecInfo(kernel, key, size, value);
}

void buffers_install(cl_icd_dispatch *table)
{
    table->clCreateBuffer = create_buffer;
    table->clCreateBufferWithProperties = create_buffer_with;
    table->clCreateSubBuffer = create_sub_buffer;
    table->clCreateImage = create_image;
    table->clCreateImage2D = create_image_2d;
    table->clCreateImage3D = create_image_3d;
    table->clSVMAlloc = allocate_svm;
    table->clSVMFree = free_svm;
    table->clCreateKernel = create_kernel;
    table->clCloneKernel = clone_kernel;
    table->clCreateKernelsInProgram = create_kernels;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clSetKernelExecInfo = set_execution_info;
}
