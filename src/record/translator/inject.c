#include "record/translator/inject.h"

#include "record/run/trace.h"

#include <errno.h>
#include <unistd.h>

bool inject_begin(struct injection *injection, pid_t tid, uint64_t syscall_address)
{
    uint64_t all = UINT64_MAX;
    *injection = (struct injection){.tid = tid, .syscall_address = syscall_address};
    return !ptrace(PTRACE_GETREGS, tid, 0L, &injection->registers) &&
           !ptrace(PTRACE_GETSIGMASK, tid, sizeof all, &injection->signal_mask) &&
           !ptrace(PTRACE_SETSIGMASK, tid, sizeof all, &all);
}

/* Runs to the next entry to or exit from a system call. A death is left for the main loop to reap.
 */
static bool advance(struct injection *injection)
{
    for (;;) {
        siginfo_t info;
        int status;
        if (!trace_request(PTRACE_SYSCALL, injection->tid, 0) ||
            TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)injection->tid, &info,
                                      WEXITED | WSTOPPED | WNOWAIT | __WALL)) ||
            info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_EXIT ||
            TEMP_FAILURE_RETRY(waitpid(injection->tid, &status, __WALL)) < 0 || !WIFSTOPPED(status))
            return false;
        /* PTRACE_O_TRACESYSGOOD sets this bit at a system call's entry and exit. */
        if (WSTOPSIG(status) == (SIGTRAP | 0x80))
            return true;
        if (WSTOPSIG(status) == SIGSTOP || trace_is_group_stop(status))
            injection->stop_pending = true;
        else if (!trace_event(status))
            return false; /* a fault: no other signal gets through */
    }
}

long inject_call(struct injection *injection, long number, const uint64_t arguments[6])
{
    thread_context registers = injection->registers;
    context_prepare_call(&registers, injection->syscall_address, number);
    for (int i = 1; i <= 6; i++)
        CONTEXT_ARGUMENT(registers, i) = arguments[i - 1];
    bool ok = !ptrace(PTRACE_SETREGS, injection->tid, 0L, &registers);
    for (int stops = 0; ok && stops < 2; stops++)
        ok = advance(injection);
    return ok && !ptrace(PTRACE_GETREGS, injection->tid, 0L, &registers)
               ? (long)CONTEXT_RESULT(registers)
               : -ESRCH;
}

/* With a call's number left in place, the kernel could take the old result for a request to
 * restart. */
void inject_end(struct injection *injection)
{
    CONTEXT_CALL(injection->registers) = NO_CALL;
    ptrace(PTRACE_SETREGS, injection->tid, 0L, &injection->registers);
    ptrace(PTRACE_SETSIGMASK, injection->tid, sizeof injection->signal_mask,
           &injection->signal_mask);
    if (injection->stop_pending)
        kill(injection->tid, SIGSTOP);
}
