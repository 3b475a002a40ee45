/*
 * Sampling where perf_event_open is denied, as in a default container: at each tick the running
 * threads are interrupted, and each is credited with the CPU time that it has used since.
 */
#include "record/time/sampler.h"

#include "arch/registers.h"
#include "record/run/interrupt.h"
#include "record/run/trace.h"
#include "record/run/sampling.h"
#include "util/clock.h"



/* Without a record of mmap calls, a process's mappings are read again this often. */
#define MAPPINGS_SECONDS 0.25

struct thread {
    pid_t tid, pid;
    struct sampling sampling;
    double mappings_read_at;
    mapping_list mappings;
};

struct watch {
    struct child *child;
    struct modules *modules;
 const struct region_lookup *regions;
    struct timing *timing;
    VEC(struct thread) threads;
    bool in_program; /* the child has got past its exec */
};

static struct thread *thread_of(struct watch *watch, pid_t tid)
{
    VEC_EACH (thread, watch->threads)
        if (thread->tid == tid)
            return thread;
    struct thread *thread = VEC_GROW(watch->threads, 1);
    thread->tid = tid;
    thread->pid = (pid_t)trace_status_field(tid, "Tgid", 10);
    watch->timing->outcome.threads += tid != watch->child->pid;
    watch->timing->outcome.processes += tid != watch->child->pid && thread->pid == tid;
    return thread;
}

static void forget(struct watch *watch, pid_t tid)
{
    VEC_EACH (thread, watch->threads) {
        if (thread->tid == tid) {
            VEC_FREE(thread->mappings);
            *thread = watch->threads.items[--watch->threads.count];
        }
    }
}

/* It takes no events: where there are counters to report any, there is perf_event_open. */
static void *attach(struct child *child, struct run *run)
{
    if (!trace_request(PTRACE_SEIZE, child->pid, TRACE_DESCENDANTS))
        return NULL;
    struct watch *watch = alloc_zeroed(1, sizeof *watch);
    *watch = (struct watch){child, &run->recording->modules, run->regions, .timing = &run->timing};
    thread_of(watch, child->pid);
    return watch;
}

static void sample_and_resume(struct watch *watch, struct thread *thread)
{
    uint64_t address;
    int due = sampling_due(&thread->sampling, thread->tid);
    bool counts = due > 0 && registers_user_address(thread->tid, &address);
    trace_request(PTRACE_CONT, thread->tid, 0);
    if (!counts)
        return;
    double now = clock_seconds();
    if (now > thread->mappings_read_at + MAPPINGS_SECONDS ||
        !mappings_find(&thread->mappings, address)) {
        mappings_read(&thread->mappings, watch->modules, thread->pid, thread->tid);
        thread->mappings_read_at = now;
    }
    struct sample sample = {
        mappings_place(&thread->mappings, watch->modules, address),
        (uint32_t)thread->tid,
        (uint32_t)thread->pid,
        thread->sampling.cpu,
        region_of_thread(watch->regions, thread->pid, thread->tid),
        (float)(now - watch->child->start)};
    while (due-- > 0)
        samples_add(&watch->timing->samples, sample);
}

static void on_stop(struct watch *watch, pid_t tid, int status)
{
    int event = trace_event(status);
    if (event == PTRACE_EVENT_EXEC && trace_event_thread(tid) != tid)
        forget(watch, trace_event_thread(tid));
    struct thread *thread = thread_of(watch, tid);
    bool asked = thread->sampling.pending;
    thread->sampling.pending = false;
    if (event == PTRACE_EVENT_EXEC) {
        watch->in_program = true;
        thread->mappings.count = 0;
    }
    if (trace_is_group_stop(status))
        trace_request(PTRACE_LISTEN, tid, 0);
    else if (event == PTRACE_EVENT_STOP && asked)
        sample_and_resume(watch, thread);
    else
        trace_request(PTRACE_CONT, tid, event ? 0 : WSTOPSIG(status));
}

/* What the program left running goes on without us. */
static void let_go(struct watch *watch)
{
    VEC_EACH (thread, watch->threads) {
        int status;
        if (trace_request(PTRACE_INTERRUPT, thread->tid, 0) &&
            waitpid(thread->tid, &status, __WALL) > 0 && WIFSTOPPED(status))
            trace_request(PTRACE_DETACH, thread->tid, trace_event(status) ? 0 : WSTOPSIG(status));
        VEC_FREE(thread->mappings);
    }
    VEC_FREE(watch->threads);
    free(watch);
}

static void follow(void *state)
{
    struct watch *watch = state;
    double tick = clock_seconds();
    for (enum window_phase phase = WINDOW_BEFORE; !watch->child->reaped && phase != WINDOW_AFTER;) {
        int status = 0;
        struct rusage usage = {0};
        pid_t tid = wait4(-1, &status, __WALL | WNOHANG, &usage);
        if (tid > 0 && WIFSTOPPED(status)) {
            on_stop(watch, tid, status);
        } else if (tid) {
            forget(watch, tid);
            if (tid < 0 || tid == watch->child->pid)
                launch_reaped(watch->child, status, &usage, &watch->timing->outcome);
        } else if (clock_seconds() < tick) {
            interrupt_wait(NULL, 0, tick - clock_seconds());
        } else {
            phase = launch_tick(watch->child);
            tick = phase == WINDOW_BEFORE ? tick + LAUNCH_TICK_SECONDS : sampling_next_tick(tick);
            VEC_EACH (thread, watch->threads)
                if (watch->in_program && phase == WINDOW_INSIDE)
                    sampling_interrupt(&thread->sampling, thread->tid);
        }
    }
    let_go(watch);
}

const struct sampler ptrace_sampler = {"ptrace", attach, follow};
