#include "arch/clock_stub.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

_Static_assert(offsetof(struct clock_stub_data, original) == 96 &&
                   offsetof(struct clock_stub_data, mode) == 108 &&
                   sizeof(struct clock_stub_data) == 120 && CLOCK_STUB_REQUEST == 0x524f4f54,
               "the code below repeats these");

/*
 * It is only ever copied, so it lies among the constants. Go calls the vDSO on a small stack, and
 * expects the registers that the C convention preserves to be kept.
 */
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "stub_start:\n"
        "stub_shift: .skip 96\n"
        "stub_original: .skip 12\n"
        "stub_mode: .skip 12\n"

        /* Jumps to the kernel's function number rax. */
        "stub_pass_on:\n"
        "    lea stub_original(%rip), %rcx\n"
        "    movslq (%rcx,%rax,4), %rax\n"
        "    lea stub_start(%rip), %rcx\n"
        "    add %rcx, %rax\n"
        "    jmp *%rax\n"

        /* For clock edx: seconds in rax and nanoseconds in rdx, or a negative rax if the kernel's
         * function is to answer. rdi and rsi are kept. */
        "stub_read:\n"
        "    mov $-1, %rax\n"
        "    cmp $12, %edx\n"
        "    jae 4f\n"
        "    mov %edx, %edx\n"
        "    lea stub_mode(%rip), %rcx\n"
        "    movzbl (%rcx,%rdx), %ecx\n"
        "    cmp $1, %ecx\n"
        "    jb 4f\n"
        "    push %rdi\n"
        "    push %rsi\n"
        "    push %rdx\n"
        "    lea -24(%rsp), %rsp\n"
        "    je 1f\n"
        "    mov $0x524f4f54, %edi\n"
        "    mov %edx, %esi\n"
        "    mov $157, %eax\n" /* prctl */
        "    syscall\n"
        "    jmp 2f\n"
        "1:  mov %edx, %edi\n"
        "    mov %rsp, %rsi\n"
        "    xor %eax, %eax\n"
        "    call stub_pass_on\n"
        "    imul $1000000000, (%rsp), %rax\n"
        "    add 8(%rsp), %rax\n"
        "    mov 24(%rsp), %rdx\n"
        "    lea stub_shift(%rip), %rcx\n"
        "    sub (%rcx,%rdx,8), %rax\n"
        "2:  test %rax, %rax\n"
        "    js 3f\n"
        "    xor %edx, %edx\n"
        "    mov $1000000000, %ecx\n"
        "    div %rcx\n"
        "3:  add $32, %rsp\n"
        "    pop %rsi\n"
        "    pop %rdi\n"
        "4:  test %rax, %rax\n"
        "    ret\n"

        "stub_clock_gettime:\n"
        "    mov %edi, %edx\n"
        "    call stub_read\n"
        "    js 1f\n"
        "    mov %rax, (%rsi)\n"
        "    mov %rdx, 8(%rsi)\n"
        "    xor %eax, %eax\n"
        "    ret\n"
        "1:  xor %eax, %eax\n"
        "    jmp stub_pass_on\n"

        "stub_gettimeofday:\n"
        "    test %rdi, %rdi\n"
        "    jz 2f\n"
        "    xor %edx, %edx\n" /* CLOCK_REALTIME */
        "    call stub_read\n"
        "    js 2f\n"
        "    mov %rax, (%rdi)\n"
        "    mov %edx, %eax\n"
        "    xor %edx, %edx\n"
        "    mov $1000, %ecx\n"
        "    div %ecx\n"
        "    mov %rax, 8(%rdi)\n"
        "    xor %edi, %edi\n" /* the kernel is left to fill in the time zone */
        "2:  mov $1, %eax\n"
        "    jmp stub_pass_on\n"

        "stub_time:\n"
        "    mov $5, %edx\n" /* CLOCK_REALTIME_COARSE */
        "    call stub_read\n"
        "    js 2f\n"
        "    test %rdi, %rdi\n"
        "    jz 1f\n"
        "    mov %rax, (%rdi)\n"
        "1:  ret\n"
        "2:  mov $2, %eax\n"
        "    jmp stub_pass_on\n"
        "stub_end:\n"
        ".popsection\n");

#define LABEL extern const __attribute__((visibility("hidden"))) uint8_t
LABEL stub_start[], stub_clock_gettime[], stub_gettimeofday[], stub_time[], stub_end[];

static size_t offset_of(const uint8_t *label)
{
    return (uintptr_t)label - (uintptr_t)stub_start;
}

struct clock_stub clock_stub_of_host(void)
{
    return (struct clock_stub){
        stub_start,
        offset_of(stub_end),
        {offset_of(stub_clock_gettime), offset_of(stub_gettimeofday), offset_of(stub_time)},
        {"__vdso_clock_gettime", "__vdso_gettimeofday", "__vdso_time"},
        {{SYS_brk, 0}, {SYS_arch_prctl, ARCH_SET_FS}}};
}
