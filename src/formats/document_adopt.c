/* Roofs for a profile that came without any. */
#include "formats/document.h"

#include "model/roofs.h"
#include "model/verdict.h"
#include "util/text.h"

/* A kernel on "gpu" goes under the machine's GPU if it has just one, whatever that is called. */
static const struct device *device_for(const struct machine *machine, const char *id)
{
    const struct device *found = machine_device(machine, id);
    if (found)
        return found;
    VEC_EACH (device, machine->devices) {
        if (text_equal(device->kind, id) && found)
            return NULL;
        found = text_equal(device->kind, id) ? device : found;
    }
    return found;
}

void document_adopt_machine(struct document *document, const struct machine *machine)
{
    struct profile *profile = &document->profile;
    const char *missing = NULL;
    int64_t assumed_threads = 1;
    machine_free(&profile->machine);
    profile->machine = machine_copy(machine);
    for (size_t i = 0; i <= profile->kernels.count; i++) {
        bool total = i == profile->kernels.count;
        struct kernel *kernel = total ? &profile->total : &profile->kernels.items[i];
        const struct device *device = device_for(machine, kernel->device);
        if (!device) {
            missing = kernel->device;
            continue;
        }
        kernel->device = kernel->device ? device->id : NULL;
        if (!device_is_offload(device) && isnan(kernel->threads) && !total)
            kernel->threads = (double)(assumed_threads = roofs_most_threads(device));
    }
    if (missing)
        warnings_add(&profile->warnings, WARNING_NO_DEVICE_CEILINGS,
                     "The machine has no one device \"%s\", so the kernels that ran on that "
                     "get no verdict.",
                     text_shorten(missing, 40));
    if (assumed_threads > 1)
        warnings_add(&profile->warnings, WARNING_THREADS_ASSUMED,
                     "Kernels that do not give their \"threads\" are held against the roofs "
                     "of all %lld.",
                     (long long)assumed_threads);
    verdict_derive(profile);
}
