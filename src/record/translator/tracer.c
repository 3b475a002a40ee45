#include "record/translator/tracer.h"

#include "record/translator/counted_time.h"
#include "record/translator/tracees.h"

#include "record/run/interrupt.h"
#include "record/run/trace.h"
#include "record/translator/signals.h"
#include "record/translator/syscalls.h"
#include "util/clock.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#define ALERT_SECONDS 0.0002
/* With EXITKILL the kernel ends the run if we die. Its traps would otherwise fail, and it would
 * crash. */
#define OPTIONS                                                                               \
    (TRACE_DESCENDANTS | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | \
     PTRACE_O_EXITKILL)

struct tracer {
    struct tracees tracees;
    struct child child;
    struct sampled_run sampled;        /* if the run is timed */
    struct counted_time *counted_time; /* if it is not */
    double tick;
    bool killing;
};

/* Whether it is still translated when it should run by itself, or the other way round. */
static bool is_out_of_phase(const struct tracees *tracees, const struct thread *thread)
{
    return (thread->state == THREAD_NATIVE && tracees->phase != WINDOW_BEFORE) ||
           (thread->state == THREAD_RUNNING && tracees->phase == WINDOW_AFTER);
}

static void take_samples(struct tracer *tracer, struct thread *thread)
{
    struct counted_run *run = tracer->tracees.run;
    if (!sampling_has_run(&tracer->sampled, &thread->sampling, thread->tid))
        return;
    struct sample sample = {
        mappings_place(&thread->space->mappings, run->modules, thread_original_address(thread)),
        (uint32_t)thread->tid, (uint32_t)thread->pid, thread->sampling.cpu,
        .region = region_of_thread(run->regions, thread->pid, thread->tid)};
    bool in_system_call = context_is_in_call(&thread->registers);
    sampling_place(&tracer->sampled, &thread->sampling,
                   in_system_call ? NULL : &run->timing->samples, sample);
}

static bool on_interruption(struct tracer *tracer, struct thread *thread, int status,
                            bool interrupted)
{
    if (is_out_of_phase(&tracer->tracees, thread) &&
        (!trace_is_group_stop(status) || tracer->tracees.phase == WINDOW_AFTER)) {
        thread_leave_translation(thread);
        /* What came before the window is not owed. */
        sampling_begin(&tracer->sampled, &thread->sampling, thread->tid);
        return tracees_resume(&tracer->tracees, thread);
    }
    if (interrupted && thread->state == THREAD_RUNNING && tracer->tracees.run->sampled)
        take_samples(tracer, thread);
    trace_request(trace_is_group_stop(status)  ? PTRACE_LISTEN
                  : thread_is_stepping(thread) ? PTRACE_SINGLESTEP
                                               : PTRACE_CONT,
                  thread->tid, 0);
    return true;
}

static void follow_life(struct tracer *tracer, struct thread *thread, int event)
{
    if (thread->state == THREAD_NEW || event == PTRACE_EVENT_EXEC)
        sampling_begin(&tracer->sampled, &thread->sampling, thread->tid);
    else if (thread->state == THREAD_RUNNING && event == PTRACE_EVENT_EXIT)
        sampling_end(&tracer->sampled, &thread->sampling, thread->tid);
    if (thread->sampling.due > clock_seconds())
        tracer->tick = fmin(tracer->tick, thread->sampling.due);
}

static bool on_stop(struct tracer *tracer, struct thread *thread, int status)
{
    struct tracees *tracees = &tracer->tracees;
    int event = trace_event(status);
    bool interrupted = thread->sampling.pending;
    thread->sampling.pending = false;
    bool is_first = thread->state == THREAD_NEW && event == PTRACE_EVENT_STOP;
    if (!is_first && !thread_read_registers(thread))
        return true;
    if (thread_trace_is_full(thread))
        tracees_replay_the_idle(tracees);
    if (tracer->counted_time)
        counted_time_on_stop(tracer->counted_time, thread, event, interrupted);
    else
        follow_life(tracer, thread, event);
    if (is_first)
        return tracees_on_first_stop(tracees, thread);
    switch (event) {
    case PTRACE_EVENT_SECCOMP:
        return syscalls_on_entry(tracees, thread);
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        return tracees_on_clone(tracees, thread);
    case PTRACE_EVENT_EXEC:
        return tracees_on_exec(tracees, thread);
    case PTRACE_EVENT_EXIT:
        thread_leave_translation(thread);
        thread_replay_trace(thread); /* now, while the region that waits for it is still open */
        thread->state = THREAD_EXITING;
        trace_request(PTRACE_CONT, thread->tid, 0);
        return true;
    case PTRACE_EVENT_STOP:
        return on_interruption(tracer, thread, status, interrupted);
    default:
        break;
    }
    if (WSTOPSIG(status) == (SIGTRAP | 0x80))
        return thread->state == THREAD_IN_EXEC ? tracees_resume(tracees, thread)
                                               : syscalls_on_exit(thread, tracees->error);
    if (thread->area)
        return signals_on_stop(thread, WSTOPSIG(status), tracees->error);
    trace_request(PTRACE_CONT, thread->tid, WSTOPSIG(status));
    return true;
}

static bool prepare_child(void *context)
{
    const struct counted_run *run = context;
    /* A core dump would write out the whole arena. */
    return !setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) && syscalls_install_filter(run->guard);
}

/* One that died before its parent's report of it came would be waited for in vain. */
static void kill_all(struct tracer *tracer)
{
    struct tracees *tracees = &tracer->tracees;
    tracer->killing = true;
    for (size_t i = tracees->threads.count; i-- > 0;)
        if (kill(tracees->threads.items[i]->tid, SIGKILL) && errno == ESRCH)
            tracees_forget(tracees, tracees->threads.items[i]->tid);
}

static void on_tick(struct tracer *tracer)
{
    struct tracees *tracees = &tracer->tracees;
    tracees->phase = launch_tick(&tracer->child);
    tracer->tick = tracees->run->sampled && tracees->phase != WINDOW_BEFORE
                       ? sampling_next_tick(&tracer->sampled)
                       : clock_seconds() + LAUNCH_TICK_SECONDS;
    for (size_t i = tracees->threads.count; i-- > 0;) {
        struct thread *thread = tracees->threads.items[i];
        if (is_out_of_phase(tracees, thread))
            trace_request(PTRACE_INTERRUPT, thread->tid, 0);
        else if (thread->state == THREAD_EXITING && tracees->phase == WINDOW_AFTER)
            tracees_forget(tracees, thread->tid);
        else if (thread->state == THREAD_RUNNING && tracees->run->sampled)
            tracer->tick = fmin(
                tracer->tick, sampling_interrupt(&tracer->sampled, &thread->sampling, thread->tid));
    }
}

struct report {
    pid_t tid;
    int status;
};
typedef VEC(struct report) report_list;

/* All that are ready, since wait alone would favour one busy thread for ever. False if there is no
 * child. */
static bool collect(struct tracer *tracer, report_list *reports, bool expects_traps)
{
    struct counted_run *run = tracer->tracees.run;
    struct report report;
    struct rusage usage;
    reports->count = 0;
    /* Traps come in bursts, and in a VM waking up for each costs more than translating. */
    double alert_until = expects_traps ? clock_seconds() + ALERT_SECONDS : 0;
    for (;;) {
        bool alert = !reports->count && clock_seconds() < alert_until;
        report.tid = wait4(-1, &report.status, __WALL | WNOHANG, &usage);
        if (!report.tid && alert && !sched_yield())
            continue;
        if (report.tid <= 0)
            break;
        VEC_PUSH(*reports, report);
        if (report.tid == tracer->child.pid && !WIFSTOPPED(report.status))
            launch_reaped(&tracer->child, report.status, &usage, &run->timing->outcome);
        if (tracer->tracees.threads.count == 1)
            break;
    }
    return reports->count || !report.tid || errno == EINTR;
}

static bool on_report(struct tracer *tracer, struct report report)
{
    struct tracees *tracees = &tracer->tracees;
    if (!WIFSTOPPED(report.status)) {
        tracees_forget(tracees, report.tid);
    } else if (tracer->killing) {
        kill(tracees_thread(tracees, report.tid)->tid, SIGKILL);
        trace_request(PTRACE_CONT, report.tid, 0);
    } else if (!on_stop(tracer, tracees_thread(tracees, report.tid), report.status)) {
        kill_all(tracer);
        return false;
    }
    return true;
}

/* The run is over when its first process is: what that leaves behind is killed. */
static bool follow(struct tracer *tracer)
{
    struct tracees *tracees = &tracer->tracees;
    report_list reports = {0};
    bool ok = true, expects_traps = false;
    while (tracees->threads.count && collect(tracer, &reports, expects_traps)) {
        double now = clock_seconds();
        VEC_EACH (report, reports)
            ok &= on_report(tracer, *report);
        if (!reports.count && tracer->counted_time)
            counted_time_wait(tracer->counted_time);
        else if (!reports.count)
            interrupt_wait(NULL, 0, tracer->tick - now);
        expects_traps =
            tracer->counted_time && !counted_time_tick(tracer->counted_time) && reports.count;
        /* A run that is seen gets its own chance to answer an interrupt. */
        if (!tracer->killing &&
            (tracer->child.reaped || (interrupt_signal() && !tracees->run->sampled)))
            kill_all(tracer);
        if (!tracer->killing && tracees->run->guard && guard_is_stuck(tracees->run->guard)) {
            ok = FAIL(tracees->error, "it was stopped.");
            kill_all(tracer);
        }
        if (!tracer->killing && now >= tracer->tick)
            on_tick(tracer);
    }
    while (tracees->threads.count)
        tracees_forget(tracees, tracees->threads.items[0]->tid);
    VEC_FREE(tracees->threads);
    VEC_FREE(reports);
    return ok;
}

bool tracer_run(const struct launch *launch, struct counted_run *run, struct error *error)
{
    struct tracer tracer = {
        .tracees = {run, error, .phase = launch->start_after > 0 ? WINDOW_BEFORE : WINDOW_INSIDE}};
    struct launch traced = *launch;
    struct error launch_error;
    traced.prepare = (struct child_step){prepare_child, run};
    run->timing->sampler = run->sampled ? "ptrace" : NULL;
    if (!launch_fork(&traced, &tracer.child, error))
        return false;
    if (!trace_request(PTRACE_SEIZE, tracer.child.pid, OPTIONS)) {
        int cause = errno;
        launch_abandon(&tracer.child);
        return FAIL(error, "cannot attach to the program: %s.", strerror(cause));
    }
    tracees_thread(&tracer.tracees, tracer.child.pid)->state = THREAD_LAUNCHING;
    if (run->guard)
        guard_on_birth(run->guard, 0, tracer.child.pid, tracer.child.pid);
    tracer.sampled = (struct sampled_run){.child = &tracer.child};
    if (!run->sampled)
        tracer.counted_time = counted_time_open(&tracer.tracees, &tracer.child);
    launch_release(&tracer.child);
    bool ok = follow(&tracer);
    if (tracer.counted_time)
        counted_time_close(tracer.counted_time);
    run->timing->samples.unseen_seconds = tracer.sampled.unseen_seconds;
    sampling_conclude(&run->timing->samples, &tracer.child, &tracer.sampled.polled);
    return launch_conclude(&tracer.child, &run->timing->outcome, ok ? error : &launch_error) && ok;
}
