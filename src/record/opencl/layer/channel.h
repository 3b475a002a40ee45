/* The memory that roofline shares with its OpenCL layer in the program's processes. */
#pragma once

#include "recording/opencl.h"

#define LAYER_VARIABLE "ROOFLINE_OPENCL"

#define MAX_LAUNCH_RANGES 128

struct layer_channel {
    bool cpu_fallback; /* kernels are to run on a CPU device, wherever they were meant to */
    bool traces;       /* launches are to be announced to the translator */
    bool in_window;
    bool loaded, full;
    uint32_t reserved; /* records; a writer sets `ready` when it has filled in the names */
    bool ready[MAX_DEVICE_KERNELS];
    struct device_record records[MAX_DEVICE_KERNELS];
};

/* A prctl option that the kernel does not have. The translator answers it. */
#define LAUNCH_REQUEST 0x524f4f43

enum launch_request {
    REQUEST_BEGIN,   /* with the address of a `struct launch_ranges`; gives 0 */
    REQUEST_READ,    /* gives the distinct bytes that were read before any write to them */
    REQUEST_WRITTEN, /* gives the distinct bytes written, and ends the launch */
};

/* Where the buffers of a launch lie in the program's memory. */
struct launch_ranges {
    uint64_t count;
    struct launch_range {
        uint64_t start, bytes;
    } items[MAX_LAUNCH_RANGES];
};
