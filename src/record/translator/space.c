#include "record/translator/space.h"

#include "record/translator/block_counts.h"
#include "record/translator/inject.h"
#include "record/translator/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AREAS_ADDRESS (ARENA_ADDRESS + CODE_END_OFFSET)
#define MAX_AREAS 65536
#define PAGE_BYTES 4096ULL

/* /proc/PID/mem also reads pages that the program itself may only execute. */
size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t length)
{
    ssize_t got = pread(space->memory_fd, bytes, length, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

static size_t read_code(void *context, uint64_t pc, uint8_t *bytes, size_t most,
                        struct place *place, bool *changeable)
{
    struct space *space = context;
    const struct mapping *mapping = mappings_find(&space->mappings, pc);
    if (!mapping)
        return 0;
    *place = mapping_place(mapping, pc);
    *changeable = mapping->changeable;
    /* An instruction may straddle two mappings, as when a JIT protects its code page by page. */
    const struct mapping *next = mapping->end - pc < MAX_INSTRUCTION_BYTES
                                     ? mappings_find(&space->mappings, mapping->end)
                                     : NULL;
    *changeable |= next && next->changeable;
    size_t length = MIN(most, next ? MAX_INSTRUCTION_BYTES : mapping->end - pc);
    if (pc < space->window_start || pc + length > space->window_start + space->window_length) {
        space->window_start = pc & ~(PAGE_BYTES - 1);
        space->window_length =
            space_read(space, space->window_start, space->window,
                       (pc + length - space->window_start + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1));
    }
    size_t offset = pc - space->window_start;
    length = offset < space->window_length ? MIN(length, space->window_length - offset) : 0;
    memcpy(bytes, space->window + offset, length);
    return length;
}

struct lookup space_look_up(struct space *space, pid_t tid, uint64_t pc, bool indirect)
{
    space->window_length = 0;
    if (!mappings_find(&space->mappings, pc) ||
        !mappings_find(&space->mappings, pc + MAX_INSTRUCTION_BYTES))
        mappings_read(&space->mappings, space->run->modules, space->pid, tid);
    return codecache_look_up(&space->cache, pc, indirect);
}

bool space_forget(struct space *space, uint64_t start, uint64_t length)
{
    uint64_t end = (start + length + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);
    bool held_code = false;
    for (size_t i = space->mappings.count; i-- > 0;) {
        struct mapping old = space->mappings.items[i], above = old;
        if (old.end <= start || old.start >= end)
            continue;
        held_code = true;
        codecache_invalidate(&space->cache, MAX(start, old.start), MIN(end, old.end));
        space->mappings.items[i] = space->mappings.items[--space->mappings.count];
        above.offset += end - old.start;
        above.start = end;
        old.end = start;
        if (old.start < old.end)
            VEC_PUSH(space->mappings, old);
        if (above.start < above.end)
            VEC_PUSH(space->mappings, above);
    }
    return held_code;
}

static int open_proc(pid_t pid, const char *name, int number)
{
    char path[64];
    snprintf(path, sizeof path, number < 0 ? "/proc/%d/%s" : "/proc/%d/%s/%d", pid, name, number);
    return open(path, O_RDWR | O_CLOEXEC);
}

static void *map_here(const struct space *space, uint64_t offset, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                        space->arena_fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool succeeded(long result)
{
    if (result < 0)
        errno = (int)-result;
    return result >= 0;
}

/* Extends the file and our own view of it by one area. */
static bool add_area(struct space *space)
{
    size_t index = space->areas.count;
    struct thread_area *memory = NULL;
    if (ftruncate(space->arena_fd, (off_t)thread_area_offset(index + 1)) ||
        !(memory = map_here(space, thread_area_offset(index), THREAD_AREA_BYTES)))
        return false;
    VEC_PUSH(space->areas, (struct area){memory, false});
    return true;
}

/* Any two bytes of code that read as `syscall` will do. The vDSO, which comes last, has some. */
static uint64_t find_syscall(struct space *space, pid_t tid)
{
    uint8_t wanted[2];
    emit_syscall(&(struct code){wanted, 0});
    mappings_read(&space->mappings, space->run->modules, space->pid, tid);
    for (size_t i = space->mappings.count; i-- > 0;) {
        const struct mapping *mapping = &space->mappings.items[i];
        for (uint64_t at = mapping->start; at < mapping->end && !mapping->changeable;
             at += sizeof space->window) {
            const uint8_t *found = memmem(
                space->window,
                space_read(space, at, space->window, MIN(sizeof space->window, mapping->end - at)),
                wanted, sizeof wanted);
            if (found)
                return at + (uint64_t)(found - space->window);
        }
    }
    return 0;
}

/* The file is made by the program, which can then map it with no path that it might not see. */
static bool map_arena(struct space *space, pid_t tid)
{
    struct injection injection;
    uint8_t probe;
    uint64_t syscall_address = find_syscall(space, tid);
    bool inherited =
        space_read(space, ARENA_ADDRESS, &probe, 1); /* from a parent, which goes on using it */
    if (!syscall_address || !inject_begin(&injection, tid, syscall_address) ||
        (inherited &&
         !succeeded(INJECT(&injection, SYS_munmap, ARENA_ADDRESS, thread_area_offset(MAX_AREAS)))))
        return false;
    /* Fresh memory holds an empty string, which is name enough. */
    long blank = INJECT(&injection, SYS_mmap, ARENA_ADDRESS, PAGE_BYTES, PROT_READ,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, (uint64_t)-1, 0);
    long fd = succeeded(blank) ? INJECT(&injection, SYS_memfd_create, (uint64_t)blank, MFD_CLOEXEC)
                               : blank;
    if (!succeeded(fd) || (space->arena_fd = open_proc(tid, "fd", (int)fd)) < 0 ||
        !add_area(space) || !(space->arena = map_here(space, 0, CODE_END_OFFSET)))
        return false;
    const struct counted_run *run = space->run;
    /* A process that starts inside a region belongs to it, whether or not it has markers itself. */
    bool marked = run->counts_regions && run->regions->in_use(run->regions->context);
    codecache_open(&space->cache, space->arena,
                   (struct tracing){run->caches, marked, run->traces_scalars}, read_code, space);
    uint64_t flags = MAP_SHARED | MAP_NORESERVE | MAP_FIXED;
    bool ok = succeeded(INJECT(&injection, SYS_mmap, ARENA_ADDRESS, CODE_END_OFFSET,
                               PROT_READ | PROT_EXEC, flags, (uint64_t)fd, 0)) &&
              succeeded(INJECT(&injection, SYS_mmap, AREAS_ADDRESS, THREAD_AREA_BYTES,
                               PROT_READ | PROT_WRITE, flags, (uint64_t)fd, CODE_END_OFFSET)) &&
              succeeded(INJECT(&injection, SYS_close, (uint64_t)fd));
    if (ok)
        inject_end(&injection);
    return ok;
}

static void destroy(struct space *space)
{
    VEC_EACH (area, space->areas)
        munmap(area->memory, THREAD_AREA_BYTES);
    if (space->arena)
        munmap(space->arena, CODE_END_OFFSET);
    if (space->arena_fd >= 0)
        close(space->arena_fd);
    if (space->memory_fd >= 0)
        close(space->memory_fd);
    codecache_close(&space->cache);
    if (space->watch)
        space->run->observer->release(space->watch);
    free(space->trace_copy);
    VEC_FREE(space->areas);
    VEC_FREE(space->mappings);
    free(space);
}

static bool fail_to_map(struct error *error)
{
    return FAIL(
        error,
        "cannot map the translator's memory into the program: %s. It needs 1 GiB of address space "
        "and "
        "33 MiB more for each thread (`ulimit -v`, `ulimit -f`), and executable memory files.",
        strerror(errno));
}

struct space *space_create(pid_t pid, struct counted_run *run)
{
    struct space *space = alloc_zeroed(1, sizeof *space);
    space->pid = pid;
    space->users = 1;
    space->run = run;
    space->arena_fd = -1;
    space->memory_fd = open_proc(pid, "mem", -1);
    return space;
}

void space_set_leader(struct space *space, uint64_t address)
{
    space->leader_region = address;
    VEC_EACH (area, space->areas)
        area->memory->leader_region = address;
}

void space_trace_regions(struct space *space)
{
    if (space->cache.tracing.regions)
        return;
    space->cache.tracing.regions = true;
    space->first_region_block = (uint32_t)space->cache.blocks.count;
    VEC_EACH (mapping, space->mappings)
        codecache_invalidate(&space->cache, mapping->start, mapping->end);
}

/* mremap extends the mapping in place, so the areas of running threads do not move. */
static bool enlarge(struct space *space, pid_t tid)
{
    struct injection injection;
    uint64_t bytes = space->areas.count * THREAD_AREA_BYTES;
    if (!inject_begin(&injection, tid, ARENA_ADDRESS + BARE_SYSCALL_OFFSET) ||
        !succeeded(
            INJECT(&injection, SYS_mremap, AREAS_ADDRESS, bytes, bytes + THREAD_AREA_BYTES, 0)))
        return false;
    inject_end(&injection);
    return add_area(space);
}

bool space_take_area(struct space *space, pid_t tid, size_t *index, struct error *error)
{
    for (*index = 0; *index < space->areas.count && space->areas.items[*index].in_use; ++*index)
        continue;
    if (*index == space->areas.count && !(space->arena ? enlarge : map_arena)(space, tid))
        return fail_to_map(error);
    struct thread_area *area = space->areas.items[*index].memory;
    area->trace_cursor = area->trace_taken = TRACE_START;
    area->own_region =
        ARENA_ADDRESS + thread_area_offset(*index) + offsetof(struct thread_area, no_region);
    area->leader_region = space->leader_region ? space->leader_region : area->own_region;
    space->areas.items[*index].in_use = true;
    return true;
}

void space_leave(struct space *space)
{
    if (--space->users > 0)
        return;
    block_counts_collect(space);
    replay_finish(space);
    destroy(space);
}
