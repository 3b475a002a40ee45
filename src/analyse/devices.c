#include "analyse/devices.h"

#include "util/text.h"

const struct device *devices_find_alike(const struct device *devices, size_t count,
                                        const struct device_record *record)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(devices[i].name, text_valid_utf8(record->device_name)) &&
            devices[i].compute_units == record->compute_units)
            return &devices[i];
    return NULL;
}

/* What the device of a record is to be called. Its own id may be another device's there. */
static const char *id_in_machine(const struct device_record *record, const char *id,
                                 struct profile *profile)
{
    const struct machine *machine = &profile->machine;
    const char *name = text_valid_utf8(record->device_name);
    const struct device *device =
        devices_find_alike(machine->devices.items, machine->devices.count, record);
    if (device)
        return device->id ? device->id : id;
    warnings_add(&profile->warnings, WARNING_NO_DEVICE_CEILINGS,
                 "There are no ceilings for %s (%s, %s), so its kernels get no "
                 "verdict. `roofline measure --device all` measures whole devices.",
                 id, name, text_count(record->compute_units, "compute unit"));
    return machine_device(machine, id) ? name : id;
}

void devices_assign(const struct recording *recording, struct profile *profile)
{
    struct hashmap by_old_id = {0}; /* which is interned */
    string_list new_ids = {0};
    VEC_EACH (record, recording->opencl) {
        const char *id = text_format("opencl:%d", record->device_number);
        if (!record->timed || !record->launches ||
            hashmap_get(&by_old_id, (uintptr_t)id) != NO_INDEX)
            continue;
        hashmap_put(&by_old_id, (uintptr_t)id, (uint32_t)new_ids.count);
        VEC_PUSH(new_ids, id_in_machine(record, id, profile));
    }
    VEC_EACH (kernel, profile->kernels) {
        uint32_t index = hashmap_get(&by_old_id, (uintptr_t)kernel->device);
        if (index >= new_ids.count)
            continue;
        if (text_equal(kernel->on_device.counted_on, kernel->device))
            kernel->on_device.counted_on = new_ids.items[index];
        kernel->device = new_ids.items[index];
    }
    VEC_FREE(new_ids);
    hashmap_free(&by_old_id);
}
