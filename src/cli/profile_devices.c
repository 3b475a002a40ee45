#include "cli/profile_devices.h"

#include "cli/machine_cache.h"
#include "measure/opencl/devices.h"
#include "util/text.h"

/* A wrapper script can change the devices' numbers, so they are known by name and size. */
static const struct device *find_alike(const struct device *devices, size_t count,
                                       const struct device_record *record)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(devices[i].name, text_valid_utf8(record->device_name)) &&
            devices[i].compute_units == record->compute_units)
            return &devices[i];
    return NULL;
}

static const struct device *roofs_for(const struct device_record *record, enum roof_source source,
                                      enum cpu_choice cpus, struct machine *machine)
{
    device_list here = {0};
    struct topology topology = {0};
    struct error ignored;
    if (source != ROOFS_GIVEN &&
        !find_alike(machine->devices.items, machine->devices.count, record) &&
        devices_list(&here, &ignored)) {
        const struct device *device = find_alike(here.items, here.count, record);
        if (device && topology_load(&topology, cpus, &ignored))
            machine_cache_get_device(&topology, device, source == ROOFS_MEASURED, machine);
    }
    topology_free(&topology);
    VEC_FREE(here);
    return find_alike(machine->devices.items, machine->devices.count, record);
}

void profile_devices_add(const struct recording *recording, enum roof_source source,
                         enum cpu_choice cpus, struct profile *profile)
{
    struct hashmap seen = {0};
    string_list ids = {0}; /* what each kernel's device is to be called */
    VEC_GROW(ids, profile->kernels.count);
    VEC_EACH (record, recording->opencl) {
        if (!record->timed || !record->launches ||
            hashmap_get(&seen, (uint64_t)record->device_number) != NO_INDEX)
            continue;
        hashmap_put(&seen, (uint64_t)record->device_number, 0);
        const char *id = text_format("opencl:%d", record->device_number),
                   *name = text_valid_utf8(record->device_name);
        const struct device *device = roofs_for(record, source, cpus, &profile->machine);
        if (!device)
            warnings_add(&profile->warnings, WARNING_NO_DEVICE_CEILINGS,
                         "There are no ceilings for %s (%s, %s), so its kernels get no "
                         "verdict. `roofline measure --device all` measures whole devices.",
                         id, name, text_count(record->compute_units, "compute unit"));
        for (size_t i = 0; i < ids.count; i++)
            if (text_equal(profile->kernels.items[i].device, id))
                ids.items[i] = device                                  ? device->id
                               : machine_device(&profile->machine, id) ? name
                                                                       : id;
    }
    for (size_t i = 0; i < ids.count; i++) {
        struct kernel *kernel = &profile->kernels.items[i];
        if (ids.items[i] && text_equal(kernel->on_device.counted_on, kernel->device))
            kernel->on_device.counted_on = ids.items[i];
        kernel->device = ids.items[i] ? ids.items[i] : kernel->device;
    }
    VEC_FREE(ids);
    hashmap_free(&seen);
}
