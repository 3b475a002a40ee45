#include "record/translator/arena_file.h"

#include "record/run/trace.h"
#include "record/translator/inject.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AREAS_ADDRESS (ARENA_ADDRESS + CODE_END_OFFSET)
#define MAX_AREAS 65536
#define PAGE_BYTES 4096ULL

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
    VEC_PUSH(space->areas, memory);
    return true;
}

/* Any two bytes of code that read as `syscall` will do. The vDSO, which comes last, has some. */
static uint64_t find_syscall(struct space *space, pid_t tid)
{
    uint8_t wanted[2];
    emit_syscall(&(struct code){wanted, 0});
    mapping_list mappings = {0};
    uint64_t address = 0;
    mappings_read(&mappings, space->run->modules, space->pid, tid);
    for (size_t i = mappings.count; !address && i-- > 0;) {
        const struct mapping *mapping = &mappings.items[i];
        uint8_t bytes[PAGE_BYTES];
        for (uint64_t at = mapping->start; !address && at < mapping->end && !mapping->changeable;
             at += sizeof bytes) {
            const uint8_t *found =
                memmem(bytes, space_read(space, at, bytes, sizeof bytes), wanted, sizeof wanted);
            address = found ? at + (uint64_t)(found - bytes) : 0;
        }
    }
    VEC_FREE(mappings);
    return address;
}

static bool map_code(struct space *space)
{
    uint8_t *earlier = space->arena, *arena = map_here(space, 0, CODE_END_OFFSET);
    ssize_t bytes = earlier ? space->cache.writer.code.at - LOOKUP_BYTES : 0;
    if (!arena)
        return false;
    space->arena = arena;
    if (!earlier)
        return true;
    bool copied =
        pwrite(space->arena_fd, earlier + LOOKUP_BYTES, (size_t)bytes, LOOKUP_BYTES) == bytes;
    munmap(earlier, CODE_END_OFFSET);
    return copied;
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
    if (!succeeded(fd) ||
        (space->arena_fd = trace_open_proc(tid, text_format("fd/%ld", fd), O_RDWR)) < 0 ||
        !add_area(space) || !map_code(space))
        return false;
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

bool arena_file_add_area(struct space *space, pid_t tid)
{
    return (space->areas.count ? enlarge : map_arena)(space, tid);
}

void arena_file_close(struct space *space)
{
    VEC_EACH (area, space->areas)
        munmap(*area, THREAD_AREA_BYTES);
    VEC_FREE(space->areas);
    if (space->arena_fd >= 0)
        close(space->arena_fd);
    space->arena_fd = -1;
}
