#include "unit.h"

#include "arch/x86_64/cost.h"
#include "assemble.h"

static struct cost cost_of(struct assembled code)
{
    struct instruction instruction;
    assert_true(instruction_decode(code.bytes, (size_t)(code.end - code.bytes), 0, &instruction));
    return instruction_cost(&instruction);
}

#define assert_amounts(actual, expected_flops, expected_read, expected_written) \
    do {                                                                        \
        struct amounts got = (actual);                                          \
        assert_int_equal(got.flops, expected_flops);                            \
        assert_int_equal(got.read, expected_read);                              \
        assert_int_equal(got.written, expected_written);                        \
    } while (0)
#define FIXED(text) cost_of(ASSEMBLE(text)).fixed
#define PER_UNIT(text) cost_of(ASSEMBLE(text)).per_unit

TEST(arithmetic_counts_by_lane)
{
    assert_amounts(FIXED("vaddsd (%%rax), %%xmm1, %%xmm2"), 1, 8, 0);
    assert_amounts(FIXED("vfnmsub213ps (%%rax)%{1to16%}, %%zmm1, %%zmm2"), 32, 4, 0);
    assert_amounts(FIXED("vfmaddsub231pd %%ymm0, %%ymm1, %%ymm2"), 8, 0, 0);
    assert_amounts(FIXED("vfmaddpd (%%rax), %%ymm0, %%ymm1, %%ymm2"), 8, 32, 0);
    assert_amounts(FIXED("vfmadd231ph %%zmm0, %%zmm1, %%zmm2"), 64, 0, 0);
    assert_amounts(FIXED("vsqrtsh (%%rax), %%xmm1, %%xmm2"), 1, 2, 0);
    assert_amounts(FIXED("vfcmaddcph %%zmm0, %%zmm1, %%zmm2"), 128, 0, 0);
    assert_amounts(FIXED("fdivl (%%rax)"), 1, 8, 0);
}

TEST(dot_products_count_their_multiplies_and_adds)
{
    assert_amounts(FIXED("dpps $0xf1, %%xmm0, %%xmm1"), 7, 0, 0);
    assert_amounts(FIXED("vdpps $0x71, %%ymm0, %%ymm1, %%ymm2"), 10, 0, 0);
    assert_amounts(FIXED("vdpbf16ps %%zmm0, %%zmm1, %%zmm2"), 64, 0, 0);
    assert_amounts(FIXED("vpdpbusds %%ymm0, %%ymm1, %%ymm2"), 64, 0, 0);
    assert_int_equal(cost_of(ASSEMBLE("vpdpwssd %%zmm0, %%zmm1, %%zmm2")).precision,
                     PRECISION_INT16);
    /* The pmaddwd that widens a pmaddubsw's sums must not count its products again. */
    assert_amounts(FIXED("vpmaddubsw %%ymm0, %%ymm1, %%ymm2"), 64, 0, 0);
    assert_amounts(FIXED("pmaddwd %%xmm0, %%xmm1"), 16, 0, 0);
    assert_int_equal(cost_of(ASSEMBLE("pmaddubsw %%xmm0, %%xmm1")).precision, PRECISION_INT8);
    assert_int_equal(cost_of(ASSEMBLE("pmaddwd %%xmm0, %%xmm1")).precision, PRECISION_INT16);
}

TEST(other_instructions_count_nothing)
{
    assert_amounts(FIXED("vmaxpd (%%rax), %%zmm1, %%zmm2"), 0, 64, 0);
    assert_amounts(FIXED("cvtsi2sd %%eax, %%xmm0"), 0, 0, 0);
    assert_amounts(FIXED("vpaddd %%zmm0, %%zmm1, %%zmm2"), 0, 0, 0);
    assert_amounts(FIXED("prefetchw (%%rax)"), 0, 0, 0);
    assert_amounts(FIXED("nopl (%%rax)"), 0, 0, 0);
    assert_amounts(FIXED("clflush (%%rax)"), 0, 0, 0);
    assert_amounts(FIXED("call *(%%rax)"), 0, 8, 8);
}

TEST(run_time_costs_are_per_unit)
{
    assert_amounts(PER_UNIT("vfmadd231pd (%%rax), %%zmm1, %%zmm2%{%%k1%}"), 2, 8, 0);
    assert_amounts(PER_UNIT("vdpbf16ps (%%rax), %%zmm1, %%zmm2%{%%k1%}"), 4, 4, 0);
    assert_amounts(PER_UNIT("vpmovqb %%zmm1, (%%rax)%{%%k1%}"), 0, 0, 1);
    assert_amounts(PER_UNIT("vscatterdpd %%zmm1, (%%rax,%%ymm2,8)%{%%k1%}"), 0, 0, 8);
    assert_amounts(PER_UNIT("maskmovdqu %%xmm1, %%xmm2"), 0, 0, 1);
    assert_amounts(PER_UNIT("rep movsl"), 0, 4, 4);
    assert_amounts(PER_UNIT("tileloadd (%%rax,%%rbx), %%tmm1"), 0, 1, 0);
    assert_amounts(PER_UNIT("tilestored %%tmm1, (%%rax,%%rbx)"), 0, 0, 1);
    assert_amounts(PER_UNIT("tdpbf16ps %%tmm2, %%tmm1, %%tmm0"), 1, 0, 0);
    assert_amounts(PER_UNIT("tdpbusd %%tmm2, %%tmm1, %%tmm0"), 2, 0, 0);
    assert_int_equal(cost_of(ASSEMBLE("vgatherqps (%%rax,%%xmm2,4), %%xmm1%{%%k1%}")).lanes, 2);
}

TEST_GROUP(cost)
{
    const struct CMUnitTest cost[] = {
        cmocka_unit_test(arithmetic_counts_by_lane),
        cmocka_unit_test(dot_products_count_their_multiplies_and_adds),
        cmocka_unit_test(other_instructions_count_nothing),
        cmocka_unit_test(run_time_costs_are_per_unit),
    };
    return cmocka_run_group_tests(cost, NULL, NULL);
}
