#include "model/device_advice.h"

#include "util/text.h"

#define NOTABLE_TRANSFERS 0.25
#define MOSTLY_TRANSFERS 0.5
#define NOTABLE_REUSE 8
#define AT_ROOF 0.75

static const char *far_from_roofs(const struct kernel *kernel, const struct device *device)
{
    const struct work *work = &kernel->work;
    const struct derived *derived = &kernel->derived;
    const char *share =
        text_format(derived->efficiency < 0.095 ? "%.1f%%" : "%.0f%%", 100 * derived->efficiency);
    if (derived->nearest != BOUND_COMPUTE)
        return text_format("reaches %s of the %s roof: %s, and launch enough of them.", share,
                           level_names[derived->nearest],
                           device && text_equal(device->kind, "cpu")
                               ? "have work-items walk through memory in order, in wide vectors"
                               : "give neighbouring work-items neighbouring addresses");
    double reuse = (double)work->bytes[LEVEL_L1] / (double)work->bytes[LEVEL_DRAM];
    /* At a byte or less for each FLOP, it already keeps its operands in registers. */
    bool reloads = reuse > NOTABLE_REUSE && work->bytes[LEVEL_L1] > work_operations(work);
    if (reloads)
        return text_format(
            "reaches %s of the compute roof, and loads %.0f times the bytes that it needs: "
            "tile it, so that each value is used again from local memory or registers.",
            share, reuse);
    if (work->bytes[LEVEL_L1] == ABSENT)
        return text_format("reaches %s of the compute roof, though it needs few bytes. If it reads "
                           "them again and again, tile it through local memory and registers; else "
                           "it waits on dependent operations.",
                           share);
    return text_format("reaches %s of the compute roof with few loads, so it waits on dependent "
                       "operations, or its vectors are narrow.",
                       share);
}

static const char *on_roofs(const struct kernel *kernel, const struct device *device)
{
    const struct derived *derived = &kernel->derived;
    const char *how = derived->efficiency >= AT_ROOF ? "at" : "near";
    double each_seconds = kernel->seconds / (double)kernel->on_device.launches;
    if (device && kernel->on_device.launches > 1 && each_seconds < 2 * device->launch_seconds)
        return text_format(
            "runs for %s, and launching it takes %s: give each launch more work, or fuse kernels.",
            text_duration(each_seconds), text_duration(device->launch_seconds));
    switch (derived->bound) {
    case ABSENT:
        return NULL;
    case BOUND_NONE:
        return far_from_roofs(kernel, device);
    case BOUND_COMPUTE:
        return text_format("is %s the compute roof: fewer FLOPs, or a lower precision, help most.",
                           how);
    case LEVEL_DRAM:
        return text_format("is %s the roof of global memory: moving fewer bytes helps most.", how);
    default:
        return text_format(
            "is %s the roof of %s, which holds its buffers: moving fewer bytes helps most.", how,
            level_names[derived->bound]);
    }
}

const char *device_advice_for(const struct kernel *kernel, const struct device *device)
{
    double share = kernel->derived.with_transfers.transfer_share;
    const char *own = on_roofs(kernel, device);
    if (!(share >= NOTABLE_TRANSFERS))
        return own;
    const char *transfers = text_format(
        "%.0f%% of the time is transfers: keep the data on the device.", fmin(100 * share, 99));
    return text_format("%s %s",
                       share >= MOSTLY_TRANSFERS || !own ? "waits for its data to be copied." : own,
                       transfers);
}
