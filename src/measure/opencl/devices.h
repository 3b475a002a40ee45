/* The OpenCL devices of this machine, and their ceilings. A driver never runs in this process. */
#pragma once

#include "measure/topology.h"

typedef VEC(struct device) device_list;

/* With what they say of themselves, and no ceilings. Fails with the reason if there are none. */
bool devices_list(device_list *devices, struct error *why);
/* Adds the ceilings to a device from that list. A test that fails, hangs or crashes leaves a
 * warning. */
void devices_measure(const struct topology *host, struct device *device, warning_list *warnings);
/* How long a driver may take over one test: $ROOFLINE_OPENCL_TIMEOUT, or two minutes. */
double devices_patience_seconds(void);
