/*
 * rdi counts the iterations and rbx points to the data, whose first word points to itself. Vector
 * register 12 is 0, and 14 and 15 hold constants. Kinds that are mixed with each other, and that
 * read their destinations, have registers of their own.
 */
#include "pieces.h"

#include "x86_64.h"

/* clang-format off */
#define ONE(text) ".short 9f-8f\n8:\n" text "\n9:\n"
#define DEFINE(name, text) \
    extern const uint8_t piece_##name[] __attribute__((visibility("hidden"))); \
    __asm__(".pushsection .rodata\n.globl piece_" #name "\n.hidden piece_" #name "\npiece_" #name ":\n" \
            text ".popsection");
#define PIECE(name, text) DEFINE(name, ONE(text))
#define STREAM(name, values, text) DEFINE(name, FOR_EACH(values, ONE(text)))

#define TWELVE "0,1,2,3,4,5,6,7,8,9,10,11"
#define THREE(a, b, c) a "," b "," c "," a "," b "," c "," a "," b "," c "," a "," b "," c
#define SIX "r8,r9,r10,r11,r12,r13,r8,r9,r10,r11,r12,r13"

/* The constant is near 1 both as a double and as two floats, and has a busy mantissa. */
PIECE(enter,
      FOR_EACH("rbx,rbp,r12,r13,r14,r15", "push %\\i")
      "mov %rsi, %rbx\n mov %rbx, (%rbx)\n movabs $0x3ff3c0ca3f9e0653, %rax\n"
      FOR_EACH("0,1,2,3,4,5,6,7", "mov %rax, 64+8*\\i(%rbx)")
      FOR_EACH(TWELVE ",13,14,15", "vmovapd 64(%rbx), %xmm\\i")
      "vpxor %xmm12, %xmm12, %xmm12\n mov %rbx, %rax\n mov $7, %ebp\n"
      FOR_EACH("edx,r8d,r9d", "xor %\\i, %\\i") "movzwl 8(%rbx), %ecx")
#define WIDEN(r) FOR_EACH(TWELVE ",13,14,15", "vmovapd 64(%rbx), %" r "\\i")
PIECE(widen_ymm, WIDEN("ymm"))
PIECE(widen_zmm, WIDEN("zmm"))
PIECE(repeat, "dec %rdi\n jnz .+1000")
/* The random branch starts elsewhere each time, or the predictor would learn its bytes. */
PIECE(leave, "addw $4999, 8(%rbx)\n vzeroupper\n" FOR_EACH("r15,r14,r13,r12,rbp,rbx", "pop %\\i") "ret")

DEFINE(issue, FOR_EACH("0,1,2,3,4,5", ONE("xor %r8d, %r8d") ONE("vpxor %xmm1, %xmm1, %xmm\\i")))
DEFINE(ordinary, FOR_EACH("r8,r9,r10", ONE("not %\\i") ONE("vpor %xmm14, %xmm15, %xmm13")
                                       ONE("lea (%rbx,%rbp), %rsi") ONE("nopl 1(%rax)")))
_Static_assert(PIECE_RING_OFFSET == 16, "chains of loads go round it");
PIECE(head, "mov %rbx, %rax\n.rept 39\n mov 16(%rax), %rax\n.endr\n vmovq 64(%rax), %xmm0")
_Static_assert(HEAD_LOADS == 40, "the head has so many");
STREAM(waiting, TWELVE, "vaddsd %xmm0, %xmm14, %xmm13")

/* The byte was loaded two rounds before, so the branch waits for nothing. */
#define BRANCH(mask) "test $" mask ", %r8b\n jnz 1f\n nop\n1:\n mov %r9d, %r8d\n" \
                     "movzbl 4096(%rbx,%rcx), %r9d\n inc %ecx\n and $0xffff, %ecx"
PIECE(steady_branch, BRANCH("0"))
PIECE(random_branch, BRANCH("1"))
PIECE(line_jump, "jmp 1f\n.fill 62, 1, 0xcc\n1:")

#define DIVIDE(d, a, b) "xor %edx, %edx\n div %" d "\n or %" b ", %" a
#define FRESH_DIVIDE(d, a, b) "mov %" b ", %" a "\n xor %edx, %edx\n div %" d

/* kind, the stream's values, the stream, the chain, its helper */
#define GENERAL(X) \
    X(ALU, TWELVE, "cmp %rbp, %rbx", "xor %rbx, %rax", ABSENT) \
    X(INCREMENT, SIX, "add $8, %\\i", "add $8, %rax", ABSENT) \
    X(MOVE, SIX, "mov %rbx, %\\i", "", ABSENT) \
    X(SHIFT, THREE("rax", "rcx", "rdx"), "shr $3, %\\i", "shr $3, %rax", ABSENT) \
    X(SELECT, THREE("r14", "r15", "rbp"), "cmovs %rbx, %\\i", "cmovs %rbx, %rax", ABSENT) \
    X(MULTIPLY, TWELVE, "imul $3, %rbx, %rsi", "imul %rbp, %rax", ABSENT) \
    X(DIVIDE32, TWELVE, FRESH_DIVIDE("ebp", "eax", "ebx"), DIVIDE("ebp", "eax", "ebx"), KIND_ALU) \
    X(DIVIDE64, TWELVE, FRESH_DIVIDE("rbp", "rax", "rbx"), DIVIDE("rbp", "rax", "rbx"), KIND_ALU) \
    X(BIT_COUNT, SIX, "popcnt %rbx, %\\i", "popcnt %rax, %rax", ABSENT) \
    X(BRANCH, TWELVE, "{disp32} js 1f\n1:", "", ABSENT) \
    X(JUMP, TWELVE, "jmp 1f\n.fill 30, 1, 0xcc\n1:", "", ABSENT) \
    X(LOAD, TWELVE, "mov 72*\\i(%rbx), %rsi", "mov 16(%rax), %rax", ABSENT) \
    X(STORE, TWELVE, "mov %rbp, 1024+8*\\i(%rbx)", "mov %rax, 1024(%rbx)\n mov 1024(%rbx), %rax", ABSENT) \
    X(BLOCKED_LOAD, TWELVE, "mov %ebp, 1024(%rbx)\n mov 1024(%rbx), %rsi", \
      "mov %eax, 1024(%rbx)\n mov 1024(%rbx), %rax", ABSENT) \
    X(ATOMIC, TWELVE, "lock addq $1, 1024(%rbx)", "lock xadd %rax, 1024(%rbx)", ABSENT) \
    X(MICROCODED, TWELVE, "fldl 64(%rbx)\n fsin\n fstp %st", "", ABSENT)

#define BINARY(X, kind, r, op) \
    X(kind, r, op " %" #r "15, %" #r "14, %" #r "13", op " %" #r "0, %" #r "14, %" #r "0", ABSENT)
#define UNARY(X, kind, r, op) X(kind, r, op " %" #r "14, %" #r "13", op " %" #r "0, %" #r "0", ABSENT)
/* A chain of roots would come to 1, which some cores take sooner. */
#define ROOT(X, kind, r, op, or) \
    X(kind, r, op " %" #r "14, %" #r "13", op " %" #r "0, %" #r "0\n" or " %" #r "14, %" #r "0, %" #r "0", KIND_VECTOR_ALU)
#define VECTOR(X, r, or, round, permute, blend, all_lanes, gather) \
    BINARY(X, FP_ADD, r, "vaddpd") \
    BINARY(X, FP_MULTIPLY, r, "vmulpd") \
    X(FMA, r, "vfmadd231pd %" #r "15, %" #r "14, %" #r "\\i", "vfmadd231pd %" #r "15, %" #r "14, %" #r "0", ABSENT) \
    BINARY(X, FP_COMPARE, r, "vmaxpd") \
    BINARY(X, FP_DIVIDE32, r, "vdivps") \
    BINARY(X, FP_DIVIDE64, r, "vdivpd") \
    ROOT(X, SQRT32, r, "vsqrtps", or) \
    ROOT(X, SQRT64, r, "vsqrtpd", or) \
    UNARY(X, CONVERT, r, "vcvtdq2ps") \
    UNARY(X, ROUND, r, round " $9,") \
    X(VECTOR_MOVE, r, "vmovapd %" #r "14, %" #r "\\i", "", ABSENT) \
    BINARY(X, VECTOR_ALU, r, "vpaddd") \
    BINARY(X, VECTOR_MULTIPLY, r, "vpmuludq") \
    UNARY(X, VECTOR_SHIFT, r, "vpsrld $1,") \
    BINARY(X, SHUFFLE, r, "vshufpd $1,") \
    BINARY(X, PERMUTE, r, permute) \
    BINARY(X, BLEND, r, blend) \
    X(VECTOR_LOAD, r, "vmovapd 64*\\i(%rbx), %" #r "13", "vmovapd (%rax), %" #r "0\n vmovq %xmm0, %rax", KIND_TRANSFER) \
    X(VECTOR_STORE, r, "vmovapd %" #r "14, 1024+(\\i*BYTES_" #r ")(%rbx)", \
      "vmovapd %" #r "0, 1024(%rbx)\n vmovapd 1024(%rbx), %" #r "0", ABSENT) \
    X(GATHER, r, all_lanes "\n vpxor %xmm1, %xmm1, %xmm1\n" gather, \
      all_lanes "\n vpxor %xmm1, %xmm1, %xmm1\n" gather "\n vmovapd %" #r "1, %" #r "12", ABSENT)
#define VEX_VECTOR(X, r, permute) \
    VECTOR(X, r, "vpor", "vroundpd", permute, "vblendvpd %" #r "15,", "vpcmpeqd %" #r "2, %" #r "2, %" #r "2", \
           "vpgatherqq %" #r "2, 2048(%rbx,%" #r "12), %" #r "1")
/* The chain has two transfers, one each way. */
#define VECTORS(X) \
    X(TRANSFER, xmm, "vmovq %xmm14, %rsi", "vmovq %rax, %xmm0\n vmovq %xmm0, %rax", KIND_TRANSFER) \
    VEX_VECTOR(X, xmm, "vunpckhps") \
    VEX_VECTOR(X, ymm, "vpermps") \
    VECTOR(X, zmm, "vporq", "vrndscalepd", "vpermps", "vblendmpd", "kxnorw %k0, %k0, %k1", \
           "vpgatherqq 2048(%rbx,%zmm12), %zmm1{%k1}")

enum { BYTES_xmm = 16, BYTES_ymm = 32, BYTES_zmm = 64 };
__asm__(".set BYTES_xmm, 16\n.set BYTES_ymm, 32\n.set BYTES_zmm, 64");

#define DEFINE_GENERAL(kind, values, stream, chain, helper) \
    STREAM(stream_##kind, values, stream) PIECE(chain_##kind, chain)
#define DEFINE_VECTOR(kind, r, stream, chain, helper) \
    STREAM(stream_##kind##_##r, TWELVE, stream) PIECE(chain_##kind##_##r, chain)
GENERAL(DEFINE_GENERAL)
VECTORS(DEFINE_VECTOR)

#define DESCRIBE_GENERAL(kind, values, stream, chain, helper) \
    {KIND_##kind, 0, 0, piece_stream_##kind, piece_chain_##kind, helper},
#define DESCRIBE_VECTOR(kind, r, stream, chain, helper) \
    {KIND_##kind, BYTES_##r, BYTES_##r == 64 ? X86_AVX512 : 0, piece_stream_##kind##_##r, \
     piece_chain_##kind##_##r, helper},
static const struct kind_pieces kinds[] = {GENERAL(DESCRIBE_GENERAL) VECTORS(DESCRIBE_VECTOR){0}};
/* clang-format on */

const struct piece_set *microbench_pieces(void)
{
    enum { WIDEST = 3, NEEDED = X86_AVX2 | X86_FMA };
    static struct piece_set set = {kinds,
                                   0,
                                   piece_enter,
                                   piece_widen_ymm,
                                   piece_widen_zmm,
                                   piece_repeat,
                                   piece_leave,
                                   piece_issue,
                                   piece_ordinary,
                                   piece_head,
                                   piece_waiting,
                                   piece_steady_branch,
                                   piece_random_branch,
                                   piece_line_jump};
    set.features = architecture_features(WIDEST);
    return (set.features & NEEDED) == NEEDED ? &set : NULL;
}
