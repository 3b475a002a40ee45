#include "unit.h"

#include "analyse/compiler.h"
#include "core/predictor.h"
#include "measure/core/pipes.h"
#include "util/hashmap.h"

/* The rates of a core whose kinds have these sets of ports, and which uses them perfectly. */
static struct core core_with_ports(const unsigned *ports)
{
    struct pipe_rates rates = {32, 8};
    struct core core = core_blank();
    for (int a = 0; a < KIND_COUNT; a++) {
        rates.alone[a] = __builtin_popcount(ports[a]);
        for (int b = 0; b < KIND_COUNT; b++)
            rates.together[a][b] =
                a != b && ports[a] && ports[b] ? __builtin_popcount(ports[a] | ports[b]) : 0;
    }
    pipes_find(&rates, &core);
    return core;
}

TEST(adds_share_all_some_or_none_of_the_multipliers_pipes)
{
    static const struct {
        unsigned adds;
        double joint;
    } cases[] = {{0x3, 2}, {0x6, 3}, {0xc, 0}};
    ARRAY_EACH (each, cases) {
        unsigned ports[KIND_COUNT] = {
            [KIND_FMA] = 0x3, [KIND_FP_MULTIPLY] = 0x3, [KIND_FP_ADD] = each->adds};
        struct core core = core_with_ports(ports);
        assert_float_equal(fmax(core_shared_pipes(&core, KIND_FP_ADD, KIND_FMA, 32), 0),
                           each->joint, 0.01);
        assert_near(core_shared_pipes(&core, KIND_FP_MULTIPLY, KIND_FMA, 32), 2);
        core_free(&core);
    }
}

/* Of the second half. Block 0 goes to 1 or to 2, which both go back to it. */
static double mispredicted_share(uint64_t period)
{
    enum { BRANCHES = 40000 };
    struct predictor *predictor = predictor_create();
    double missed = 0;
    for (uint64_t i = 0; i < BRANCHES; i++) {
        uint32_t next = 1 + (hash_mix(i % period + 1) & 1);
        missed += !predictor_foresees(predictor, 0, next) && i >= BRANCHES / 2;
        predictor_note_taken(predictor, next, 0);
    }
    free(predictor);
    return 2 * missed / BRANCHES;
}

TEST(a_pattern_is_learnt_and_chance_is_not)
{
    assert_true(mispredicted_share(7) == 0);
    assert_true(mispredicted_share(300) < 0.01);
    assert_float_equal(mispredicted_share(UINT64_MAX), 0.5, 0.03);
}

TEST(the_compilers_flags_are_read)
{
    struct build plain = compiler_read(
        "GNU C17 12.2.0 -mtune=generic -march=x86-64 -g -fasynchronous-unwind-tables");
    assert_true(plain.unoptimised && !plain.vectorises);
    assert_string_equal(plain.old_target, "x86-64");
    assert_string_equal(plain.summary, "GNU C17 12.2.0 -march=x86-64");
    struct build tuned = compiler_read("GNU Fortran2008 12.2.0 -march=x86-64 -mavx2 -O0 -O3");
    assert_true(!tuned.unoptimised && tuned.vectorises && !tuned.old_target);
    assert_false(compiler_read("GNU GIMPLE 12.2.0 -march=x86-64 -g").unoptimised);
    assert_false(compiler_read("GNU AS 2.40").unoptimised);
    assert_false(compiler_read("Debian clang version 14.0.6").has_flags);
    assert_null(compiler_read(NULL).summary);
}

TEST_GROUP(causes)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adds_share_all_some_or_none_of_the_multipliers_pipes),
        cmocka_unit_test(a_pattern_is_learnt_and_chance_is_not),
        cmocka_unit_test(the_compilers_flags_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
