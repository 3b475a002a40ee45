#include "unit.h"

#include "record/papi/agent/pace.h"

#include <math.h>

struct sampled {
    double share, seconds;
};

/* Samples a loop of `length` events, and gives the share that falls to its first three quarters. */
static struct sampled sample_loop(int64_t length, double events_a_second, int samples)
{
    static const struct event_set_spec spec = {.count = 1, .events = {"perf::PAGE-FAULTS"}};
    struct pace pace = {0};
    int64_t period = pace_first_period(spec.events[0]), total = 0, inside = 0;
    pace_start(&pace, &spec, 0);
    for (int i = 0; i < samples; i++) {
        total += period;
        inside += total % length < length / 4 * 3 ? period : 0;
        uint64_t next = pace_after_sample(&pace, 0, total, (double)total / events_a_second);
        period = next ? (int64_t)next : period;
    }
    return (struct sampled){(double)inside / (double)total, (double)total / events_a_second};
}

TEST(no_loop_keeps_step_with_the_samples)
{
    int loops = 0, beyond_three_points = 0;
    for (int64_t length = 4000; length <= 8000000; length += 1004, loops++) {
        double error = fabs(sample_loop(length, 4e9, 2000).share - 0.75);
        assert_float_equal(error, 0, 0.06);
        beyond_three_points += error > 0.03;
    }
    assert_true(beyond_three_points < loops / 100);
}

TEST(slow_and_fast_events_are_sampled_200_times_a_second)
{
    for (int power = 4; power <= 10; power++)
        assert_float_equal(2000 / sample_loop(64, pow(10, power), 2000).seconds, 200, 25);
}

TEST_GROUP(pace)
{
    const struct CMUnitTest pace[] = {
        cmocka_unit_test(no_loop_keeps_step_with_the_samples),
        cmocka_unit_test(slow_and_fast_events_are_sampled_200_times_a_second),
    };
    return cmocka_run_group_tests(pace, NULL, NULL);
}
