#include "util/opencl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION(name)                         \
    {                                          \
#name, offsetof(cl_icd_dispatch, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    FUNCTION(clGetPlatformIDs),
    FUNCTION(clGetDeviceIDs),
    FUNCTION(clGetDeviceInfo),
    FUNCTION(clCreateContext),
    FUNCTION(clReleaseContext),
    FUNCTION(clCreateCommandQueue),
    FUNCTION(clReleaseCommandQueue),
    FUNCTION(clCreateBuffer),
    FUNCTION(clReleaseMemObject),
    FUNCTION(clCreateProgramWithSource),
    FUNCTION(clBuildProgram),
    FUNCTION(clReleaseProgram),
    FUNCTION(clCreateKernel),
    FUNCTION(clReleaseKernel),
    FUNCTION(clSetKernelArg),
    FUNCTION(clEnqueueNDRangeKernel),
    FUNCTION(clEnqueueReadBuffer),
    FUNCTION(clEnqueueWriteBuffer),
    FUNCTION(clEnqueueMapBuffer),
    FUNCTION(clEnqueueUnmapMemObject),
    FUNCTION(clFinish),
    FUNCTION(clWaitForEvents),
    FUNCTION(clGetEventProfilingInfo),
    FUNCTION(clReleaseEvent),
};

const cl_icd_dispatch *opencl_load(void)
{
    static cl_icd_dispatch table;
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    for (size_t i = 0; loader && i < sizeof functions / sizeof *functions; i++) {
        void *function = dlsym(loader, functions[i].name);
        if (!function)
            return NULL;
        memcpy((char *)&table + functions[i].offset, &function, sizeof function);
    }
    return loader ? &table : NULL;
}

size_t opencl_devices(const cl_icd_dispatch *cl, cl_device_id devices[OPENCL_MAX_DEVICES])
{
    cl_platform_id platforms[OPENCL_MAX_DEVICES];
    cl_uint platform_count = 0, count = 0;
    if (cl->clGetPlatformIDs(OPENCL_MAX_DEVICES, platforms, &platform_count))
        return 0;
    for (cl_uint i = 0; i < platform_count && i < OPENCL_MAX_DEVICES && count < OPENCL_MAX_DEVICES;
         i++) {
        cl_uint room = OPENCL_MAX_DEVICES - count, found = 0;
        if (!cl->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + count, &found))
            count += found < room ? found : room;
    }
    return count;
}

uint64_t opencl_device_number(const cl_icd_dispatch *cl, cl_device_id device, cl_device_info key)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t size = 0;
    if (cl->clGetDeviceInfo(device, key, 0, NULL, &size) || size > sizeof value ||
        cl->clGetDeviceInfo(device, key, size, &value, NULL))
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

void opencl_device_text(const cl_icd_dispatch *cl, cl_device_id device, cl_device_info key,
                        char *text, size_t size)
{
    size_t length = 0;
    char *whole = cl->clGetDeviceInfo(device, key, 0, NULL, &length) ? NULL : calloc(length + 1, 1);
    bool known = whole && !cl->clGetDeviceInfo(device, key, length, whole, NULL);
    snprintf(text, size, "%s", known ? whole + strspn(whole, " ") : "");
    for (length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    free(whole);
}

int64_t opencl_event_nanoseconds(const cl_icd_dispatch *cl, cl_event event)
{
    cl_ulong start, end;
    if (cl->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start,
                                    NULL) ||
        cl->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL))
        return -1;
    return (int64_t)(end - start);
}
