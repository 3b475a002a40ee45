#include "unit.h"

#include "model/names.h"
#include "record/symbols/demangle.h"
#include "util/text.h"

#include <pthread.h>

#define THREADS 4
#define NAMES 20000

TEST(invalid_utf8_is_replaced)
{
    assert_string_equal(text_valid_utf8("é\xff|\xc0\xaf|\xed\xa0\x80|\xe2\x82"), "é�|��|���|��");
    assert_string_equal(text_printable("a\033[0m\n\xc2\x9b"), "a?[0m??");
    assert_string_equal(text_valid_utf8("\xf4\x90\x80\x80|\uffff"), "����|�");
    assert_int_equal(text_utf8_span("naïve\xff"), 6);
}

TEST(columns_are_those_of_a_terminal)
{
    assert_int_equal(text_columns("naïve"), 5);
    assert_int_equal(text_columns("e\u0301"), 1);
    assert_int_equal(text_columns("漢字\U0001f680"), 6);
}

static void *intern_names(void *names)
{
    for (int i = 0; i < NAMES; i++)
        ((const char **)names)[i] = text_format("name %d of several threads", i);
    return NULL;
}

TEST(threads_share_one_copy_of_each_string)
{
    pthread_t threads[THREADS];
    const char *(*names)[NAMES] = alloc_zeroed(THREADS, sizeof *names);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, intern_names, names[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 1; i < THREADS; i++)
        assert_memory_equal(names[0], names[i], sizeof *names);
    free(names);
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
        cmocka_unit_test(columns_are_those_of_a_terminal),
        cmocka_unit_test(threads_share_one_copy_of_each_string),
        cmocka_unit_test(numbers_keep_three_digits),
        cmocka_unit_test(durations_are_parsed),
        cmocka_unit_test(long_names_lose_their_least_telling_parts),
        cmocka_unit_test(symbols_are_demangled),
    };
    return cmocka_run_group_tests(text, NULL, NULL);
}
