#include "record/translator/syscalls.h"

#include "record/translator/paths.h"
#include "record/run/trace.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARCH_ENABLE_SHADOW_STACK 0x5001

static const unsigned watched[] = {SYS_munmap,     SYS_mprotect, SYS_pkey_mprotect,
                                   SYS_mremap,     SYS_shmdt,    SYS_rt_sigreturn,
                                   SYS_arch_prctl, SYS_rseq,     SYS_prctl};

typedef VEC(struct sock_filter) program;

static void load(program *filter, size_t field)
{
    VEC_PUSH(*filter, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)field));
}

static void return_if(program *filter, unsigned test, uint32_t value, bool holds, uint32_t action)
{
    VEC_PUSH(*filter, (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, !holds, holds));
    VEC_PUSH(*filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}

/* Traces one call only when it has a flag. The call's number must be loaded, and is again after. */
static void trace_if_flag(program *filter, uint32_t call, size_t argument, uint32_t flag)
{
    enum { TO_SKIP = 4 };
    VEC_PUSH(*filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, TO_SKIP));
    load(filter, offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t));
    return_if(filter, BPF_JSET, flag, true, SECCOMP_RET_TRACE);
    load(filter, offsetof(struct seccomp_data, nr));
}

bool syscalls_install_filter(bool with_paths)
{
    _Static_assert((uint32_t)ARENA_ADDRESS == 0, "the low half of an address is its offset");
    const size_t address = offsetof(struct seccomp_data, instruction_pointer);
    program filter = {0};
    load(&filter, offsetof(struct seccomp_data, arch));
    return_if(&filter, BPF_JEQ, AUDIT_ARCH_X86_64, false, SECCOMP_RET_ALLOW);
    load(&filter, address + 4);
    return_if(&filter, BPF_JEQ, ARENA_ADDRESS >> 32, false, SECCOMP_RET_ALLOW);
    load(&filter, address);
    return_if(&filter, BPF_JGE, CODE_OFFSET, false, SECCOMP_RET_ALLOW);
    return_if(&filter, BPF_JGE, BLOCKS_OFFSET, false, SECCOMP_RET_TRACE);
    load(&filter, offsetof(struct seccomp_data, nr));
    ARRAY_EACH (number, watched)
        return_if(&filter, BPF_JEQ, *number, true, SECCOMP_RET_TRACE);
    for (size_t i = 0; with_paths && paths_call_number(i) >= 0; i++)
        return_if(&filter, BPF_JEQ, (uint32_t)paths_call_number(i), true, SECCOMP_RET_TRACE);
    trace_if_flag(&filter, SYS_mmap, 3, MAP_FIXED);
    trace_if_flag(&filter, SYS_clone, 0, CLONE_UNTRACED);
    VEC_PUSH(filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));

    struct sock_fprog whole = {(unsigned short)filter.count, filter.items};
    /* Without SPEC_ALLOW, older kernels turn on mitigations that slow the program down. */
    bool ok =
        !prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) &&
        (!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &whole) ||
         !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole));
    VEC_FREE(filter);
    return ok;
}

static bool proceed(struct thread *thread, enum thread_state state)
{
    thread->state = state;
    trace_request(state == THREAD_RUNNING ? PTRACE_CONT : PTRACE_SYSCALL, thread->tid, 0);
    return true;
}

/* Has the kernel skip the call that the thread is about to make, and resumes it. */
static bool skip_call(struct thread *thread, long result)
{
    thread->registers.orig_rax = (uint64_t)-1;
    thread->registers.rax = (uint64_t)result;
    thread_write_registers(thread);
    return proceed(thread, THREAD_RUNNING);
}

/* Once more afterwards, since another thread may have had the range translated in between. */
static bool forget_range(struct thread *thread, uint64_t start, uint64_t length)
{
    thread->range_start = start;
    thread->range_length = length;
    return proceed(thread,
                   space_forget(thread->space, start, length) ? THREAD_IN_UNMAP : THREAD_RUNNING);
}

static bool refuse_call(struct thread *thread, const char *what, const char *remedy,
                        struct error *error)
{
    thread_leave_translation(thread);
    return thread_refuse(thread, thread->registers.rip - SYSCALL_BYTES, what, remedy, error);
}

static bool on_arch_prctl(struct thread *thread, struct error *error)
{
    uint64_t request = thread->registers.rdi;
    if (request == ARCH_ENABLE_SHADOW_STACK) /* translated calls do not push onto it */
        return skip_call(thread, -EINVAL);
    if (request != ARCH_SET_GS)
        return proceed(thread, THREAD_RUNNING);
    return refuse_call(thread, "sets the gs register, which the translator needs",
                       "Only hardware counters can count it.", error);
}

static long ask_observer(const struct tracees *tracees, const struct thread *thread)
{
    struct space *space = thread->space;
    /* The other threads hold accesses in their traces that belong before this moment. */
    VEC_EACH (other, tracees->threads)
        if ((*other)->space == space)
            thread_replay_trace_so_far(*other);
    return space->run->observer->answer(&space->watch, thread->registers.rsi, thread->registers.rdx, space->memory_fd);
}

/* Our own code in the program talks to us through prctl options that the kernel does not have. */
static bool on_prctl(const struct tracees *tracees, struct thread *thread)
{
    const struct counted_run *run = tracees->run;
    uint64_t option = thread->registers.rdi;
    if (run->observer && option == run->observer->request)
        return skip_call(thread, ask_observer(tracees, thread));
    if (run->counts_regions && option == run->regions->announcement) {
        thread->area->own_region = thread->registers.rsi;
        if (thread->tid == thread->pid)
            space_set_leader(thread->space, thread->registers.rsi);
        space_trace_regions(thread->space);
    }
    return proceed(thread, THREAD_RUNNING);
}

static bool on_other_call(struct thread *thread)
{
    long result = -ENOSYS; /* what the program's own filter gets if it asks for a tracer */
    enum path_verdict verdict = paths_on_entry(thread, &result);
    if (verdict == PATH_NOT_ONE || verdict == PATH_ANSWERED)
        return skip_call(thread, result);
    thread->arguments = thread->registers;
    return proceed(thread, verdict == PATH_REDIRECTED ? THREAD_IN_REDIRECTED_CALL : THREAD_RUNNING);
}

bool syscalls_on_entry(struct tracees *tracees, struct thread *thread)
{
 struct error *error = tracees->error;
    const struct user_regs_struct *registers = &thread->registers;
    if (thread_at_trap(thread)) {
        thread_leave_translation(thread);
        return thread_enter_translation(thread, thread->area->reason == TRAP_INDIRECT, error);
    }
    switch (registers->orig_rax) {
    case SYS_rt_sigreturn:
        return proceed(thread, THREAD_IN_SIGRETURN);
    case SYS_rseq: /* the kernel would look for its critical sections at their own addresses */
        return skip_call(thread, -ENOSYS);
    case SYS_prctl:
        return on_prctl(tracees, thread);
    case SYS_arch_prctl:
        return on_arch_prctl(thread, error);
    case SYS_clone: /* the child would die at its first untranslated block, and be waited for */
        if (!(registers->rdi & CLONE_UNTRACED))
            return on_other_call(thread);
        return refuse_call(thread, "starts a process that cannot be traced",
                           "LeakSanitizer does that: build without sanitizers, or set "
                           "LSAN_OPTIONS=detect_leaks=0.",
                           error);
    case SYS_shmdt: {
        const struct mapping *mapping = mappings_find(&thread->space->mappings, registers->rdi);
        return forget_range(thread, registers->rdi, mapping ? mapping->end - registers->rdi : 0);
    }
    case SYS_mremap:
        if (registers->r10 & MREMAP_FIXED)
            space_forget(thread->space, registers->r8, registers->rdx);
        /* fall through */
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return forget_range(thread, registers->rdi, registers->rsi);
    default:
        return on_other_call(thread);
    }
}

bool syscalls_on_exit(struct thread *thread, struct error *error)
{
    if (thread->state == THREAD_IN_SIGRETURN) /* the handler may have changed where it goes */
        return thread_enter_translation(thread, false, error);
    if (thread->state == THREAD_IN_UNMAP) {
        space_forget(thread->space, thread->range_start, thread->range_length);
    } else {
        thread->arguments.rax = thread->registers.rax;
        thread->registers = thread->arguments;
        thread_write_registers(thread);
    }
    return proceed(thread, THREAD_RUNNING);
}
