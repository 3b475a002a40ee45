#include "unit.h"

#include "model/names.h"
#include "record/symbols/demangle.h"
#include "util/text.h"

TEST(invalid_utf8_is_replaced)
{
    assert_string_equal(text_valid_utf8("é\xff|\xc0\xaf|\xed\xa0\x80|\xe2\x82"), "é�|��|���|��");
    assert_string_equal(text_printable("a\033[0m\n\xc2\x9b"), "a?[0m??");
}

TEST(numbers_keep_three_digits)
{
    assert_string_equal(text_number(1234.5678), "1235");
    assert_string_equal(text_number(99.96), "100");
    assert_string_equal(text_number(0.083333), "0.0833");
    assert_string_equal(text_number(0), "0");
}

TEST(durations_are_parsed)
{
    double seconds;
    assert_true(text_parse_duration("250ms", &seconds) && seconds == 0.25);
    assert_true(text_parse_duration("2m", &seconds) && seconds == 120);
    assert_false(text_parse_duration("-1s", &seconds) || text_parse_duration("nan", &seconds) ||
                 text_parse_duration("1x", &seconds));
}

TEST(long_names_lose_their_least_telling_parts)
{
    const char *name =
        "ns::Grid<double, std::array<int, 3> >::operator()(int, (anonymous namespace)::Tag) const";
    assert_string_equal(names_abbreviate(name, 100), name);
    assert_string_equal(names_abbreviate(name, 60),
                        "ns::Grid<double, std::array<int, 3> >::operator()");
    assert_string_equal(names_abbreviate(name, 20), "Grid<…>::operator()");
    assert_true(text_columns(names_abbreviate("漢字漢字漢字漢字漢字漢字漢字", 11)) <= 11);
}

TEST(symbols_are_demangled)
{
    assert_string_equal(demangle("_ZN2ns1fEi.isra.0.cold"), "ns::f(int)");
    assert_string_equal(demangle("__solver_MOD_relax"), "solver::relax");
    assert_string_equal(demangle("solver_mp_relax_"), "solver::relax");
    assert_string_equal(demangle("memcpy@@GLIBC_2.14"), "memcpy");
    assert_string_equal(demangle("main._omp_fn.0"), "main._omp_fn.0");
}

TEST_GROUP(text)
{
    const struct CMUnitTest text[] = {
        cmocka_unit_test(invalid_utf8_is_replaced),
        cmocka_unit_test(numbers_keep_three_digits),
        cmocka_unit_test(durations_are_parsed),
        cmocka_unit_test(long_names_lose_their_least_telling_parts),
        cmocka_unit_test(symbols_are_demangled),
    };
    return cmocka_run_group_tests(text, NULL, NULL);
}
