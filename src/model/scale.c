#include "model/scale.h"

#include "util/text.h"

static struct ceilings copy_ceilings(const struct ceilings *ceilings)
{
    struct ceilings copy = {0};
    VEC_EACH (ceiling, ceilings->compute)
        VEC_PUSH(copy.compute, *ceiling);
    VEC_EACH (ceiling, ceilings->memory)
        VEC_PUSH(copy.memory, *ceiling);
    return copy;
}

struct machine scale_copy(const struct machine *machine)
{
    struct machine copy = machine_blank();
    copy.name = machine->name;
    copy.source = machine->source;
    copy.unknown_source = machine->unknown_source;
    copy.topology = machine->topology;
    VEC_EACH (device, machine->devices) {
        struct device twin = device_blank(device->id);
        twin.name = device->name;
        twin.kind = device->kind;
        twin.launch_seconds = device->launch_seconds;
        twin.measured = copy_ceilings(&device->measured);
        twin.ideal = copy_ceilings(&device->ideal);
        VEC_EACH (cache, device->caches)
            VEC_PUSH(twin.caches, *cache);
        VEC_PUSH(copy.devices, twin);
    }
    return copy;
}

const char *const *scale_names(void)
{
    static string_list names;
    if (!names.count) {
        VEC_PUSH(names, "compute");
        for (const char *const *name = precision_names; *name; name++)
            VEC_PUSH(names, *name);
        for (const char *const *name = level_names; *name; name++)
            VEC_PUSH(names, *name);
        VEC_PUSH(names, NULL);
    }
    return names.items;
}

static void scale_rate(struct rate *rate, double factor)
{
    rate->best *= factor;
    rate->median *= factor;
    rate->per_cycle *= factor;
}

static bool scale_ceilings(struct ceilings *ceilings, const char *name, double factor)
{
    int precision = text_find(name, precision_names), level = text_find(name, level_names);
    bool found = false;
    VEC_EACH (ceiling, ceilings->compute) {
        if (level >= 0 || (precision >= 0 && ceiling->precision != precision))
            continue;
        scale_rate(&ceiling->rate, factor);
        found = true;
    }
    VEC_EACH (ceiling, ceilings->memory) {
        if (level < 0 || ceiling->level != level)
            continue;
        scale_rate(&ceiling->rate, factor);
        ceiling->read *= factor;
        ceiling->written *= factor;
        ceiling->requested *= factor;
        found = true;
    }
    return found;
}

bool scale_machine(struct machine *machine, const char *name, double factor)
{
    bool found = false;
    VEC_EACH (device, machine->devices) {
        found |= scale_ceilings(&device->measured, name, factor);
        found |= scale_ceilings(&device->ideal, name, factor);
    }
    if (!found)
        return false;
    machine->name =
        text_format("%s, %s x%g", machine->name ? machine->name : "Machine", name, factor);
    machine->hardware_id = NULL; /* no real host has these ceilings */
    if (machine_is_measured(machine))
        machine->source = MACHINE_SCALED;
    return true;
}
