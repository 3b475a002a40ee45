/*
 * The run's processes go by the ids that they had in the first run, and can signal or change only
 * each other. The nth child of a thread repeats the nth child of the thread that that one repeats.
 */
#include "record/shield/guard_parts.h"

#include "record/run/trace.h"
#include "util/clock.h"
#include "util/file.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct task *guard_task(const struct guard *guard, pid_t tid)
{
    uint32_t index = hashmap_get(&guard->by_tid, (uint64_t)tid);
    return index == NO_INDEX ? NULL : &guard->tasks.items[index];
}

pid_t guard_alias(const struct guard *guard, pid_t tid)
{
    const struct task *task = guard ? guard_task(guard, tid) : NULL;
    return task ? task->alias : tid;
}

static pid_t real_id(const struct guard *guard, pid_t alias)
{
    uint32_t index = hashmap_get(&guard->by_alias, (uint64_t)alias);
    return index == NO_INDEX ? alias : guard->tasks.items[index].tid;
}

pid_t processes_real_id(const void *guard, pid_t alias)
{
    return alias == getpid() ? ((const struct guard *)guard)->stand_in : real_id(guard, alias);
}

static pid_t next_child(struct seeds *seeds, pid_t parent)
{
    struct thread_seeds *earlier = seeds_of(seeds, parent);
    return earlier->children_used < earlier->children.count
               ? earlier->children.items[earlier->children_used++]
               : 0;
}

void guard_on_birth(struct guard *guard, pid_t parent, pid_t pid, pid_t tid)
{
    const struct task *elder = guard_task(guard, parent);
    struct seeds *seeds = guard->seeds;
    struct task task = {tid, pid, .alias = tid, .alive = true};
    if (seeds)
        task.earlier = elder && !elder->earlier ? 0 : next_child(seeds, elder ? elder->earlier : 0);
    for (int family = 0; seeds && family < CLOCK_FAMILIES; family++)
        task.shift[family] =
            elder ? elder->shift[family] : clock_nanoseconds(CLOCK_MONOTONIC) - seeds->started;
    /* The id must be free: the first run may have left that process running. */
    if (task.earlier && tid == pid && kill(task.earlier, 0) && errno == ESRCH)
        task.alias = task.earlier;
    hashmap_put(&guard->by_tid, (uint64_t)tid, (uint32_t)guard->tasks.count);
    hashmap_put(&guard->by_alias, (uint64_t)task.alias, (uint32_t)guard->tasks.count);
    VEC_PUSH(guard->tasks, task);
}

void guard_on_exec(struct guard *guard, pid_t tid, int memory)
{
    if (guard->seeds)
        vdso_patch(&guard->seeds->vdso, tid, memory);
}

/* It stays known, for its parent has yet to wait for it. */
void guard_on_death(struct guard *guard, pid_t tid)
{
    struct task *task = guard_task(guard, tid);
    if (task)
        task->alive = false;
}

bool guard_is_stuck(struct guard *guard)
{
    /* A loop that sleeps and looks again uses less of a CPU than this. */
    const double idle_share = 0.005, every_seconds = 1;
    double now = clock_seconds(), used = 0;
    if (now < guard->checked_at + every_seconds)
        return false;
    VEC_EACH (task, guard->tasks) {
        char text[128];
        double total = task->alive && trace_read_proc(task->tid, "schedstat", text, sizeof text)
                           ? strtod(text, NULL) * 1e-9
                           : 0;
        /* A thread that has come or gone since is progress too, and so is any of which the kernel
         * keeps no account. */
        used += task->alive ? (total > 0 ? fabs(total - task->cpu_seconds) : 1)
                            : task->cpu_seconds >= 0;
        task->cpu_seconds = task->alive ? total : -1;
    }
    /* Each look counts the same, since the job may have been suspended in between. */
    guard->waited_seconds =
        used < idle_share * every_seconds ? guard->waited_seconds + every_seconds : 0;
    guard->checked_at = now;
    return guard->waited_seconds > guard->patience_seconds;
}

static bool is_ours(const struct guard *guard, pid_t tid)
{
    const struct task *task = guard_task(guard, tid);
    return task && task->alive;
}

/* A negative number names a process group, by its leader. Returns whether the argument changed. */
static bool make_real(const struct guard *guard, struct call *call, int argument)
{
    pid_t given = (pid_t)call->argument[argument],
          real = given < -1 ? -real_id(guard, -given) : real_id(guard, given);
    if (argument && real != given)
        call->argument[argument] = (uint64_t)real;
    return argument && real != given;
}

/* A group may hold roofline and the rest of the shell's pipeline too, so we signal its members
 * ourselves. */
static enum call_verdict signal_group(const struct guard *guard, struct call *call, pid_t target)
{
    pid_t group = target ? -target : getpgid(call->tid);
    int result = -ESRCH;
    VEC_EACH (task, guard->tasks)
        if (task->alive && task->tid == task->pid &&
            (target == -1 ? task->pid != call->pid : getpgid(task->pid) == group))
            result = kill(task->pid, (int)call->argument[call->is->flags]) ? -errno : 0;
    return call_answer(call, result == -ESRCH && !kill(target, 0) ? 0 : result);
}

static pid_t process_of_descriptor(const struct call *call)
{
    char path[PATH_MAX], text[1024];
    const char *line =
        file_read_start(path_print(path, "/proc/%d/fdinfo/%d", call->tid, (int)call->argument[1]),
                        text, sizeof text)
            ? strstr(text, "\nPid:")
            : NULL;
    return line ? (pid_t)strtol(line + strlen("\nPid:"), NULL, 10) : 0;
}

enum call_verdict processes_on_entry(struct guard *guard, struct call *call)
{
    const struct system_call *is = call->is;
    bool changed = make_real(guard, call, is->pid) + make_real(guard, call, is->second_pid);
    pid_t target = (pid_t)call->argument[is->pid];
    switch (is->kind) {
    case CALL_SIGNAL:
        if (target <= 0)
            return signal_group(guard, call, target);
        if (is_ours(guard, target))
            break;
        call->argument[is->flags] = 0; /* which only asks whether it is there */
        return CALL_FOLLOWED;
    case CALL_SIGNAL_BY_FD:
        if (!is_ours(guard, process_of_descriptor(call)))
            call->argument[2] = call->argument[3] = 0;
        return CALL_FOLLOWED;
    case CALL_CHANGE_PROCESS:
        if (target && !is_ours(guard, target))
            return call_answer(call, 0);
        break;
    case CALL_WRITE_PROCESS:
        if (!is_ours(guard, target) && !guard->is_rank)
            return call_answer(call, -EPERM);
        break;
    case CALL_WAIT_ID:
        if (call->argument[1] == P_PID || call->argument[1] == P_PGID)
            make_real(guard, call, 2);
        return CALL_FOLLOWED;
    default:
        break;
    }
    return changed || is->returns_pid ? CALL_FOLLOWED : CALL_PASSES;
}

void processes_on_exit(struct guard *guard, struct call *call)
{
    uint64_t field = call->argument[3] + offsetof(siginfo_t, si_pid);
    pid_t pid;
    if (call->is->returns_pid)
        call->result = guard_alias(guard, (pid_t)call->result);
    if (call->is->kind == CALL_WAIT_ID && call->argument[3] &&
        call_read(call, field, &pid, sizeof pid)) {
        pid = guard_alias(guard, pid);
        call_write(call, field, &pid, sizeof pid);
    }
}
