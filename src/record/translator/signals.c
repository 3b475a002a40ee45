#include "record/translator/signals.h"

#include "record/run/trace.h"

/* The kernel's own report of a single step, or of reaching a handler while stepping. */
static bool is_step_report(const struct thread *thread, const siginfo_t *info)
{
    return thread_is_stepping(thread) && info->si_signo == SIGTRAP && info->si_code > 0 &&
           info->si_code != SI_KERNEL;
}

static bool has_handler(const struct thread *thread, int number)
{
    return trace_status_field(thread->tid, "SigCgt", 16) >> (number - 1) & 1;
}

/* Some faults name their instruction. */
static void mend_fault_address(const struct thread *thread, siginfo_t *info, uint64_t translated)
{
    int number = info->si_signo;
    if ((number != SIGILL && number != SIGFPE && number != SIGTRAP) ||
        (uintptr_t)info->si_addr != translated)
        return;
    __builtin_memcpy(&info->si_addr, &CONTEXT_PC(thread->registers), sizeof info->si_addr);
    ptrace(PTRACE_SETSIGINFO, thread->tid, 0L, info);
}

bool signals_on_stop(struct thread *thread, int number, struct error *error)
{
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info))
        return true;
    if (is_step_report(thread, &info)) {
        if (thread->state == THREAD_ENTERING_HANDLER)
            return thread_enter_translation(thread, false, error);
        /* Resumed from a trap, it reports the end of that system call before it takes its step. */
        if (CONTEXT_PC(thread->registers) == thread->range_start)
            return trace_request(PTRACE_SINGLESTEP, thread->tid, 0), true;
        return thread_refuse(
            thread, thread->range_start, "ran an instruction that the translator does not know",
            "Build it for an older instruction set, such as -march=x86-64-v4.", error);
    }
    if (!has_handler(thread, number)) { /* it is ignored, or it stops or kills the process */
        trace_request(thread_is_stepping(thread) ? PTRACE_SINGLESTEP : PTRACE_CONT, thread->tid,
                      number);
        return true;
    }
    /* With the original address in place, the kernel restarts an interrupted call by itself. */
    uint64_t translated = CONTEXT_PC(thread->registers);
    thread_leave_translation(thread);
    thread_write_registers(thread);
    mend_fault_address(thread, &info, translated);
    /* A single step with a signal stops at the handler's first instruction, before that has run. */
    thread->state = THREAD_ENTERING_HANDLER;
    trace_request(PTRACE_SINGLESTEP, thread->tid, number);
    return true;
}
