#include "arch/breakpoint.h"

#include <sys/ptrace.h>
#include <sys/user.h>

const int breakpoint_byte = 0xcc; /* int3 */

uint64_t breakpoint_before(uint64_t pc)
{
    return pc - 1;
}

void breakpoint_go_back(pid_t tid)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0L, &registers))
        return;
    registers.rip = breakpoint_before(registers.rip);
    ptrace(PTRACE_SETREGS, tid, 0L, &registers);
}

void breakpoint_return(pid_t tid)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0L, &registers))
        return;
    registers.rip = (unsigned long long)ptrace(PTRACE_PEEKDATA, tid, registers.rsp, 0L);
    registers.rsp += sizeof registers.rip;
    ptrace(PTRACE_SETREGS, tid, 0L, &registers);
}
