/* Opening what is no ordinary file. Neither an overlay nor a read-only mount keeps writes from
 * these. */
#include "record/shield/guard_parts.h"

#include "util/file.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* These keep nothing once they are closed: sources, sinks, accelerators and the networks of MPI. */
static const char *const harmless_devices[] = {"/dev/null",
                                               "/dev/zero",
                                               "/dev/full",
                                               "/dev/random",
                                               "/dev/urandom",
                                               "/dev/ptmx",
                                               "/dev/pts/ptmx",
                                               "/dev/nvidia*",
                                               "/dev/dri/*",
                                               "/dev/kfd",
                                               "/dev/dxg",
                                               "/dev/accel/*",
                                               "/dev/gdrdrv",
                                               "/dev/infiniband/*",
                                               "/dev/hfi1*",
                                               "/dev/cxi*",
                                               "/dev/xpmem",
                                               "/dev/knem",
                                               NULL};

pid_t special_files_process(const struct location *at)
{
    const char *rest = path_below(at->path, "/proc");
    return rest && *rest ? (pid_t)strtol(rest + 1, NULL, 10) : 0;
}

static enum call_verdict discard(struct call *call)
{
    return files_redirect(call, "/dev/null");
}

static enum call_verdict cannot_read(struct guard *guard, const char *path)
{
    guard_set_refusal(guard,
                      text_format("to read the pipe %s, which gives its data only once (it is "
                                  "replayed if the command names it)",
                                  path));
    return CALL_ENDS_RUN;
}

/* We reach it through the view too: an overlay gives a named pipe an identity of its own. */
static int open_in_view(const struct guard *guard, const char *path, int flags)
{
    char host[PATH_MAX];
    return open(path_print(host, "%s%s", guard->view.root ? guard->view.root : "", path),
                flags | O_NONBLOCK | O_CLOEXEC);
}

static char *replay_path(const struct guard *guard, const struct named_pipe *pipe,
                         char path[PATH_MAX])
{
    return path_print(path, "%s/pipe-%d-%td", guard->scratch->path, getpid(),
                      pipe - guard->pipes->items);
}

static enum call_verdict open_named_pipe(struct guard *guard, struct call *call,
                                         const struct location *at, int flags)
{
    char path[PATH_MAX];
    int mode = flags & O_ACCMODE;
    if (guard_made_node(guard, &at->node.info) || at->node.is_exempt)
        return files_leave(guard, call, at);
    if (named_pipes_include(guard->pipes, at->path)) {
        struct named_pipe *pipe =
            mode == O_RDONLY ? named_pipes_next(guard->pipes, at->path) : NULL;
        if (!pipe)
            return discard(call);
        mkfifo(replay_path(guard, pipe, path), 0600);
        pipe->holder = open_in_view(guard, path, O_RDWR);
        pipe->opener = call->tid;
        return files_redirect(call, path);
    }
    /* A program that opens both ends at once is talking to itself. */
    path_print(path, "%s/pipe-%016llx", guard->scratch->path,
               (unsigned long long)hash_bytes(at->path, strlen(at->path)));
    if (mode == O_RDWR)
        mkfifo(path, 0600);
    if (!access(path, F_OK))
        return files_redirect(call, path);
    return mode == O_WRONLY ? discard(call) : cannot_read(guard, at->path);
}

/* What is written to a named pipe before a reader has it open is lost, so the replay starts only
 * now. */
void special_files_opened(struct guard *guard, const struct call *call)
{
    char path[PATH_MAX];
    VEC_EACH (pipe, *guard->pipes) {
        if (pipe->opener != call->tid)
            continue;
        pipe->opener = 0;
        pipe->used = call->result >= 0;
        if (pipe->used)
            relay_replay_to(pipe->relay,
                            open_in_view(guard, replay_path(guard, pipe, path), O_WRONLY));
        file_close(&pipe->holder);
    }
}

static bool is_since(struct timespec time, struct timespec start)
{
    return time.tv_sec != start.tv_sec ? time.tv_sec > start.tv_sec : time.tv_nsec >= start.tv_nsec;
}

static enum call_verdict open_device(struct guard *guard, struct call *call,
                                     const struct location *at, int flags)
{
    bool pseudo_terminal = path_below(at->path, "/dev/pts");
    if (text_matches_any(at->path, harmless_devices) ||
        (S_ISBLK(at->node.info.st_mode) && !open_flags_write(flags)) ||
        (pseudo_terminal && is_since(at->node.info.st_ctim, guard->started)))
        return files_leave(guard, call, at);
    if (pseudo_terminal || text_equal(at->path, "/dev/tty") || (flags & O_ACCMODE) == O_WRONLY)
        return discard(call);
    return guard_refuse(guard, call, EACCES, text_format("to open the device %s", at->path));
}

enum call_verdict special_files_open(struct guard *guard, struct call *call,
                                     const struct location *at, int flags)
{
    mode_t mode = at->node.info.st_mode;
    pid_t process = special_files_process(at);
    if (!location_is_the_kernels(at))
        return S_ISFIFO(mode) ? open_named_pipe(guard, call, at, flags)
                              : open_device(guard, call, at, flags);
    /* Ranks share memory by opening each other's memory files. */
    bool memory =
        at->is_anonymous && S_ISREG(mode) && (process == guard->stand_in || guard->is_rank);
    if (!at->node.exists || guard_task(guard, process) || memory)
        return files_leave(guard, call, at);
    if (open_flags_write(flags))
        return discard(call);
    return S_ISFIFO(mode) ? cannot_read(guard, at->path) : files_leave(guard, call, at);
}
