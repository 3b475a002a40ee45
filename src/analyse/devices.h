/* Puts OpenCL kernels under the roofs of the devices that they ran on. */
#pragma once

#include "recording/recording.h"

/* A wrapper script can change the devices' numbers, so they are known by name and size. */
const struct device *devices_find_alike(const struct device *devices, size_t count,
                                        const struct device_record *record);
/* Renames each kernel's device as the profile's machine knows it, and warns of those it lacks. */
void devices_assign(const struct recording *recording, struct profile *profile);
