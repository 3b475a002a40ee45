#include "record/shield/supervisor.h"

#include "record/shield/listener.h"
#include "record/shield/view.h"
#include "util/clock.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Holds of one thread are summed over stretches of about this length. */
#define STRETCH_SECONDS 0.02

struct hold {
    pid_t tid;
    double start, end, seconds;
};

struct supervisor {
    struct run *run;
    struct journal *journal;
    named_pipe_list *pipes;
    struct seeds *seeds;
    struct listener listener;
    int stop;
    pthread_t thread;

    VEC(struct hold) holds;
};

static void add_rule(seccomp_filter *filter, const struct system_call *call, bool all_opens,
                     bool ipc, bool seeds)
{
    bool watched = false;
    switch (call->kind) {
    case CALL_OPEN:
        watched = all_opens || !call->flags;
        if (!watched)
            seccomp_return_if_field(filter, call->number, SECCOMP_ARGUMENT(call->flags), BPF_JSET,
                                    O_WRONLY | O_RDWR | O_CREAT | O_TRUNC, true,
                                    SECCOMP_RET_USER_NOTIF);
        break;
    case CALL_IPC_GET:
    case CALL_IPC_USE:
        watched = ipc;
        break;
    case CALL_RANDOM:
        watched = seeds;
        break;
    default:
        watched = call->kind >= CALL_OPEN_HOW && call->kind <= CALL_LINK;
        watched |= call->kind == CALL_BIND;
    }
    if (watched)
        seccomp_return_if(filter, BPF_JEQ, (uint32_t)call->number, true, SECCOMP_RET_USER_NOTIF);
}

static void watch_if_first_is(seccomp_filter *filter, int call, uint64_t value)
{
    seccomp_return_if_field(filter, call, SECCOMP_ARGUMENT(1), BPF_JEQ, (uint32_t)value, true,
                            SECCOMP_RET_USER_NOTIF);
}

/* The kernel remembers which calls a filter allows whatever their arguments, and skips it for
 * those. */
static seccomp_filter make_filter(const struct supervisor *supervisor)
{
    const struct clock_stub stub = clock_stub_of_host();
    bool all_opens = supervisor->pipes->count || named_pipes_are_near(supervisor->run->launch.argv);
    seccomp_filter filter = {0};
    seccomp_load(&filter, SECCOMP_FIELD(arch));
    seccomp_return_if(&filter, BPF_JEQ, system_call_architecture, false, SECCOMP_RET_ALLOW);
    seccomp_load(&filter, SECCOMP_FIELD(nr));
    for (size_t i = 0; i < system_call_count; i++)
        add_rule(&filter, &system_calls[i], all_opens, supervisor->journal->ipc_objects.count,
                 supervisor->seeds);
    if (supervisor->seeds && supervisor->seeds->vdso.patched) {
        ARRAY_EACH (early, stub.early_calls)
            watch_if_first_is(&filter, early->number, early->first_argument);
        watch_if_first_is(&filter, SYS_prctl, CLOCK_STUB_REQUEST);
        if (supervisor->run->regions)
            watch_if_first_is(&filter, SYS_prctl, supervisor->run->regions->announcement);
    }
    seccomp_return(&filter, SECCOMP_RET_ALLOW);
    return filter;
}

static bool is_ordinary(const struct location *location)
{
    return !location->failure && !location->is_anonymous && !location_is_the_kernels(location);
}

static enum call_verdict on_open(struct supervisor *supervisor, struct call *call,
                                 const struct location *at)
{
    int flags = call_open_flags(call);
    mode_t mode = at->node.info.st_mode;
    if (!at->node.exists ? flags & O_CREAT
                         : (flags & O_TMPFILE) == O_TMPFILE ||
                               (S_ISREG(mode) && open_flags_write(flags) && !(flags & O_EXCL)))
        journal_keep(supervisor->journal, at->path);
    if (!at->node.exists || !S_ISFIFO(mode) ||
        flags & (O_ACCMODE | O_PATH | O_DIRECTORY | O_EXCL) ||
        journal_is_settled(supervisor->journal, at->path))
        return CALL_PASSES;
    int fd = named_pipes_open(supervisor->pipes, at->path);
    fcntl(fd, F_SETFL, flags & O_NONBLOCK);
    int given = fd < 0 ? -1 : listener_give(&supervisor->listener, fd, flags & O_CLOEXEC);
    file_close(&fd);
    return given < 0 ? CALL_PASSES : call_answer(call, given);
}

static void on_two_names(struct journal *journal, const struct call *call,
                         const struct location *from)
{
    struct location to;
    view_locate_call(&(struct view){0}, call, true, &to);
    if (!is_ordinary(&to) || !from->node.exists)
        return;
    bool renames = call->is->kind == CALL_RENAME;
    if (is_ordinary(from)) {
        (renames ? journal_keep_moved : journal_keep)(journal, from->path);
        journal_keep_common_folder(journal, from->path, to.path);
    }
    if (renames && call->argument[call->is->flags] & RENAME_EXCHANGE)
        journal_keep_moved(journal, to.path);
    else if (renames || !to.node.exists)
        journal_keep_removed(journal, to.path);
}

/* What is in a folder that we can no longer enter is as good as gone. */
static bool locks_us_out(const struct call *call, mode_t mode)
{
    return S_ISDIR(mode) && call->is->mode &&
           ~call->argument[call->is->mode] & (S_IRUSR | S_IXUSR) && geteuid();
}

static void on_one_name(struct journal *journal, const struct call *call, const struct location *at)
{
    enum call_kind kind = call->is->kind;
    mode_t mode = at->node.info.st_mode;
    if (at->node.exists == (kind == CALL_CREATE || kind == CALL_BIND))
        return; /* the call will fail */
    if (kind == CALL_REMOVE)
        journal_keep_removed(journal, at->path);
    else if (at->node.exists && locks_us_out(call, mode))
        journal_keep_whole(journal, at->path);
    else if (!at->node.exists || (!S_ISCHR(mode) && !S_ISBLK(mode)))
        journal_keep(journal, at->path);
}

static enum call_verdict on_file_call(struct supervisor *supervisor, struct call *call)
{
    enum call_kind kind = call->is->kind;
    struct location at;
    if (kind == CALL_BIND)
        view_locate_socket(&(struct view){0}, call, call->argument[2], call->argument[3], KEEP_NAME,
                           &at);
    else
        view_locate_call(&(struct view){0}, call, false, &at);
    if (kind == CALL_RENAME || kind == CALL_LINK)
        on_two_names(supervisor->journal, call, &at);
    else if (is_ordinary(&at) && (kind == CALL_OPEN || kind == CALL_OPEN_HOW))
        return on_open(supervisor, call, &at);
    else if (is_ordinary(&at))
        on_one_name(supervisor->journal, call, &at);
    return CALL_PASSES;
}

static enum call_verdict on_call(struct supervisor *supervisor, struct call *call)
{
    struct seeds *seeds = supervisor->seeds;
    switch (call->is->kind) {
    case CALL_IPC_GET:
    case CALL_IPC_USE:
        journal_keep_ipc(supervisor->journal, call->is->ipc, call->is->kind == CALL_IPC_GET,
                         (int)call->argument[1]);
        return CALL_PASSES;
    case CALL_RANDOM:
        return seeds_record_random(seeds, call);
    case CALL_HARMLESS:
        if (call->number != SYS_prctl)
            vdso_patch(&seeds->vdso, call->tid, call->memory);
        else if (call->argument[1] == CLOCK_STUB_REQUEST)
            return seeds_record_clock(seeds, call);
        else /* markers time short regions by this clock */
            vdso_release(&seeds->vdso, call->tid, call->memory, STEADY_CLOCKS, 0);
        return CALL_PASSES;
    default:
        return on_file_call(supervisor, call);
    }
}

static void note_hold(struct supervisor *supervisor, pid_t tid, double start)
{
    const struct region_lookup *regions = supervisor->run->regions;
    double end = clock_seconds();
    if (regions)
        regions->discount(regions->context, tid, end - start);
    if (!supervisor->holds.count || VEC_LAST(supervisor->holds).tid != tid ||
        start > VEC_LAST(supervisor->holds).start + STRETCH_SECONDS)
        VEC_PUSH(supervisor->holds, (struct hold){tid, start});
    VEC_LAST(supervisor->holds).end = end;
    VEC_LAST(supervisor->holds).seconds += end - start;
}

static void *supervise(void *argument)
{
    struct supervisor *supervisor = argument;
    char path[PATH_MAX];
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (struct call call; listener_receive(&supervisor->listener, supervisor->stop, &call);) {
        double start = clock_seconds();
        call.memory = open(path_print(path, "/proc/%d/mem", call.tid), O_RDWR | O_CLOEXEC);
        /* A process can make its memory unreadable, as ssh-agent does. */
        if (call.memory < 0 && errno == EACCES && call.is->path)
            supervisor->journal->failure = EACCES;
        enum call_verdict verdict = call.memory < 0 ? CALL_PASSES : on_call(supervisor, &call);
        file_close(&call.memory);
        note_hold(supervisor, call.tid, start);
        listener_answer(&supervisor->listener, &call, verdict);
    }
    return NULL;
}

static bool install(void *listener)
{
    listener_install(listener);
    return true;
}

struct supervisor *supervisor_start(struct run *run, struct journal *journal,
                                    named_pipe_list *pipes, struct seeds *seeds)
{
    struct supervisor *supervisor = alloc_zeroed(1, sizeof *supervisor);
    *supervisor = (struct supervisor){run, journal, pipes, seeds, .stop = eventfd(0, EFD_CLOEXEC)};
    if (listener_open(&supervisor->listener, make_filter(supervisor)) && supervisor->stop >= 0 &&
        !pthread_create(&supervisor->thread, NULL, supervise, supervisor)) {
        run->launch.enter_shield = (struct child_step){install, &supervisor->listener};
        return supervisor;
    }
    listener_close(&supervisor->listener);
    file_close(&supervisor->stop);
    free(supervisor);
    return NULL;
}

/* A hold delayed the run only if no other thread went on working meanwhile. */
static double seconds_lost(const struct supervisor *supervisor)
{
    const struct samples *samples = &supervisor->run->timing.samples;
    const struct sample *next = samples->kept.items, *end = next + samples->kept.count;
    double lost = 0, zero = supervisor->run->launch.lineage->started,
           margin = samples_period(samples);
    VEC_EACH (hold, supervisor->holds) {
        bool others_worked = false;
        while (next < end && next->seconds < hold->start - zero - margin)
            next++;
        for (const struct sample *sample = next;
             sample < end && sample->seconds < hold->end - zero + margin; sample++)
            others_worked |= sample->thread != (uint32_t)hold->tid;
        lost += others_worked ? 0 : hold->seconds;
    }
    return lost;
}

bool supervisor_stop(struct supervisor *supervisor)
{
    struct outcome *outcome = &supervisor->run->timing.outcome;
    eventfd_write(supervisor->stop, 1);
    pthread_join(supervisor->thread, NULL);
    bool watched = supervisor->listener.fd >= 0;
    double lost = seconds_lost(supervisor);
    outcome->seconds -= lost < outcome->seconds ? lost : 0;
    listener_close(&supervisor->listener);
    file_close(&supervisor->stop);
    VEC_FREE(supervisor->holds);
    free(supervisor);
    return watched;
}
