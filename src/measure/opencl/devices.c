#include "measure/opencl/devices.h"

#include "util/opencl.h"
#include "util/process.h"
#include "util/text.h"

#define LISTING_SECONDS 30

struct listing {
    size_t count;
    struct listed {
        char name[128], driver[128];
        uint64_t type, units, memory_bytes;
    } items[OPENCL_MAX_DEVICES];
};

static bool list_in_child(void *context, struct error *error)
{
    struct listing *listing = context;
    cl_device_id devices[OPENCL_MAX_DEVICES];
    const cl_icd_dispatch *cl = opencl_load();
    if (!cl)
        return FAIL(error, "no OpenCL loader is installed. Only GPUs need it: `apt install "
                           "ocl-icd-libopencl1` and the vendor's driver.");
    listing->count = opencl_devices(cl, devices);
    for (size_t i = 0; i < listing->count; i++) {
        struct listed *item = &listing->items[i];
        opencl_device_text(cl, devices[i], CL_DEVICE_NAME, item->name, sizeof item->name);
        opencl_device_text(cl, devices[i], CL_DRIVER_VERSION, item->driver, sizeof item->driver);
        item->type = opencl_device_number(cl, devices[i], CL_DEVICE_TYPE);
        item->units = opencl_device_number(cl, devices[i], CL_DEVICE_MAX_COMPUTE_UNITS);
        item->memory_bytes = opencl_device_number(cl, devices[i], CL_DEVICE_GLOBAL_MEM_SIZE);
    }
    return listing->count || FAIL(error, "the OpenCL loader finds no device. Only GPUs need one: "
                                         "install the vendor's driver, and check with `clinfo`.");
}

double devices_patience_seconds(void)
{
    const char *setting = getenv("ROOFLINE_OPENCL_TIMEOUT");
    double seconds;
    return setting && text_parse_duration(setting, &seconds) ? seconds : 120;
}

bool devices_list(device_list *devices, struct error *why)
{
    struct listing listing = {0};
    *devices = (device_list){0};
    if (process_isolate_within(fmin(LISTING_SECONDS, devices_patience_seconds()), list_in_child,
                               &listing, sizeof listing, why) != ISOLATED_OK)
        return false;
    for (size_t i = 0; i < listing.count; i++) {
        const struct listed *item = &listing.items[i];
        struct device device = device_blank(text_format("opencl:%zu", i));
        device.name = text_valid_utf8(item->name);
        device.driver = text_valid_utf8(item->driver);
        device.kind = item->type & CL_DEVICE_TYPE_CPU   ? "cpu"
                      : item->type & CL_DEVICE_TYPE_GPU ? "gpu"
                                                        : "accelerator";
        device.compute_units = (int64_t)item->units;
        device.memory_bytes = (int64_t)item->memory_bytes;
        VEC_PUSH(*devices, device);
    }
    return true;
}
