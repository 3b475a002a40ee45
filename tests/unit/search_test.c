#include "unit.h"

#include "util/hashmap.h"
#include "util/search.h"

#include <math.h>

static const int sizes[] = {5, 4, 4, 3};
#define GRID (5 * 4 * 4 * 3)

/* A bowl whose lowest point the seed places. Every other setting costs at least 10% more. */
static double bowl(const int *setting, uint64_t seed)
{
    double cost = 1;
    for (size_t axis = 0; axis < COUNT_OF(sizes); axis++) {
        int lowest = (int)(hash_mix(seed * 8 + axis) % (uint64_t)sizes[axis]);
        cost *= 1 + 0.1 * (double)(axis + 1) * abs(setting[axis] - lowest);
    }
    return cost;
}

/* Between 1 - size and 1 + size. */
static double noise(uint64_t draw, double size)
{
    return 1 + size * ((double)(hash_mix(draw) % 2001) / 1000 - 1);
}

TEST(the_baseline_and_suggestions_come_first_and_nothing_twice)
{
    struct search *search = search_start(sizes, 4, 1);
    const int zeros[4] = {0}, guess[4] = {3, 1, 2, 2};
    search_suggest(search, zeros);
    search_suggest(search, guess);
    int setting[4], asked = 0;
    bool seen[5][4][4][3] = {0};
    while (search_ask(search, setting)) {
        if (asked < 2)
            assert_memory_equal(setting, asked ? guess : zeros, sizeof setting);
        bool *mark = &seen[setting[0]][setting[1]][setting[2]][setting[3]];
        assert_false(*mark);
        *mark = true;
        search_tell(search, setting, ++asked % 7 ? bowl(setting, 1) : NAN);
    }
    assert_int_equal(asked, GRID);
    search_free(search);
}

TEST(a_bowl_takes_a_fraction_of_the_trials_of_random_search)
{
    int trials = 0, setting[4];
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct search *search = search_start(sizes, 4, seed);
        do {
            assert_true(search_ask(search, setting));
            search_tell(search, setting, bowl(setting, seed));
            trials++;
        } while (bowl(setting, seed) > 1);
        search_free(search);
    }
    assert_in_range(trials / 40, 1, GRID / 2 / 6);
}

TEST(a_huge_grid_is_sampled)
{
    int wide[SEARCH_MAX_AXES], setting[SEARCH_MAX_AXES];
    ARRAY_EACH (size, wide)
        *size = 10;
    struct search *search = search_start(wide, COUNT_OF(wide), 0);
    for (int trial = 0; trial < 20; trial++) {
        assert_true(search_ask(search, setting));
        search_tell(search, setting, 10 - setting[7]);
    }
    assert_true(search_best(search, setting));
    assert_in_range(setting[7], 8, 9);
    search_free(search);
}

TEST(a_rejected_setting_never_wins)
{
    struct search *search = search_start((int[]){2}, 1, 0);
    int setting[1];
    search_tell(search, (int[]){1}, 1);
    search_tell(search, (int[]){1}, NAN);
    search_tell(search, (int[]){1}, 1);
    assert_false(search_best(search, setting));
    assert_false(search_ask_repeat(search, setting));
    search_tell(search, (int[]){0}, 5);
    assert_true(search_best(search, setting));
    assert_int_equal(setting[0], 0);
    search_free(search);
}

/* How often `winner` is chosen in 100 searches with up to 8% of noise. */
static int wins(const double costs[4], int winner)
{
    int count = 0, setting[1];
    for (uint64_t seed = 0, draw = 0; seed < 100; seed++) {
        struct search *search = search_start((int[]){4}, 1, seed);
        while (search_ask(search, setting) || search_ask_repeat(search, setting))
            search_tell(search, setting, costs[setting[0]] * noise(draw++, 0.08));
        count += search_best(search, setting) && setting[0] == winner;
        search_free(search);
    }
    return count;
}

TEST(repeats_keep_noise_from_picking_the_winner)
{
    assert_in_range(wins((double[]){2, 1.08, 1, 1.08}, 2), 92, 100);
    assert_in_range(wins((double[]){1, 1, 1, 1}, 0), 88, 100);
}

TEST_GROUP(search)
{
    const struct CMUnitTest search[] = {
        cmocka_unit_test(the_baseline_and_suggestions_come_first_and_nothing_twice),
        cmocka_unit_test(a_bowl_takes_a_fraction_of_the_trials_of_random_search),
        cmocka_unit_test(a_huge_grid_is_sampled),
        cmocka_unit_test(a_rejected_setting_never_wins),
        cmocka_unit_test(repeats_keep_noise_from_picking_the_winner),
    };
    return cmocka_run_group_tests(search, NULL, NULL);
}
