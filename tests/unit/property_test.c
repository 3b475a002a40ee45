/* Laws that must hold for any input, tried on seeded random ones. */
#include "unit.h"

#include "core/cache_level.h"
#include "model/verdict.h"
#include "report/report.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>

#define ROUNDS 500

static unsigned seed = 1;

/* Spread evenly over the orders of magnitude. */
static double between(double low, double high)
{
    return low * pow(high / low, rand_r(&seed) / (double)RAND_MAX);
}

static const char *any_name(void)
{
    static const char *const pieces[] = {"a", " ",   ": ",   "#",  "\"",   "'", "\\", "\n",
                                         "é", "1e3", "null", "- ", "\x1b", "{", ","};
    const char *name = "k";
    for (int count = rand_r(&seed) % 5; count > 0; count--)
        name = text_format(count % 2 ? "%1$s%2$s" : "%2$s%1$s", name,
                           pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
    return name;
}

/* One kernel, with a peak and a roof at each level that know nothing of widths or directions. */
static struct profile any_profile(void)
{
    struct profile profile = profile_blank();
    struct device device = device_blank("cpu");
    struct kernel kernel = kernel_blank();
    VEC_PUSH(device.measured.compute, compute_ceiling_of_rate(PRECISION_FP64, between(1, 1e4)));
    kernel.name = any_name();
    kernel.seconds = between(1e-4, 1e3);
    kernel.work.flops = (int64_t)between(1, 1e17);
    for (int level = 0; level < LEVEL_COUNT; level++) {
        VEC_PUSH(device.measured.memory, memory_ceiling_of_rate(level, between(1, 1e4)));
        kernel.work.bytes[level] = (int64_t)between(1, 1e15);
    }
    profile.name = any_name();
    profile.total.seconds = kernel.seconds * between(1, 100);
    VEC_PUSH(profile.machine.devices, device);
    VEC_PUSH(profile.kernels, kernel);
    return profile;
}

TEST(the_slowest_resource_is_the_bound)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct profile profile = any_profile();
        const struct ceilings *roofs = &profile.machine.devices.items[0].measured;
        struct kernel *kernel = profile.kernels.items;
        double least = (double)kernel->work.flops / roofs->compute.items[0].rate.best / GIGA,
               but_l1 = least;
        int bound = BOUND_COMPUTE;
        for (int level = 0; level < LEVEL_COUNT; level++) {
            double seconds =
                (double)kernel->work.bytes[level] / roofs->memory.items[level].rate.best / GIGA;
            bound = seconds > least ? level : bound;
            least = fmax(least, seconds);
            but_l1 = level == LEVEL_L1 ? but_l1 : fmax(but_l1, seconds);
        }
        kernel->seconds = least * between(0.5, 8);
        profile.total.seconds = kernel->seconds * between(1, 100);
        verdict_derive(&profile);
        const struct derived *derived = &kernel->derived;
        assert_near(derived->efficiency, least / kernel->seconds);
        assert_int_equal(derived->bound, derived->efficiency < 0.5 ? BOUND_NONE : bound);
        assert_near(derived->gain, kernel->seconds / but_l1);
        assert_near(derived->program_gain,
                    profile.total.seconds / (profile.total.seconds - kernel->seconds + but_l1));
        assert_int_equal(profile.warnings.count, derived->efficiency > 1.05);
        profile_free(&profile);
    }
}

TEST(a_saved_profile_reads_back_the_same)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct document first = {"first", true, any_profile()}, second;
        struct buffer text;
        struct error error;
        verdict_derive(&first.profile);
        report_print(&first, 1, &(struct report_options){round % 2 ? REPORT_JSON : REPORT_YAML},
                     buffer_open(&text));
        buffer_close(&text);
        assert_true(document_read(text.bytes, "second", &second, &error));
        const struct kernel *before = first.profile.kernels.items,
                            *after = second.profile.kernels.items;
        assert_string_equal(after->name, before->name);
        assert_int_equal(after->work.flops, before->work.flops);
        assert_memory_equal(after->work.bytes, before->work.bytes, sizeof after->work.bytes);
        assert_int_equal(after->work.instructions, ABSENT);
        assert_near(after->seconds, before->seconds);
        assert_near(after->derived.efficiency, before->derived.efficiency);
        buffer_free(&text);
        document_free(&first);
        document_free(&second);
    }
}

/* A line hits just when fewer distinct lines than there are ways came since its last use. */
TEST(a_cache_keeps_the_lines_used_last_and_writes_back_the_dirty_ones)
{
    enum { LINES = 24 };
    for (uint32_t ways = 1; ways <= 16; ways++) {
        uint64_t entries[16] = {0}, evicted = 0;
        const struct cache_level level = {entries, 1, ways};
        int last_use[LINES] = {0};
        uint32_t writer_of[LINES] = {0};
        for (int now = 1; now < 4 * ROUNDS; now++) {
            int line = 1 + rand_r(&seed) % (LINES - 1);
            uint32_t writer = rand_r(&seed) % 3 ? 0 : (uint32_t)now, newer = 0;
            ARRAY_EACH (use, last_use)
                newer += *use > last_use[line];
            bool hit = cache_level_touch(&level, 0, (uint64_t)line, writer, &evicted);
            assert_int_equal(hit, last_use[line] && newer < ways);
            if (!hit)
                assert_int_equal(evicted & OWNER_MASK, writer_of[evicted >> OWNER_BITS]);
            writer_of[line] = writer || !hit ? writer : writer_of[line];
            last_use[line] = now;
        }
    }
}

TEST_GROUP(properties)
{
    const struct CMUnitTest properties[] = {
        cmocka_unit_test(the_slowest_resource_is_the_bound),
        cmocka_unit_test(a_saved_profile_reads_back_the_same),
        cmocka_unit_test(a_cache_keeps_the_lines_used_last_and_writes_back_the_dirty_ones),
    };
    return cmocka_run_group_tests(properties, NULL, NULL);
}
