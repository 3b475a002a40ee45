/* Calls that name files. In an overlay they go ahead; in a mirror they get the place in our tree.
 */
#include "record/shield/guard_parts.h"

#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first three fields of struct open_how, which is all that it has so far. */
struct how {
    uint64_t flags, mode, resolve;
};

static enum call_verdict aim(struct call *call, bool second, const char *host, const char *ending)
{
    const struct system_call *is = call->is;
    char path[PATH_MAX];
    struct how how;
    int argument = second ? is->second_path : is->path;
    if (is->by_path) {
        call->number = is->by_path;
        argument = is->folder;
    }
    /* Its limits on the lookup would refuse our absolute path. */
    if (is->kind == CALL_OPEN_HOW && call_read(call, call->argument[is->flags], &how, sizeof how)) {
        how.resolve = 0;
        call_replace(call, is->flags, &how, sizeof how);
        call->argument[is->flags + 1] = sizeof how;
    }
    return call_replace_path(call, argument, path_print(path, "%s%s", host, ending));
}

enum call_verdict files_redirect(struct call *call, const char *path)
{
    return aim(call, false, path, "");
}

static enum call_verdict leave_in_overlay(struct call *call, const struct location *at, bool second)
{
    if (!at->is_indirect)
        return CALL_PASSES;
    return at->failure ? call_answer(call, -at->failure) : aim(call, second, at->path, at->ending);
}

enum call_verdict files_leave(const struct guard *guard, struct call *call,
                              const struct location *at)
{
    char given[PATH_MAX];
    if (!guard->view.mirror)
        return leave_in_overlay(call, at, false);
    if (at->failure)
        return call_answer(call, -at->failure);
    /* A script gets the path that it was started by, so that is left alone if it leads to the same
     * file. */
    struct location real;
    if (call->is->kind == CALL_EXEC && !at->node.is_private) {
        view_locate_call(&(struct view){0}, call, false, &real);
        if (text_equal(real.path, at->node.host))
            return CALL_PASSES;
    }
    bool same = !call_read_path(call, call->is->path, given) && text_equal(given, at->node.host);
    return same ? CALL_PASSES : aim(call, false, at->node.host, at->ending);
}

static enum call_verdict fail_in_mirror(struct guard *guard, struct call *call,
                                        const struct location *at)
{
    int cause = errno;
    if (cause != EFBIG && cause != ENOSPC && cause != EDQUOT)
        return call_answer(call, -cause);
    guard_set_refusal(
        guard,
        text_format(
            "to change %s, of which there is no room for a copy (see --copy-limit and TMPDIR)",
            at->path));
    return CALL_ENDS_RUN;
}

/* Whether the kernel can be left to do it, wherever it leads. */
static bool needs_no_copy(const struct guard *guard, const struct location *at)
{
    return !guard->view.mirror || at->failure || at->node.is_exempt;
}

bool files_prepare_open(const struct guard *guard, const struct location *at, int flags,
                        char host[PATH_MAX])
{
    const struct mirror *mirror = guard->view.mirror;
    const struct mirror_node *node = &at->node;
    path_print(host, "%s", node->host);
    if (needs_no_copy(guard, at))
        return true;
    if (!node->exists || (flags & O_CREAT && flags & O_EXCL))
        return !(flags & O_CREAT) || mirror_pin(mirror, at->path, host);
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return !S_ISDIR(node->info.st_mode) || mirror_copy(mirror, at->path, true, host);
    if (S_ISDIR(node->info.st_mode))
        return !node->is_private || flags & O_PATH || mirror_pin_entries(mirror, at->path, host);
    if (!S_ISREG(node->info.st_mode) || !open_flags_write(flags))
        return true;
    if (access(node->host, W_OK))
        return false;
    /* What is only written can do without its content, if that is too large. */
    return mirror_copy(mirror, at->path, !(flags & O_TRUNC), host) ||
           (errno == EFBIG && (flags & O_ACCMODE) == O_WRONLY &&
            mirror_copy(mirror, at->path, false, host));
}

static enum call_verdict on_open(struct guard *guard, struct call *call, const struct location *at)
{
    char host[PATH_MAX];
    int flags = call_open_flags(call);
    mode_t mode = at->node.info.st_mode;
    bool exclusive = flags & O_CREAT && flags & O_EXCL,
         special = at->node.exists && (S_ISFIFO(mode) || S_ISCHR(mode) || S_ISBLK(mode));
    if (!at->failure && !(flags & O_PATH) &&
        (location_is_the_kernels(at) || (special && !exclusive)))
        return special_files_open(guard, call, at, flags);
    /* A program that walks $TMPDIR would find its own view in there, without end. */
    if (guard->view.mirror && at->node.exists && S_ISDIR(mode) &&
        text_equal(at->path, guard->scratch->path))
        return files_redirect(call, path_print(host, "%s/empty", guard->view.mirror->base));
    if (!files_prepare_open(guard, at, flags, host))
        return fail_in_mirror(guard, call, at);
    if (needs_no_copy(guard, at) ||
        (text_equal(host, at->node.host) && !open_flags_write(flags) && !(flags & O_CREAT)))
        return files_leave(guard, call, at);
    /* A real file that is there is only read. Should it go meanwhile, it must not be created. */
    if (call->is->kind == CALL_OPEN && call->is->flags &&
        !path_below(host, guard->view.mirror->base))
        call->argument[call->is->flags] &= ~(uint64_t)O_CREAT;
    return aim(call, false, host, at->ending);
}

static enum call_verdict on_change(struct guard *guard, struct call *call,
                                   const struct location *at)
{
    char host[PATH_MAX];
    mode_t mode = at->node.info.st_mode;
    if (at->failure || !at->node.exists)
        return call_answer(call, at->failure ? -at->failure : -ENOENT);
    if (at->is_anonymous && guard_task(guard, special_files_process(at)))
        return CALL_PASSES;
    /* Read-only mounts do not cover the devices and pipes that it inherits. */
    if (location_is_the_kernels(at) || S_ISCHR(mode) || S_ISBLK(mode) ||
        (guard->view.mirror && !at->node.is_private && (S_ISFIFO(mode) || S_ISSOCK(mode))))
        return call_answer(call, 0);
    if (!guard->view.mirror)
        return files_leave(guard, call, at);
    if (at->node.is_exempt)
        return aim(call, false, at->node.host, at->ending);
    return mirror_copy(guard->view.mirror, at->path, true, host)
               ? aim(call, false, host, at->ending)
               : fail_in_mirror(guard, call, at);
}

/* Sets the place in our tree of a name that is to come or go. */
static bool prepare_name(struct guard *guard, const struct call *call, const struct location *at,
                         bool second, char host[PATH_MAX])
{
    struct mirror *mirror = guard->view.mirror;
    enum call_kind kind = call->is->kind;
    errno = at->failure ? at->failure : EPERM;
    path_print(host, "%s", at->node.host);
    if (at->failure || (location_is_the_kernels(at) && !at->is_anonymous))
        return false;
    if (at->is_anonymous)
        return kind == CALL_LINK && !second && guard_task(guard, special_files_process(at));
    if (at->node.is_exempt)
        return true;
    if (kind == CALL_LINK && !second)
        return !at->node.exists || !S_ISREG(at->node.info.st_mode)
                   ? mirror_pin(mirror, at->path, host)
                   : mirror_copy(mirror, at->path, true, host);
    if (kind == CALL_RENAME && (!second || call->argument[call->is->flags] & RENAME_EXCHANGE))
        return mirror_pin_moved(mirror, at->path, host);
    return (kind == CALL_RENAME || kind == CALL_REMOVE ? mirror_pin_entries
                                                       : mirror_pin)(mirror, at->path, host);
}

static enum call_verdict on_names(struct guard *guard, struct call *call,
                                  const struct location *first)
{
    char host[PATH_MAX], second_host[PATH_MAX];
    struct location second;
    bool has_second = call->is->second_path;
    if (has_second)
        view_locate_call(&guard->view, call, true, &second);
    if (!guard->view.mirror)
        return leave_in_overlay(call, first, false) == CALL_ANSWERED ||
                       (has_second && leave_in_overlay(call, &second, true) == CALL_ANSWERED)
                   ? CALL_ANSWERED
                   : CALL_FOLLOWED;
    if (!prepare_name(guard, call, first, false, host))
        return fail_in_mirror(guard, call, first);
    if (!has_second)
        return aim(call, false, host, first->ending);
    if (!prepare_name(guard, call, &second, true, second_host))
        return fail_in_mirror(guard, call, &second);
    if (first->node.is_exempt != second.node.is_exempt)
        return call_answer(call, -EXDEV);
    if (call->is->kind == CALL_LINK &&
        call->is->flags) /* the path has been followed as far as it is to be */
        call->argument[call->is->flags] = first->is_anonymous ? AT_SYMLINK_FOLLOW : 0;
    aim(call, false, host, first->ending);
    return aim(call, true, second_host, second.ending);
}

/* The kernel names an open file by its place in our tree. */
static bool read_kernels_link(const struct guard *guard, const char *link, char target[PATH_MAX])
{
    bool ok = guard->view.mirror && node_read_link(link, target) && *target == '/';
    if (ok)
        mirror_to_view(guard->view.mirror, target);
    return ok;
}

static enum call_verdict on_read_link(const struct guard *guard, struct call *call,
                                      const struct location *at)
{
    char target[PATH_MAX];
    const uint64_t *buffer = &call->argument[call->is->path + 1];
    if (fnmatch("/proc/[0-9]*/*", at->path, 0) || (int)buffer[1] <= 0 ||
        !read_kernels_link(guard, at->node.host, target))
        return files_leave(guard, call, at);
    size_t length = MIN(strlen(target), (size_t)(int)buffer[1]);
    return call_answer(call, call_write(call, buffer[0], target, length) ? (long)length : -EFAULT);
}

static enum call_verdict on_get_folder(const struct guard *guard, struct call *call)
{
    char link[PATH_MAX], folder[PATH_MAX];
    struct stat info;
    if (stat(path_print(link, "/proc/%d/cwd", call->tid), &info) || !info.st_nlink ||
        !read_kernels_link(guard, link, folder))
        return CALL_PASSES;
    size_t length = strlen(folder) + 1;
    return call_answer(call, length > call->argument[2]                            ? -ERANGE
                             : call_write(call, call->argument[1], folder, length) ? (long)length
                                                                                   : -EFAULT);
}

/* Some requests change a file's flags or layout through a descriptor that is only open for reading.
 */
static enum call_verdict on_ioctl(const struct guard *guard, struct call *call)
{
    char link[PATH_MAX], target[PATH_MAX];
    struct stat info;
    path_print(link, "/proc/%d/fd/%d", call->tid, (int)call->argument[1]);
    bool real = guard->view.mirror && !stat(link, &info) &&
                (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) || S_ISBLK(info.st_mode)) &&
                info.st_nlink && node_read_link(link, target) && *target == '/' &&
                !path_below(target, guard->view.mirror->base);
    return real ? call_answer(call, -ENOTTY) : CALL_PASSES;
}

/* fstat comes as a call with an empty path, and needs nothing from us. */
static bool looks_at_descriptor(const struct call *call)
{
    char first = 0;
    return call->is->kind <= CALL_READ_LINK &&
           (!call_read(call, call->argument[call->is->path], &first, 1) || !first);
}

static enum call_verdict decide(struct guard *guard, struct call *call)
{
    struct location at;
    view_locate_call(&guard->view, call, false, &at);
    switch (call->is->kind) {
    case CALL_LOOK:
    case CALL_EXEC:
        return files_leave(guard, call, &at);
    case CALL_READ_LINK:
        return on_read_link(guard, call, &at);
    case CALL_OPEN:
    case CALL_OPEN_HOW:
        return on_open(guard, call, &at);
    case CALL_CHANGE:
        return on_change(guard, call, &at);
    default:
        return on_names(guard, call, &at);
    }
}

enum call_verdict files_on_entry(struct guard *guard, struct call *call)
{
    if (call->is->kind == CALL_GET_FOLDER)
        return on_get_folder(guard, call);
    if (call->is->kind == CALL_IOCTL)
        return on_ioctl(guard, call);
    if (looks_at_descriptor(call))
        return CALL_PASSES;
    scratch_lock(guard->scratch);
    enum call_verdict verdict = decide(guard, call);
    scratch_unlock(guard->scratch);
    return verdict;
}

void files_on_exit(struct guard *guard, struct call *call)
{
    struct location at;
    if (call->is->kind == CALL_OPEN || call->is->kind == CALL_OPEN_HOW)
        special_files_opened(guard, call);
    if (call->is->kind != CALL_CREATE || call->result < 0)
        return;
    view_locate_call(&guard->view, call, false, &at);
    guard_note_node(guard, &at);
}
