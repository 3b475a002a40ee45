#include "unit.h"

#include "measure/measure.h"
#include "measure/part.h"
#include "model/roofs.h"
#include "util/text.h"

#include <hwloc.h>

/* Two nodes of four L3 domains, each of four cores: CPUs 0-3 share an L3, and 0-15 a node. */
#define TWO_SOCKETS \
    "pack:2 [numa] l3:4(size=33554432) l2:4(size=524288) l1d:1(size=32768) core:1 pu:1"

static struct topology whole, part;
static struct machine machine;

static int unload(__attribute__((unused)) void **state)
{
    machine_free(&machine);
    topology_free(&whole);
    topology_free(&part);
    return 0;
}

static void load(const char *layout)
{
    struct error error;
    setenv("HWLOC_SYNTHETIC", layout, 1);
    assert_true(topology_load(&whole, CPUS_OF_THIS_PROCESS, &error));
    unsetenv("HWLOC_SYNTHETIC");
}

static double speed_of(const struct topology *topology, const struct cpu *cpu)
{
    return text_equal(topology->kinds.items[cpu->kind].name, "efficiency") ? 0.5 : 1;
}

/* In this made-up machine a core draws 20 GB/s, an L3 domain 50, node 0 120 and node 1 100. */
static double dram_rate(const struct topology *topology, const struct team *team)
{
    double domains[8] = {0}, nodes[2] = {0};
    for (size_t member = 0; member < (size_t)team->scope.threads; member++) {
        const struct cpu *cpu = team_cpu(topology, team, member);
        domains[cpu->cache[LEVEL_L3]] += 20 * speed_of(topology, cpu);
    }
    for (int domain = 0; domain < 8; domain++)
        nodes[domain / 4] += fmin(domains[domain], 50);
    return fmin(nodes[0], 120) + fmin(nodes[1], 100);
}

static struct machine pretend_to_measure(const struct topology *topology)
{
    struct machine result = measure_describe_host(topology);
    struct device device = device_blank("cpu");
    struct plan plan;
    struct error error;
    assert_true(plan_make(topology, &(int_list){0}, &plan, &error));
    VEC_EACH (team, plan.teams) {
        double cores = 0;
        for (size_t member = 0; member < (size_t)team->scope.threads; member++)
            cores += speed_of(topology, team_cpu(topology, team, member));
        VEC_PUSH(device.measured.compute, compute_ceiling_of_rate(PRECISION_FP64, 100 * cores));
        VEC_LAST(device.measured.compute).scope = team->scope;
        VEC_PUSH(device.measured.memory, memory_ceiling_of_rate(LEVEL_L2, 200 * cores));
        VEC_LAST(device.measured.memory).scope = team->scope;
        VEC_PUSH(device.measured.memory,
                 memory_ceiling_of_rate(LEVEL_DRAM, dram_rate(topology, team)));
        VEC_LAST(device.measured.memory).scope = team->scope;
    }
    plan_free(&plan);
    VEC_PUSH(result.devices, device);
    return result;
}

static bool narrow_to(const char *cpu_set, double quota)
{
    machine_free(&machine);
    topology_free(&part);
    machine = pretend_to_measure(&whole);
    assert_true(topology_of_cpus(&whole, cpu_set, &part));
    part.limits.cpus = quota;
    return part_narrow(&part, &machine);
}

static double dram(const struct machine *of, int64_t cores)
{
    return roofs_memory(of->devices.items, LEVEL_DRAM, ABSENT, cores).both;
}

static double gflops(int64_t cores)
{
    return roofs_compute(&machine.devices.items->measured.compute, PRECISION_FP64, NULL, ABSENT,
                         cores)
        .gflops;
}

TEST(one_l3_domain_does_not_get_the_bandwidth_of_spread_cores)
{
    load(TWO_SOCKETS);
    assert_true(narrow_to("20-23", NAN));
    assert_near(dram(&machine, 1), 20);
    assert_near(dram(&machine, 4), 50);
    assert_near(gflops(4), 400);
    assert_int_equal(roofs_most_threads(machine.devices.items), 4);
    assert_int_equal(machine.topology.cores, 4);
    assert_string_equal(machine.topology.cpu_set, "20-23");
    assert_string_equal(machine.topology.measured_cpu_set, "0-31");
}

TEST(each_node_gets_its_own_bandwidth)
{
    load(TWO_SOCKETS);
    assert_true(narrow_to("0-15", NAN));
    assert_near(dram(&machine, 16), 120);
    assert_true(narrow_to("16-31", NAN));
    assert_near(dram(&machine, 16), 100);
}

TEST(only_a_bound_is_warned_of)
{
    load(TWO_SOCKETS);
    assert_true(narrow_to("0,16", NAN));
    assert_int_equal(machine.warnings.count, 0);
    assert_true(narrow_to("0-7", NAN));
    assert_near(dram(&machine, 8), 100);
    assert_int_equal(machine.warnings.count, 1);
    assert_int_equal(machine.warnings.items[0].code, WARNING_CEILINGS_BOUNDED);
}

TEST(a_bound_is_never_below_what_measuring_would_give)
{
    load(TWO_SOCKETS);
    for (int first = 0; first < 32; first += 3) {
        for (int last = first; last < 32; last++) {
            assert_true(narrow_to(text_format("%d-%d", first, last), NAN));
            struct machine measured = pretend_to_measure(&part);
            double ratio = dram(&machine, part.cores) / dram(&measured, part.cores);
            machine_free(&measured);
            assert_true(ratio > 0.999 && ratio < 2);
        }
    }
}

TEST(a_quota_limits_the_threads)
{
    load(TWO_SOCKETS);
    assert_true(narrow_to("0-31", 2));
    assert_int_equal(roofs_most_threads(machine.devices.items), 2);
    assert_near(dram(&machine, 2), 40);
    assert_true(narrow_to("0-31", 0.5));
    assert_int_equal(machine.warnings.items[0].code, WARNING_CPU_QUOTA);
}

static void add_core_type(const char *cpus, int efficiency, char *type)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(set, cpus);
    assert_int_equal(hwloc_cpukinds_register(whole.hwloc, set, efficiency, 1,
                                             &(struct hwloc_info_s){"CoreType", type}, 0),
                     0);
    hwloc_bitmap_free(set);
}

TEST(slow_cores_do_not_get_the_roofs_of_fast_ones)
{
    load("pack:1 l3:1(size=8388608) l2:8(size=524288) core:1 pu:1");
    add_core_type("0-3", 1, "IntelCore");
    add_core_type("4-7", 0, "IntelAtom");
    struct topology plain = whole;
    assert_true(topology_of_cpus(&plain, "0-7", &whole));
    topology_free(&plain);
    assert_true(narrow_to("4-7", NAN));
    assert_near(gflops(1), 50);
    assert_near(gflops(2), 100);
    assert_near(roofs_memory(machine.devices.items, LEVEL_L2, ABSENT, 4).both, 400);
    assert_near(dram(&machine, 1), 10);
    assert_near(dram(&machine, 4), 40);
    assert_null(machine.devices.items->measured.compute.items[0].scope.core_kind);
    assert_true(narrow_to("1", NAN));
    assert_near(gflops(1), 100);
}

TEST(a_measurement_of_less_or_of_other_hardware_does_not_serve)
{
    static const char *const lists[] = {"0-2", "1-31", "", "0-", "-3", "all", "0-4000000000", NULL};
    load(TWO_SOCKETS);
    assert_true(topology_of_cpus(&whole, "0-3", &part));
    machine = pretend_to_measure(&whole);
    assert_true(part_is_smaller(&part, &machine));
    assert_false(part_is_smaller(&whole, &machine));
    ARRAY_EACH (list, lists) {
        struct machine other = machine;
        other.topology.cpu_set = *list;
        assert_false(part_narrow(&part, &other));
    }
    struct machine throttled = machine, foreign = machine, scaled = machine;
    throttled.topology.cpu_quota = 3;
    foreign.hardware_id = "0";
    scaled.source = MACHINE_SCALED;
    assert_false(part_narrow(&part, &throttled) || part_narrow(&part, &foreign) ||
                 part_narrow(&part, &scaled));
    part.kinds.items[0].caches[LEVEL_L3].size_bytes *= 3;
    assert_false(part_narrow(&part, &machine));
    assert_int_equal(machine.topology.cores, 32);
}

TEST_GROUP(parts)
{
    const struct CMUnitTest parts[] = {
        cmocka_unit_test_teardown(one_l3_domain_does_not_get_the_bandwidth_of_spread_cores, unload),
        cmocka_unit_test_teardown(each_node_gets_its_own_bandwidth, unload),
        cmocka_unit_test_teardown(only_a_bound_is_warned_of, unload),
        cmocka_unit_test_teardown(a_bound_is_never_below_what_measuring_would_give, unload),
        cmocka_unit_test_teardown(a_quota_limits_the_threads, unload),
        cmocka_unit_test_teardown(slow_cores_do_not_get_the_roofs_of_fast_ones, unload),
        cmocka_unit_test_teardown(a_measurement_of_less_or_of_other_hardware_does_not_serve,
                                  unload),
    };
    return cmocka_run_group_tests(parts, NULL, NULL);
}
