#include "record/translator/paths.h"

#include "record/run/trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NONE (-1)
#define CALL_OPENAT2 437
#define CALL_FACCESSAT2 439
#define CALL_FCHMODAT2 452

enum use {
    LOOK,
    LOOK_AT_LINK,
    OPEN,
    OPEN_BY_STRUCT,
    CREATE_FILE,
    CHANGE,
    CREATE,
    MAKE_FOLDER,
    REMOVE,
    REMOVE_FOLDER,
    RENAME
};

/* Positions of arguments. A folder's descriptor, in the calls that take one, comes just before its
 * path. */
static const struct call {
    int number;
    enum use use;
    bool at;
    int path, flags, second_path;
} calls[] = {
    {SYS_open, OPEN, false, 0, 1, NONE},
    {SYS_openat, OPEN, true, 1, 2, NONE},
    {CALL_OPENAT2, OPEN_BY_STRUCT, true, 1, 2, NONE},
    {SYS_creat, CREATE_FILE, false, 0, NONE, NONE},
    {SYS_stat, LOOK, false, 0, NONE, NONE},
    {SYS_lstat, LOOK_AT_LINK, false, 0, NONE, NONE},
    {SYS_newfstatat, LOOK, true, 1, 3, NONE},
    {SYS_statx, LOOK, true, 1, 2, NONE},
    {SYS_access, LOOK, false, 0, NONE, NONE},
    {SYS_faccessat, LOOK, true, 1, NONE, NONE},
    {CALL_FACCESSAT2, LOOK, true, 1, 3, NONE},
    {SYS_execve, LOOK, false, 0, NONE, NONE},
    {SYS_truncate, CHANGE, false, 0, NONE, NONE},
    {SYS_chmod, CHANGE, false, 0, NONE, NONE},
    {SYS_fchmodat, CHANGE, true, 1, NONE, NONE},
    {CALL_FCHMODAT2, CHANGE, true, 1, NONE, NONE},
    {SYS_utimensat, CHANGE, true, 1, NONE, NONE},
    {SYS_symlink, CREATE, false, 1, NONE, NONE},
    {SYS_symlinkat, CREATE, true, 2, NONE, NONE},
    {SYS_mknodat, CREATE, true, 1, NONE, NONE},
    {SYS_link, CREATE, false, 1, NONE, NONE},
    {SYS_linkat, CREATE, true, 3, NONE, NONE},
    {SYS_mkdir, MAKE_FOLDER, false, 0, NONE, NONE},
    {SYS_mkdirat, MAKE_FOLDER, true, 1, NONE, NONE},
    {SYS_unlink, REMOVE, false, 0, NONE, NONE},
    {SYS_unlinkat, REMOVE, true, 1, 2, NONE},
    {SYS_rmdir, REMOVE_FOLDER, false, 0, NONE, NONE},
    {SYS_rename, RENAME, false, 0, NONE, 1},
    {SYS_renameat, RENAME, true, 1, NONE, 3},
    {SYS_renameat2, RENAME, true, 1, 4, 3},
};

int paths_call_number(size_t index)
{
    return index < COUNT_OF(calls) ? calls[index].number : -1;
}

static unsigned long long *argument(struct user_regs_struct *r, int position)
{
    unsigned long long *const all[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    return all[position];
}

/* False for a path that is none, or that means something else to us than to the program. */
static bool read_path(struct thread *thread, const struct call *call, int position, char *path,
                      size_t size)
{
    char given[PATH_MAX];
    size_t length = space_read(thread->space, *argument(&thread->registers, position), given, 256);
    if (!memchr(given, 0, length))
        length =
            space_read(thread->space, *argument(&thread->registers, position), given, sizeof given);
    if (!memchr(given, 0, length) || !given[0] || !strncmp(given, "/proc/", 6) ||
        (!strncmp(given, "/dev/", 5) && strncmp(given, "/dev/shm/", 9) != 0))
        return false;
    int folder = call->at ? (int)*argument(&thread->registers, position - 1) : AT_FDCWD;
    if (given[0] == '/')
        snprintf(path, size, "%s", given);
    else if (folder == AT_FDCWD)
        snprintf(path, size, "/proc/%d/cwd/%s", thread->tid, given);
    else
        snprintf(path, size, "/proc/%d/fd/%d/%s", thread->tid, folder, given);
    return true;
}

static const char *redirect(struct thread *thread, const struct call *call, const char *path,
                            uint64_t flags)
{
    struct shadow *shadow = thread->space->run->shadow;
    switch (call->use) {
    case OPEN_BY_STRUCT:
        space_read(thread->space, flags, &flags, sizeof flags);
        /* fall through */
    case OPEN:
        shadow->caller = thread->tid;
        return shadow_open(shadow, path, (int)flags);
    case CREATE_FILE:
        return shadow_open(shadow, path, O_WRONLY | O_CREAT | O_TRUNC);
    case CHANGE:
        return shadow_change(shadow, path);
    case CREATE:
        return shadow_create(shadow, path);
    default:
        return shadow_look(shadow, path, call->use == LOOK && !(flags & AT_SYMLINK_NOFOLLOW));
    }
}

static int answer(struct thread *thread, const struct call *call, const char *path, uint64_t flags)
{
    struct shadow *shadow = thread->space->run->shadow;
    char second[PATH_MAX + 64];
    if (call->use == MAKE_FOLDER)
        return shadow_make_folder(shadow, path);
    if (call->use != RENAME)
        return shadow_remove(shadow, path, call->use == REMOVE_FOLDER || flags & AT_REMOVEDIR);
    return read_path(thread, call, call->second_path, second, sizeof second)
               ? shadow_rename(shadow, path, second, (unsigned)flags)
               : SHADOW_PASS;
}

enum path_verdict paths_on_entry(struct thread *thread, long *result)
{
    char path[PATH_MAX + 64];
    const struct call *call = calls;
    while (call < calls + COUNT_OF(calls) && (uint64_t)call->number != thread->registers.orig_rax)
        call++;
    if (call == calls + COUNT_OF(calls) || !thread->space->run->shadow)
        return PATH_NOT_ONE;
    if (!read_path(thread, call, call->path, path, sizeof path))
        return PATH_UNTOUCHED;
    uint64_t flags = call->flags == NONE ? 0 : *argument(&thread->registers, call->flags);
    if (call->use >= MAKE_FOLDER)
        return (*result = answer(thread, call, path, flags)) == SHADOW_PASS ? PATH_UNTOUCHED
                                                                            : PATH_ANSWERED;
    const char *copy = redirect(thread, call, path, flags);
    if (!copy)
        return PATH_UNTOUCHED;
    struct user_regs_struct changed = thread->registers;
    snprintf(thread->area->path, sizeof thread->area->path, "%s", copy);
    *argument(&changed, call->path) =
        thread_area_address(thread) + offsetof(struct thread_area, path);
    ptrace(PTRACE_SETREGS, thread->tid, 0L, &changed);
    return PATH_REDIRECTED;
}
