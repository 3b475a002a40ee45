#include "record/translator/tracees.h"

#include "record/run/trace.h"

#include <sched.h>
#include <sys/syscall.h>

/* With fewer, a thread that wakes often would keep taking a core from those that work. */
#define IDLE_BATCHES 32

/* What an interrupted system call returns inside the kernel. */
enum { RESTART_FIRST = 512, RESTART_NO_HANDLER = 514, RESTART_BY_BLOCK = 516 };

struct thread *tracees_thread(struct tracees *tracees, pid_t tid)
{
    VEC_EACH (thread, tracees->threads)
        if ((*thread)->tid == tid)
            return *thread;
    struct thread *thread = alloc_zeroed(1, sizeof *thread);
    thread->pid = thread->tid = tid;
    VEC_PUSH(tracees->threads, thread);
    return thread;
}

void tracees_forget(struct tracees *tracees, pid_t tid)
{
    VEC_EACH (thread, tracees->threads) {
        if ((*thread)->tid == tid) {
            if (tracees->run->guard)
                guard_on_death(tracees->run->guard, tid);
            thread_vacate(*thread);
            free(*thread);
            *thread = tracees->threads.items[--tracees->threads.count];
            return;
        }
    }
}

/* Setting a thread up fails harmlessly if it is killed meanwhile: its death is reported next. */
static bool was_killed(struct thread *thread)
{
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info) ||
           info.si_code >> 8 == PTRACE_EVENT_EXIT;
}

/* Does what the kernel would have done for a thread that we interrupted in a system call. */
static void restart_system_call(thread_context *registers)
{
    long long cause = -(long long)CONTEXT_RESULT(*registers);
    if (!context_is_in_call(registers) || cause < RESTART_FIRST ||
        (cause > RESTART_NO_HANDLER && cause != RESTART_BY_BLOCK))
        return;
    context_prepare_call(registers, CONTEXT_PC(*registers) - SYSCALL_BYTES,
                         cause == RESTART_BY_BLOCK ? SYS_restart_syscall
                                                   : (long)CONTEXT_CALL(*registers));
}

bool tracees_resume(struct tracees *tracees, struct thread *thread)
{
    if (tracees->phase == WINDOW_INSIDE) {
        if (!thread_settle(thread, tracees->error))
            return was_killed(thread);
        restart_system_call(&thread->registers);
        return thread_enter_translation(thread, false, tracees->error);
    }
    thread->state = THREAD_NATIVE;
    CONTEXT_THREAD_AREA(thread->registers) = 0;
    thread_write_registers(thread);
    trace_request(tracees->phase == WINDOW_AFTER ? PTRACE_DETACH : PTRACE_CONT, thread->tid, 0);
    if (tracees->phase == WINDOW_AFTER)
        tracees_forget(tracees, thread->tid);
    return true;
}

static void move_to_new_space(struct tracees *tracees, struct thread *thread)
{
    thread_vacate(thread);
    thread->space = space_create(thread->tid, tracees->run);
}

/* A forked child starts with an empty cache: it knows only original addresses, so it needs none. */
static bool start_if_ready(struct tracees *tracees, struct thread *thread)
{
    if (!thread->announced || !thread->stopped || !thread_read_registers(thread))
        return true;
    uint64_t host =
        CONTEXT_PC(thread->registers) - ARENA_ADDRESS; /* just behind its parent's system call */
    if (host < CODE_END_OFFSET)
        context_return_from_call(&thread->registers,
                                 writer_mark_at(&thread->space->cache.writer, (uint32_t)host).pc);
    if (!thread->shares_memory)
        move_to_new_space(tracees, thread);
    return tracees_resume(tracees, thread);
}

bool tracees_on_first_stop(struct tracees *tracees, struct thread *child)
{
    child->stopped = true;
    return start_if_ready(tracees, child);
}

void tracees_replay_the_idle(struct tracees *tracees)
{
    VEC_EACH (entry, tracees->threads) {
        struct thread *thread = *entry;
        if (!thread->area || thread_trace_is_full(thread))
            continue;
        uint64_t cursor = __atomic_load_n(&thread->area->trace_cursor, __ATOMIC_RELAXED);
        thread->idle_batches = cursor == thread->seen_cursor ? thread->idle_batches + 1 : 0;
        thread->seen_cursor = cursor;
        if (thread->idle_batches == IDLE_BATCHES)
            thread_replay_trace_so_far(thread);
    }
}

static uint64_t clone_flags(struct thread *parent)
{
    uint64_t flags = 0;
    if (CONTEXT_CALL(parent->registers) == SYS_clone3)
        space_read(parent->space, CONTEXT_ARGUMENT(parent->registers, 1), &flags, sizeof flags);
    else if (CONTEXT_CALL(parent->registers) == SYS_clone)
        flags = CONTEXT_ARGUMENT(parent->registers, 1);
    else if (CONTEXT_CALL(parent->registers) == SYS_vfork)
        flags = CLONE_VM;
    return flags;
}

bool tracees_on_clone(struct tracees *tracees, struct thread *parent)
{
    uint64_t flags = clone_flags(parent);
    pid_t tid = trace_event_thread(parent->tid);
    if (!tid)
        return true;
    struct thread *child = tracees_thread(tracees, tid);
    child->announced = true;
    child->shares_memory = flags & CLONE_VM;
    child->pid = flags & CLONE_THREAD ? parent->pid : tid;
    child->space = parent->space;
    child->space->users++;
    struct guard *guard = tracees->run->guard;
    if (guard)
        guard_on_birth(guard, parent->tid, child->pid, tid);
    const struct region_lookup *regions = tracees->run->regions;
    if (regions)
        child->origin = regions->origin(regions->context, guard_alias(guard, parent->pid),
                                        guard_alias(guard, parent->tid), parent->origin);
    thread_replay_trace_so_far(parent); /* the child finds the caches as its parent left them */
    tracees->run->timing->outcome.threads++;
    trace_request(parent->state == THREAD_IN_GUARDED_CALL ? PTRACE_SYSCALL : PTRACE_CONT,
                  parent->tid, 0);
    return start_if_ready(tracees, child);
}

/* Whichever thread calls exec, it comes out of it with the first thread's number. */
bool tracees_on_exec(struct tracees *tracees, struct thread *thread)
{
    pid_t former = trace_event_thread(thread->tid);
    if (former != thread->tid)
        tracees_forget(tracees, former);
    move_to_new_space(tracees, thread);
    thread->state = THREAD_IN_EXEC;
    if (!context_is_64_bit(&thread->registers))
        return FAIL(tracees->error,
                    "the program is a 32-bit one, or starts one, and the translator "
                    "handles only x86-64. Build it with -m64.");
    if (tracees->run->guard)
        guard_on_exec(tracees->run->guard, thread->tid, thread->space->memory_fd);
    trace_request(PTRACE_SYSCALL, thread->tid, 0);
    return true;
}
