#include "unit.h"

#include "measure/cache_sizes.h"
#include "record/opencl/footprint.h"

static void find(const double *rates, size_t count, struct cache_size *sizes)
{
    struct sweep_point sweep[32];
    for (size_t i = 0; i < count; i++)
        sweep[i] = (struct sweep_point){NULL, (int64_t)16384 << i, rates[i]};
    cache_sizes_find(sweep, count, sizes);
}

TEST(two_plateaus_are_two_caches_despite_a_dip_and_a_slope)
{
    const double rates[] = {18000, 9000, 17500, 17000, 8000, 5200, 5100, 5000,
                            3000,  5000, 4900,  4800,  2600, 1800, 1750, 1750};
    struct cache_size sizes[CACHE_LEVELS];
    find(rates, COUNT_OF(rates), sizes);
    assert_int_equal(sizes[LEVEL_L1].usable_bytes, 128 << 10);
    assert_int_equal(sizes[LEVEL_L2].usable_bytes, 32 << 20);
    assert_int_equal(sizes[LEVEL_L3].usable_bytes, ABSENT);
}

TEST(a_large_first_plateau_is_not_called_l1)
{
    const double rates[] = {900, 910, 905, 900, 890, 900, 880, 400, 300, 300, 298};
    struct cache_size sizes[CACHE_LEVELS];
    find(rates, COUNT_OF(rates), sizes);
    assert_int_equal(sizes[LEVEL_L1].usable_bytes, ABSENT);
    assert_int_equal(sizes[LEVEL_L2].usable_bytes, 1 << 20);
    find(rates + 8, 3, sizes);
    assert_int_equal(sizes[LEVEL_L1].usable_bytes, ABSENT);
    assert_int_equal(sizes[LEVEL_L2].usable_bytes, ABSENT);
}

TEST(a_footprint_agrees_with_marking_byte_by_byte)
{
    static struct launch_ranges ranges = {3, {{5000, 3000}, {1001, 2000}, {2500, 1000}}};
    static bool touched[10000], written[10000];
    int64_t read_bytes = 0, written_bytes = 0;
    unsigned seed = 1;
    struct footprint *footprint = footprint_create(&ranges);
    for (int access = 0; access < 150; access++) {
        int start = rand_r(&seed) % 9000, bytes = 1 + rand_r(&seed) % 150,
            writes = rand_r(&seed) % 2;
        footprint_touch(footprint, (uint64_t)start, (uint64_t)bytes, writes);
        for (int at = start; at < start + bytes; at++) {
            if (at < 1001 || (at >= 3500 && at < 5000) || at >= 8000)
                continue;
            read_bytes += !writes && !touched[at];
            written_bytes += writes && !written[at];
            touched[at] = true;
            written[at] |= writes;
        }
        assert_int_equal(footprint->read, read_bytes);
        assert_int_equal(footprint->written, written_bytes);
    }
    footprint_destroy(footprint);
}

TEST_GROUP(opencl)
{
    const struct CMUnitTest opencl[] = {
        cmocka_unit_test(two_plateaus_are_two_caches_despite_a_dip_and_a_slope),
        cmocka_unit_test(a_large_first_plateau_is_not_called_l1),
        cmocka_unit_test(a_footprint_agrees_with_marking_byte_by_byte),
    };
    return cmocka_run_group_tests(opencl, NULL, NULL);
}
