/* No counter is trusted until it has counted loops whose FLOPs and bytes are known. */
#include "record/papi/counters.h"

#include "formats/schema.h"
#include "formats/yaml.h"
#include "microbench.h"
#include "record/papi/agent/library.h"
#include "util/cache.h"
#include "util/hashmap.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#define FLOPS_TOLERANCE 0.02
#define BYTES_TOLERANCE 0.2
#define ITERATIONS 20000
#define MIB ((size_t)1 << 20)
#define TEST_BYTES (64 * MIB)
#define TRIES 3

struct checking {
    const struct recipe *recipe;
    const struct counter_plan *plan;
    const struct topology *topology;
    struct counter_check check;
    char *buffer;
};

struct test {
    const struct compute_loop *compute;
    const struct memory_loop *memory;
    size_t stream_bytes;
    uint64_t repeats;
};

bool counters_pass(const struct counter_check *check, int figure)
{
    return fabs(check->ratios[figure] - 1) <=
           (figure_is_arithmetic(figure) ? FLOPS_TOLERANCE : BYTES_TOLERANCE);
}

static void run_test(const struct checking *checking, const struct test *test, uint64_t repeats)
{
    if (test->compute)
        test->compute->run(repeats);
    else
        test->memory->run(checking->buffer, test->stream_bytes, test->stream_bytes, repeats);
}

/* NAN if the figure has no events, or one of them cannot be counted. */
static double count_figure(const struct checking *checking, const struct test *test, int figure)
{
    const struct recipe *recipe = checking->recipe;
    double amount = NAN;
    int counted_run = ABSENT;
    long long totals[MAX_EVENTS] = {0};
    VEC_EACH (event, recipe->events) {
        __typeof__(checking->plan->events[0]) place =
            checking->plan->events[event - recipe->events.items];
        if (event->figure != figure)
            continue;
        int set, codes[MAX_EVENTS];
        if (place.run == ABSENT)
            return NAN;
        if (place.run != counted_run &&
            !library_make_set(&checking->plan->sets[place.run], &set, codes)) {
            run_test(checking, test, MIN(test->repeats, 2));
            int result = papi.PAPI_start(set);
            run_test(checking, test, test->repeats);
            counted_run = result || papi.PAPI_stop(set, totals) ? ABSENT : place.run;
            library_drop_set(&set);
        }
        if (place.run != counted_run)
            return NAN;
        amount = (isnan(amount) ? 0 : amount) + event->weight * (double)totals[place.position];
    }
    return amount;
}

/* The general events may count a narrow precision too, in place of its own or on top of them. */
static double count_all(const struct checking *checking, const struct test *test, int figure)
{
    if (!figure_is_narrow(figure))
        return count_figure(checking, test, figure);
    double general = count_figure(checking, test, FIGURE_FLOPS);
    return (isnan(general) ? 0 : general) +
           (recipe_has_events(checking->recipe, figure) ? count_figure(checking, test, figure) : 0);
}

/* Where nothing is expected, a stray count is measured against `scale`. */
static void expect(struct checking *checking, const struct test *test, int figure, double expected,
                   double scale)
{
    struct counter_check attempt = {0};
    double *worst = &checking->check.ratios[figure], best = NAN;
    for (int tries = 0; tries < TRIES && !counters_pass(&attempt, figure); tries++) {
        attempt.ratios[figure] = 1 + (count_all(checking, test, figure) - expected) / scale;
        if (!(fabs(attempt.ratios[figure] - 1) >= fabs(best - 1)))
            best = attempt.ratios[figure];
    }
    if (isnan(*worst) || fabs(best - 1) > fabs(*worst - 1))
        *worst = best;
}

static size_t working_set(const struct topology *topology, int level)
{
    const struct cache *caches = topology->kinds.items[0].caches;
    size_t l2 = (size_t)MAX(caches[LEVEL_L2].size_bytes, 256 << 10),
           l3 = (size_t)MAX(caches[LEVEL_L3].size_bytes, 0);
    const size_t sizes[LEVEL_COUNT] = {16 << 10, l2 / 2, MIN(4 * l2, l3 / 2),
                                       MAX(MIN(8 * l3, 1024 * MIB), 256 * MIB)};
    return sizes[level] / STREAM_GRANULE_BYTES * STREAM_GRANULE_BYTES;
}

static void check_memory_loop(struct checking *checking, const struct memory_loop *loop,
                              bool widest)
{
    bool reads = loop->pattern == &pattern_load;
    if (!reads && loop->pattern != (widest ? &pattern_update : &pattern_store))
        return;
    for (int home = 0; home < (widest ? LEVEL_COUNT : LEVEL_L2); home++) {
        size_t bytes = working_set(checking->topology, home);
        if (!bytes)
            continue;
        struct test test = {NULL, loop, bytes,
                            MAX(TEST_BYTES / bytes / (size_t)(widest ? 1 : 16), 1)};
        double moved = (double)bytes * (double)test.repeats, accesses = moved / loop->access_bytes;
        int figure = FIGURE_LOADS + 2 * home + !reads;
        expect(checking, &test, figure, home == LEVEL_L1 ? accesses : moved,
               home == LEVEL_L1 ? accesses : moved);
        /* What L1 holds causes no traffic below it. */
        for (int level = LEVEL_L2; widest && home == LEVEL_L1 && level < LEVEL_COUNT; level++)
            expect(checking, &test, FIGURE_LOADS + 2 * level + !reads, 0, moved);
    }
}

/* A narrow precision's own events are tried only on the loops that they claim to count. */
static void check_compute_loop(struct checking *checking, const struct compute_loop *loop)
{
    int figure = figure_of_precision(loop->precision);
    bool claimed = figure == FIGURE_FLOPS ? loop->precision <= PRECISION_FP32
                                          : !recipe_has_events(checking->recipe, figure);
    VEC_EACH (event, checking->recipe->events)
        claimed |= figure_is_narrow(figure) && recipe_event_fits(event, loop->precision, loop->isa);
    double flops = (double)ITERATIONS * loop->flops;
    if (claimed && loop->role == ROLE_CEILING && !loop->only_pairs)
        expect(checking, &(struct test){loop, NULL, 0, ITERATIONS}, figure, flops, flops);
}

static bool check_in_child(void *context, struct error *error)
{
    struct checking *checking = context;
    struct microbenchmarks loops;
    size_t bytes = working_set(checking->topology, LEVEL_DRAM);
    checking->buffer =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (checking->buffer == MAP_FAILED || library_load() ||
        library_start(checking->plan->sets[0].relative) || !microbench_select(NULL, &loops))
        return FAIL(error, "the counters could not be checked");
    topology_pin_thread(checking->topology, checking->topology->cpus.items[0].os_index);
    madvise(checking->buffer, bytes, MADV_HUGEPAGE);
    for (size_t i = 0; i < bytes / 8; i++)
        ((uint64_t *)checking->buffer)[i] = hash_mix(i + 1);
    VEC_EACH (loop, loops.compute)
        check_compute_loop(checking, *loop);
    VEC_EACH (loop, loops.memory)
        check_memory_loop(checking, *loop,
                          (*loop)->access_bytes == VEC_LAST(loops.memory)->access_bytes);
    microbench_free(&loops);
    return true;
}

static const char *cached_path(const struct recipe *recipe, const struct counter_plan *plan,
                               const struct topology *topology)
{
    struct utsname system;
    const char *directory = cache_directory();
    if (!directory || uname(&system))
        return NULL;
    const char *key = text_format("%s %s %s %llx", topology->hardware_id, topology->cpu_set,
                                  system.release, (unsigned long long)recipe->fingerprint);
    VEC_EACH (event, recipe->events)
        key = text_format("%s %d", key, plan->events[event - recipe->events.items].run != ABSENT);
    return text_format("%s/counters-%016llx.yaml", directory,
                       (unsigned long long)hash_bytes(key, strlen(key)));
}

bool counters_check(const struct recipe *recipe, const struct counter_plan *plan,
                    const struct topology *topology, struct counter_check *check,
                    struct error *error)
{
    struct field fields[FIGURE_COUNT + 1] = {0};
    struct checking checking = {recipe, plan, .topology = topology};
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        fields[figure] =
            (struct field){figure_names[figure], FIELD_NUMBER,
                           .offset = (size_t)figure * sizeof(double), .flags = FIELD_SIGNED};
        checking.check.ratios[figure] = NAN;
    }
    struct tree tree = {0};
    struct error ignored;
    const char *path = cached_path(recipe, plan, topology);
    bool cached = path && yaml_read_file(path, &tree, &ignored) &&
                  schema_read(fields, tree.root, check, path, &ignored);
    tree_free(&tree);
    if (cached)
        return true;
    log_progress("Checking the counters against known loops");
    bool ok = process_isolate(check_in_child, &checking, sizeof checking, error);
    log_progress_end();
    *check = checking.check;
    schema_write(fields, check, &tree, tree_add(&tree, NULL, NULL, NODE_MAP));
    if (ok && path)
        yaml_write_file(tree.root, path, &ignored);
    tree_free(&tree);
    return ok;
}
