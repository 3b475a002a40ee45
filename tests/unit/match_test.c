#include "unit.h"

#include "analyse/match.h"

/* What is said of a busy first run of 1.02 s, and a second that took 1.11 s though held for 0.6. */
static enum runs_match verdict(const char *library, double translating_seconds)
{
    struct recording recording = {0};
    struct profile profile = {0};
    modules_find(&recording.modules, library, 0);
    VEC_PUSH(recording.timings, (struct timing){.outcome = {.seconds = 1.02, .user_seconds = 1.5}});
    VEC_PUSH(recording.counted_runs, (struct outcome){.seconds = 1.11,
                                                     .user_seconds = 0.9,
                                                     .held_seconds = 0.6,
                                                     .translating_seconds = translating_seconds});
    match_runs(&recording, &profile);
    enum runs_match said = profile.runs_match;
    recording_free(&recording);
    profile_free(&profile);
    return said;
}

TEST(a_run_that_is_held_and_ends_on_time_goes_by_the_clock)
{
    assert_int_equal(verdict("/absent/libc.so.6", 0.6), RUNS_DIFFER);
    assert_int_equal(verdict("/absent/libmpi.so.40", 0), RUNS_DIFFER);
}

TEST(the_start_of_mpi_may_absorb_its_translation)
{
    assert_int_equal(verdict("/absent/libmpi.so.40", 0.6), RUNS_CONSISTENT);
}

TEST_GROUP(match)
{
    const struct CMUnitTest match[] = {
        cmocka_unit_test(a_run_that_is_held_and_ends_on_time_goes_by_the_clock),
        cmocka_unit_test(the_start_of_mpi_may_absorb_its_translation),
    };
    return cmocka_run_group_tests(match, NULL, NULL);
}
