/* Projects one kernel's time onto another device. */
#pragma once

#include "model/projection.h"

/* Fills all of the row but its offloading. */
struct projected_kernel project_kernel_time(const struct profile *profile,
                                            const struct kernel *kernel,
                                            const struct target *target);
