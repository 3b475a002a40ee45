#include "arch/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

bool registers_user_address(pid_t tid, uint64_t *address)
{
    struct user_regs_struct registers;
    struct iovec vector = {&registers, sizeof registers};
    int number = -1;
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &vector))
        return false;
    *address = registers.pc;
    vector = (struct iovec){&number, sizeof number};
    return ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_SYSTEM_CALL, &vector) || number < 0;
}

bool registers_snapshot(pid_t tid, uint32_t *words, size_t count)
{
    (void)tid;
    (void)words;
    (void)count;
    return false;
}

const uint64_t registers_perf_mask = 0;

void registers_from_perf(const uint64_t *values, uint32_t *words)
{
    (void)values;
    (void)words;
}
