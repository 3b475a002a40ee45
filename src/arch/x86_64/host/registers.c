#include "arch/registers.h"

#include "util/alloc.h"

#include <asm/perf_regs.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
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

bool registers_snapshot(pid_t tid, uint32_t *words, size_t count)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, 0L, &r))
        return false;
    const uint64_t values[GENERAL_REGISTERS] = {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp,
                                                r.rsi, r.rdi, r.r8,  r.r9,  r.r10, r.r11,
                                                r.r12, r.r13, r.r14, r.r15};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        words[i] = (uint32_t)values[i];
    size_t bytes = (count - GENERAL_REGISTERS) * sizeof *words;
    struct iovec here = {words + GENERAL_REGISTERS, bytes}, there = {.iov_len = bytes};
    __builtin_memcpy(&there.iov_base, &r.rsp, sizeof there.iov_base);
    process_vm_readv(tid, &here, 1, &there, 1, 0); /* the stack may end sooner */
    return true;
}

const uint64_t registers_perf_mask = 0xff << PERF_REG_X86_AX | 0xff << PERF_REG_X86_R8;

void registers_from_perf(const uint64_t *values, uint32_t *words)
{
    static const uint8_t first_eight[] = {PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX,
                                          PERF_REG_X86_BX, PERF_REG_X86_SP, PERF_REG_X86_BP,
                                          PERF_REG_X86_SI, PERF_REG_X86_DI};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        words[i] = (uint32_t)values[i < COUNT_OF(first_eight) ? first_eight[i] : i];
}
