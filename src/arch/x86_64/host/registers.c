#include "arch/registers.h"

#include <sys/ptrace.h>
#include <sys/user.h>

bool registers_user_address(pid_t tid, uint64_t *address)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0L, &registers))
        return false;
    *address = registers.rip;
    /* The kernel puts -1 here when it is entered by an interrupt, and else the call's number. */
    return (long long)registers.orig_rax < 0;
}
