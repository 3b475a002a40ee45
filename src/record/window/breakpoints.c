#include "record/window/breakpoints.h"

#include "arch/breakpoint.h"
#include "record/mappings.h"
#include "record/run/trace.h"
#include "record/symbols/demangle.h"
#include "record/symbols/image.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <unistd.h>

#define LOADER_HOOK "_dl_debug_state"

struct breakpoint {
    struct place place;
    int purpose;
    uint8_t original;
};

static void add_functions(struct breakpoints *breakpoints, const struct image *image,
                          uint32_t module, int purpose)
{
    offset_list offsets = {0};
    if (purpose == AT_NEW_LIBRARIES)
        image_find_functions(image, text_equal, LOADER_HOOK, &offsets);
    else if (breakpoints->names[purpose])
        image_find_functions(image, demangle_is_called, breakpoints->names[purpose], &offsets);
    VEC_EACH (offset, offsets) {
        size_t length = 1;
        const uint8_t *first = image_bytes(image, image_address(image, *offset), &length);
        if (first && length)
            VEC_PUSH(breakpoints->list, (struct breakpoint){{*offset, module}, purpose, *first});
    }
    VEC_FREE(offsets);
}

static void search(struct breakpoints *breakpoints, uint32_t index)
{
    const struct module *module = &breakpoints->modules->list.items[index];
    if (hashmap_get(&breakpoints->searched, index) != NO_INDEX)
        return;
    hashmap_put(&breakpoints->searched, index, 0);
    if (module->kind != MODULE_FILE || (module->fd < 0 && !file_is_regular(module->path)))
        return;
    struct image *image =
        image_open(module->path, module->fd < 0 ? -1 : fcntl(module->fd, F_DUPFD_CLOEXEC, 0));
    for (int purpose = 0; image && purpose <= AT_NEW_LIBRARIES; purpose++)
        add_functions(breakpoints, image, index, purpose);
    image_close(image);
}

/* 0 if it is not in the mapping. A write to a shared one would change the file. */
static uint64_t address_in(const struct mapping *mapping, struct place place)
{
    return !mapping->changeable && place.module == mapping->module &&
                   place.offset - mapping->offset < mapping->end - mapping->start
               ? mapping->start + place.offset - mapping->offset
               : 0;
}

/* One function can serve both edges, under two names. */
static bool is_wanted(const struct breakpoints *breakpoints, struct place place, int awaited)
{
    VEC_EACH (breakpoint, breakpoints->list)
        if (place_key(breakpoint->place) == place_key(place) && awaited != NO_BREAKPOINT &&
            (breakpoint->purpose == awaited || breakpoint->purpose == AT_NEW_LIBRARIES))
            return true;
    return false;
}

void breakpoints_set(struct breakpoints *breakpoints, pid_t tid, int awaited)
{
    mapping_list mappings = {0};
    int memory = breakpoint_byte < 0 ? -1 : trace_open_proc(tid, "mem", O_RDWR);
    if (memory < 0)
        return;
    mappings_read(&mappings, breakpoints->modules, tid, tid);
    VEC_EACH (mapping, mappings) {
        if (awaited != NO_BREAKPOINT)
            search(breakpoints, mapping->module);
        VEC_EACH (breakpoint, breakpoints->list) {
            uint64_t address = address_in(mapping, breakpoint->place);
            bool wanted = address && is_wanted(breakpoints, breakpoint->place, awaited);
            uint8_t now, from = wanted ? breakpoint->original : (uint8_t)breakpoint_byte,
                         to = wanted ? (uint8_t)breakpoint_byte : breakpoint->original;
            if (address && pread(memory, &now, 1, (off_t)address) == 1 && now == from &&
                pwrite(memory, &to, 1, (off_t)address) == 1 && breakpoints->on_change)
                breakpoints->on_change(breakpoints->context, tid, address);
        }
    }
    VEC_FREE(mappings);
    close(memory);
}

int breakpoints_at(struct breakpoints *breakpoints, pid_t tid, uint64_t address)
{
    mapping_list mappings = {0};
    mappings_read(&mappings, breakpoints->modules, tid, tid);
    const struct mapping *mapping = mappings_find(&mappings, address);
    int purposes = 0;
    VEC_EACH (breakpoint, breakpoints->list)
        if (mapping && address_in(mapping, breakpoint->place) == address)
            purposes |= 1 << breakpoint->purpose;
    VEC_FREE(mappings);
    return purposes;
}

bool breakpoints_have_found(const struct breakpoints *breakpoints, enum edge edge)
{
    VEC_EACH (breakpoint, breakpoints->list)
        if (breakpoint->purpose == (int)edge)
            return true;
    return false;
}

void breakpoints_free(struct breakpoints *breakpoints)
{
    hashmap_free(&breakpoints->searched);
    VEC_FREE(breakpoints->list);
}
