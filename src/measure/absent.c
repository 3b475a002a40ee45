/* Stands in for OpenCL in a build without its headers. */
#include "measure/opencl/devices.h"

#ifndef LAYER_FILE
bool devices_list(device_list *devices, struct error *why)
{
    *devices = (device_list){0};
    return FAIL(why, "this roofline was built without OpenCL. Only GPUs need it: install the "
                     "headers (`apt install opencl-c-headers`) and build again.");
}

void devices_measure(const struct topology *host, struct device *device, warning_list *warnings)
{
    (void)host;
    (void)device;
    (void)warnings;
}
#endif
