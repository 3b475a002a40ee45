/*
 * Register-only loops. Registers 14 and 15 hold constants and the others are independent chains:
 * more than latency times pipes on every core, so only throughput limits them.
 */
#include "x86_64.h"

/* clang-format off */
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11,12,13"
#define CHAIN_COUNT 14
#define UNROLL 4

/* How registers are set up and put away, by encoding. */
#define START(move, r) FOR_EACH(CHAINS ",14", move " (%1), %%" r "\\i") move " 64(%1), %%" r "15\n"
#define XMM START("movaps", "xmm"), ""
#define YMM START("vmovaps", "ymm"), "vzeroupper"
#define ZMM START("vmovaps", "zmm"), "vzeroupper"

/* One instruction on every chain. The copy in SSE_FRESH stands in for a third operand. */
#define SSE(op) FOR_EACH(CHAINS, op " %%xmm15, %%xmm\\i")
#define SSE_FRESH(op) FOR_EACH(CHAINS, "movaps %%xmm14, %%xmm\\i\n" op " %%xmm15, %%xmm\\i")
#define AVX(op, r) FOR_EACH(CHAINS, op " %%" r "15, %%" r "14, %%" r "\\i")
#define AVX_UNARY(op, r) FOR_EACH(CHAINS, op " %%" r "15, %%" r "\\i")
#define VEX(op, r) AVX("%{vex%} " op, r)

/* Twelve FMA chains, with adds that wait for nothing: after every FMA, or after every second. */
#define FMA_AND_ADD(suffix, r, between) \
    FOR_EACH("0,1,2,3,4,5,6,7,8,9,10,11", \
             "vfmadd231" suffix " %%" r "15, %%" r "14, %%" r "\\i\n" \
             ".if \\i %% " #between " == 0\n" \
             "vadd" suffix " %%" r "15, %%" r "14, %%" r "12\n" \
             ".endif")
#define MUL_AND_ADD(suffix) \
    FOR_EACH("0,1,2,3,4,5,6,7,8,9,10,11", \
             "movaps %%xmm14, %%xmm12\n mul" suffix " %%xmm15, %%xmm12\n" \
             "add" suffix " %%xmm15, %%xmm\\i")

/* name, precision, isa, operation, needs, FLOPs an instruction, operand bytes, registers, body */
#define CEILINGS(X) \
    X(fma_fp64_scalar, FP64, "scalar", FMA, X86_FMA, 2, 4 * 8, XMM, AVX("vfmadd231sd", "xmm")) \
    X(add_fp64_scalar, FP64, "scalar", ADD, X86_SSE2, 1, 3 * 8, XMM, SSE("addsd")) \
    X(mul_fp64_scalar, FP64, "scalar", MUL, X86_SSE2, 1, 3 * 8, XMM, SSE_FRESH("mulsd")) \
    X(div_fp64_scalar, FP64, "scalar", DIV, X86_SSE2, 1, 3 * 8, XMM, SSE_FRESH("divsd")) \
    X(sqrt_fp64_scalar, FP64, "scalar", SQRT, X86_SSE2, 1, 2 * 8, XMM, SSE("sqrtsd")) \
    X(fma_fp64_sse, FP64, "sse", FMA, X86_FMA, 4, 4 * 16, XMM, AVX("vfmadd231pd", "xmm")) \
    X(add_fp64_sse, FP64, "sse", ADD, X86_SSE2, 2, 3 * 16, XMM, SSE("addpd")) \
    X(mul_fp64_sse, FP64, "sse", MUL, X86_SSE2, 2, 3 * 16, XMM, SSE_FRESH("mulpd")) \
    X(div_fp64_sse, FP64, "sse", DIV, X86_SSE2, 2, 3 * 16, XMM, SSE_FRESH("divpd")) \
    X(sqrt_fp64_sse, FP64, "sse", SQRT, X86_SSE2, 2, 2 * 16, XMM, SSE("sqrtpd")) \
    X(fma_fp64_avx2, FP64, "avx2", FMA, X86_FMA, 8, 4 * 32, YMM, AVX("vfmadd231pd", "ymm")) \
    X(add_fp64_avx2, FP64, "avx2", ADD, X86_AVX, 4, 3 * 32, YMM, AVX("vaddpd", "ymm")) \
    X(mul_fp64_avx2, FP64, "avx2", MUL, X86_AVX, 4, 3 * 32, YMM, AVX("vmulpd", "ymm")) \
    X(div_fp64_avx2, FP64, "avx2", DIV, X86_AVX, 4, 3 * 32, YMM, AVX("vdivpd", "ymm")) \
    X(sqrt_fp64_avx2, FP64, "avx2", SQRT, X86_AVX, 4, 2 * 32, YMM, AVX_UNARY("vsqrtpd", "ymm")) \
    X(fma_fp64_avx512, FP64, "avx512", FMA, X86_AVX512, 16, 4 * 64, ZMM, AVX("vfmadd231pd", "zmm")) \
    X(add_fp64_avx512, FP64, "avx512", ADD, X86_AVX512, 8, 3 * 64, ZMM, AVX("vaddpd", "zmm")) \
    X(mul_fp64_avx512, FP64, "avx512", MUL, X86_AVX512, 8, 3 * 64, ZMM, AVX("vmulpd", "zmm")) \
    X(div_fp64_avx512, FP64, "avx512", DIV, X86_AVX512, 8, 3 * 64, ZMM, AVX("vdivpd", "zmm")) \
    X(sqrt_fp64_avx512, FP64, "avx512", SQRT, X86_AVX512, 8, 2 * 64, ZMM, AVX_UNARY("vsqrtpd", "zmm")) \
    X(fma_fp32_scalar, FP32, "scalar", FMA, X86_FMA, 2, 4 * 4, XMM, AVX("vfmadd231ss", "xmm")) \
    X(add_fp32_scalar, FP32, "scalar", ADD, X86_SSE2, 1, 3 * 4, XMM, SSE("addss")) \
    X(mul_fp32_scalar, FP32, "scalar", MUL, X86_SSE2, 1, 3 * 4, XMM, SSE_FRESH("mulss")) \
    X(div_fp32_scalar, FP32, "scalar", DIV, X86_SSE2, 1, 3 * 4, XMM, SSE_FRESH("divss")) \
    X(sqrt_fp32_scalar, FP32, "scalar", SQRT, X86_SSE2, 1, 2 * 4, XMM, SSE("sqrtss")) \
    X(fma_fp32_sse, FP32, "sse", FMA, X86_FMA, 8, 4 * 16, XMM, AVX("vfmadd231ps", "xmm")) \
    X(add_fp32_sse, FP32, "sse", ADD, X86_SSE2, 4, 3 * 16, XMM, SSE("addps")) \
    X(mul_fp32_sse, FP32, "sse", MUL, X86_SSE2, 4, 3 * 16, XMM, SSE_FRESH("mulps")) \
    X(div_fp32_sse, FP32, "sse", DIV, X86_SSE2, 4, 3 * 16, XMM, SSE_FRESH("divps")) \
    X(sqrt_fp32_sse, FP32, "sse", SQRT, X86_SSE2, 4, 2 * 16, XMM, SSE("sqrtps")) \
    X(fma_fp32_avx2, FP32, "avx2", FMA, X86_FMA, 16, 4 * 32, YMM, AVX("vfmadd231ps", "ymm")) \
    X(add_fp32_avx2, FP32, "avx2", ADD, X86_AVX, 8, 3 * 32, YMM, AVX("vaddps", "ymm")) \
    X(mul_fp32_avx2, FP32, "avx2", MUL, X86_AVX, 8, 3 * 32, YMM, AVX("vmulps", "ymm")) \
    X(div_fp32_avx2, FP32, "avx2", DIV, X86_AVX, 8, 3 * 32, YMM, AVX("vdivps", "ymm")) \
    X(sqrt_fp32_avx2, FP32, "avx2", SQRT, X86_AVX, 8, 2 * 32, YMM, AVX_UNARY("vsqrtps", "ymm")) \
    X(fma_fp32_avx512, FP32, "avx512", FMA, X86_AVX512, 32, 4 * 64, ZMM, AVX("vfmadd231ps", "zmm")) \
    X(add_fp32_avx512, FP32, "avx512", ADD, X86_AVX512, 16, 3 * 64, ZMM, AVX("vaddps", "zmm")) \
    X(mul_fp32_avx512, FP32, "avx512", MUL, X86_AVX512, 16, 3 * 64, ZMM, AVX("vmulps", "zmm")) \
    X(div_fp32_avx512, FP32, "avx512", DIV, X86_AVX512, 16, 3 * 64, ZMM, AVX("vdivps", "zmm")) \
    X(sqrt_fp32_avx512, FP32, "avx512", SQRT, X86_AVX512, 16, 2 * 64, ZMM, AVX_UNARY("vsqrtps", "zmm")) \
    X(fma_fp16_avx512, FP16, "avx512", FMA, X86_AVX512_FP16, 64, 4 * 64, ZMM, AVX("vfmadd231ph", "zmm")) \
    X(add_fp16_avx512, FP16, "avx512", ADD, X86_AVX512_FP16, 32, 3 * 64, ZMM, AVX("vaddph", "zmm")) \
    X(dot_bf16_avx512, BF16, "avx512", DOT, X86_AVX512_BF16, 64, 4 * 64, ZMM, AVX("vdpbf16ps", "zmm")) \
    X(dot_int8_avx2, INT8, "avx2", DOT, X86_AVX_VNNI, 64, 4 * 32, YMM, VEX("vpdpbusd", "ymm")) \
    X(dot_int8_avx2_pairs, INT8, "avx2", DOT, X86_AVX2, 64, 3 * 32, YMM, AVX("vpmaddubsw", "ymm")) \
    X(dot_int16_avx2, INT16, "avx2", DOT, X86_AVX2, 32, 3 * 32, YMM, AVX("vpmaddwd", "ymm")) \
    X(dot_int16_avx512, INT16, "avx512", DOT, X86_AVX512_VNNI, 64, 4 * 64, ZMM, AVX("vpdpwssd", "zmm")) \
    X(dot_int8_avx512, INT8, "avx512", DOT, X86_AVX512_VNNI, 128, 4 * 64, ZMM, AVX("vpdpbusd", "zmm"))

/* Which mix fills the pipes differs from core to core, so all are tried. */
/* name, precision, isa, needs, lanes, vector bytes, FMAs, adds and multiplies, registers, body */
#define IDEALS(X) \
    X(ideal_fp64_sse, FP64, "sse", X86_SSE2, 2, 16, 0, 24, XMM, MUL_AND_ADD("pd")) \
    X(ideal_fp32_sse, FP32, "sse", X86_SSE2, 4, 16, 0, 24, XMM, MUL_AND_ADD("ps")) \
    X(ideal_fp64_avx2, FP64, "avx2", X86_FMA, 4, 32, 12, 12, YMM, FMA_AND_ADD("pd", "ymm", 1)) \
    X(ideal_fp32_avx2, FP32, "avx2", X86_FMA, 8, 32, 12, 12, YMM, FMA_AND_ADD("ps", "ymm", 1)) \
    X(ideal_half_fp64_avx2, FP64, "avx2", X86_FMA, 4, 32, 12, 6, YMM, FMA_AND_ADD("pd", "ymm", 2)) \
    X(ideal_half_fp32_avx2, FP32, "avx2", X86_FMA, 8, 32, 12, 6, YMM, FMA_AND_ADD("ps", "ymm", 2)) \
    X(ideal_fp64_avx512, FP64, "avx512", X86_AVX512, 8, 64, 12, 12, ZMM, FMA_AND_ADD("pd", "zmm", 1)) \
    X(ideal_fp32_avx512, FP32, "avx512", X86_AVX512, 16, 64, 12, 12, ZMM, FMA_AND_ADD("ps", "zmm", 1))

#define LOOP(body) ".p2align 6\n1:\n.rept 4\n" body "\n.endr\n dec %0\n jnz 1b\n"
_Static_assert(UNROLL == 4, "LOOP repeats its body this often");

#define DEFINE(name, precision, start, finish, body) \
    static void name(uint64_t iterations) \
    { \
        __asm__ volatile(start LOOP(body) finish \
                         : "+&r"(iterations) : "r"(&loop_operands[precision]) \
                         : X86_VECTOR_CLOBBERS, "cc", "memory"); \
    }
#define DEFINE_CEILING(name, precision, isa, op, needs, flops, bytes, registers, body) \
    DEFINE(name, PRECISION_##precision, registers, body)
#define DEFINE_IDEAL(name, precision, isa, needs, lanes, bytes, fmas, others, registers, body) \
    DEFINE(name, PRECISION_##precision, registers, body)
CEILINGS(DEFINE_CEILING)
IDEALS(DEFINE_IDEAL)

/* Six accumulator tiles and two operand tiles, each of 16 rows by 64 bytes. */
#define TILE_ROWS 16
#define TILE_ROW_BYTES 64
#define TILE_CHAINS 6
#define DEFINE_TILE(name, precision, op) \
    static void name(uint64_t iterations) \
    { \
        __asm__ volatile("ldtilecfg %3\n tileloadd (%1,%2), %%tmm6\n tileloadd 64(%1,%2), %%tmm7\n" \
                         LOOP(FOR_EACH("0,1,2,3,4,5", op " %%tmm7, %%tmm6, %%tmm\\i")) "tilerelease" \
                         : "+&r"(iterations) : "r"(&loop_operands[precision]), "r"(0L), "m"(tile_shapes) \
                         : "cc", "memory"); \
    }

static const struct {
    _Alignas(64) uint8_t palette;
    uint8_t start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tile_shapes = {.palette = 1, .row_bytes = SPLAT(TILE_ROW_BYTES), .rows = SPLAT(TILE_ROWS)};

DEFINE_TILE(tile_bf16_amx, PRECISION_BF16, "tdpbf16ps")
DEFINE_TILE(tile_int8_amx, PRECISION_INT8, "tdpbssd")

#define DESCRIBE_CEILING(name, precision, isa, op, needs, flops, bytes, registers, body) \
    {#name, name, needs, ROLE_CEILING, isa, PRECISION_##precision, OP_##op, \
     UNROLL * CHAIN_COUNT * (flops), UNROLL * CHAIN_COUNT * (bytes), OP_##op == OP_DOT && (needs) == X86_AVX2},
#define DESCRIBE_IDEAL(name, precision, isa, needs, lanes, bytes, fmas, others, registers, body) \
    {#name, name, needs, ROLE_IDEAL, isa, PRECISION_##precision, OP_FMA, \
     UNROLL * (lanes) * (2 * (fmas) + (others)), UNROLL * (bytes) * (4 * (fmas) + 3 * (others))},
#define DESCRIBE_TILE(name, precision, needs, element_bytes) \
    {#name, name, needs, ROLE_CEILING, "amx", precision, OP_TILE, \
     UNROLL * TILE_CHAINS * 2 * TILE_ROWS * (TILE_ROW_BYTES / 4) * (TILE_ROW_BYTES / (element_bytes)), 0},

const struct compute_loop x86_compute_loops[] = {
    CEILINGS(DESCRIBE_CEILING)
    IDEALS(DESCRIBE_IDEAL)
    DESCRIBE_TILE(tile_bf16_amx, PRECISION_BF16, X86_AMX_BF16, 2)
    DESCRIBE_TILE(tile_int8_amx, PRECISION_INT8, X86_AMX_INT8, 1)
    {0},
};
/* clang-format on */
