#include "record/papi/neighbours.h"

#include <sys/uio.h>
#include <unistd.h>

#define WINDOW_BYTES 8192
#define MAX_STEPS 256

struct window {
    uint8_t bytes[WINDOW_BYTES];
    uint64_t first;
    ssize_t length;
};

/* The offset of generated code is its address. */
static void read_memory(pid_t pid, struct window *window)
{
    struct iovec here = {window->bytes, WINDOW_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
    struct iovec there = {(void *)(uintptr_t)window->first, WINDOW_BYTES};
    window->length = process_vm_readv(pid, &here, 1, &there, 1, 0);
}

static void read_window(const struct module *module, uint64_t offset, bool running,
                        struct window *window)
{
    window->first = offset - MIN(offset, WINDOW_BYTES / 2);
    window->length = 0;
    if (module->fd >= 0) {
        window->length = pread(module->fd, window->bytes, WINDOW_BYTES, (off_t)window->first);
    } else if (module->kind == MODULE_GENERATED && running) {
        read_memory(module->pid, window);
        if (window->length > 0)
            return;
        /* The page before need not be mapped. */
        window->first = offset - offset % (WINDOW_BYTES / 2);
        read_memory(module->pid, window);
    }
}

void neighbours_read(const struct module *module, uint64_t offset, bool running,
                     instruction_list *found)
{
    const struct instruction_set *set = instruction_set_of_host();
    struct window window;
    if (!set)
        return;
    read_window(module, offset, running, &window);
    uint64_t at = offset, length = (uint64_t)MAX(window.length, 0);
    for (int step = 0; step < MAX_STEPS && at - window.first < length && (!step || at != offset);
         step++) {
        struct instruction_summary instruction;
        uint64_t into = at - window.first;
        if (!set->summarise(window.bytes + into, length - into, at, &instruction))
            break;
        VEC_PUSH(*found, instruction);
        enum control_flow flow = instruction.flow;
        if (flow == FLOW_STOP || flow == FLOW_INDIRECT_JUMP)
            break;
        bool taken = flow == FLOW_JUMP || (flow == FLOW_BRANCH && instruction.target <= at);
        at = taken ? instruction.target : instruction.end;
    }
}
