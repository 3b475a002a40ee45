#include "record/run/seccomp.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void seccomp_load(seccomp_filter *filter, size_t field)
{
    VEC_PUSH(*filter, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)field));
}

void seccomp_return(seccomp_filter *filter, uint32_t action)
{
    VEC_PUSH(*filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}

void seccomp_return_if(seccomp_filter *filter, unsigned test, uint32_t value, bool holds,
                       uint32_t action)
{
    VEC_PUSH(*filter, (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, !holds, holds));
    seccomp_return(filter, action);
}

void seccomp_return_if_field(seccomp_filter *filter, int call, size_t field, unsigned test,
                             uint32_t value, bool holds, uint32_t action)
{
    enum { TO_SKIP = 4 };
    VEC_PUSH(*filter,
             (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)call, 0, TO_SKIP));
    seccomp_load(filter, field);
    seccomp_return_if(filter, test, value, holds, action);
    seccomp_load(filter, SECCOMP_FIELD(nr));
}

void seccomp_add_if_equal(seccomp_filter *filter, uint32_t value, const seccomp_filter *rules)
{
    VEC_PUSH(*filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0,
                                                   (uint8_t)rules->count));
    VEC_EACH (statement, *rules)
        VEC_PUSH(*filter, *statement);
}

int seccomp_install(const seccomp_filter *filter, unsigned flags)
{
    struct sock_fprog whole = {(unsigned short)filter->count, filter->items};
    /* Without SPEC_ALLOW, kernels before 5.16 turn on mitigations that slow the program down. */
    flags |= SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole);
    /* Only root may filter a process that could still gain rights from a setuid file. */
    if (result < 0 && errno == EACCES && !prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L))
        result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole);
    if (result < 0 && flags == SECCOMP_FILTER_FLAG_SPEC_ALLOW &&
        !prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L))
        result = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole);
    return (int)result;
}
