/* OpenCL kernels: their times from the device's events, joined with their counts. */
#pragma once

#include "analyse/groups.h"

/* Adds them, with their work, to `profile`, whose total holds the host's work. */
void opencl_add_kernels(const struct groups *functions, struct profile *profile);
