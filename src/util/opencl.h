/* The OpenCL loader, opened at run time, and the one numbering of its devices. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdbool.h>

#define OPENCL_MAX_DEVICES 64

/* NULL without a loader. Only the functions of OpenCL 1.1 that the project calls are filled in. */
const cl_icd_dispatch *opencl_load(void);
/* Device N of this list is called opencl:N. */
size_t opencl_devices(const cl_icd_dispatch *cl, cl_device_id devices[OPENCL_MAX_DEVICES]);

/* A property of any whole-number type, or 0. */
uint64_t opencl_device_number(const cl_icd_dispatch *cl, cl_device_id device, cl_device_info key);
/* A property as text without blanks around it, cut to fit. */
void opencl_device_text(const cl_icd_dispatch *cl, cl_device_id device, cl_device_info key,
                        char *text, size_t size);
/* The device's time for a command that has completed, or a negative number. */
int64_t opencl_event_nanoseconds(const cl_icd_dispatch *cl, cl_event event);
