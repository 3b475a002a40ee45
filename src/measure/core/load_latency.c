#include "measure/core/load_latency.h"

#include "random_loads.h"
#include "util/clock.h"
#include "util/stats.h"
#include "witness.h"

#include <sys/mman.h>

#define LINE_BYTES 64
#define PAGE_BYTES 4096
#define RUN_SECONDS 0.0003
#define RUNS 2
#define SMALLEST_BYTES 8192
#define LARGEST_BYTES ((size_t)1 << 30)
#define LARGEST_IN_SMALL_PAGES ((size_t)256 << 20) /* faulting them in takes long */
#define MOST_WARMING_LINES ((size_t)1 << 19)

static const uint32_t page_counts[] = {256, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192};
#define PAGE_COUNTS COUNT_OF(page_counts)
#define ZERO_BYTES ((size_t)8192 * PAGE_BYTES)

struct load_probe {
    size_t bytes;
    unsigned chains;
    bool small_pages;
    int level;                   /* ABSENT for a point of the sweep */
    number_list seconds, cycles; /* of a load */
};

struct latency_survey {
    struct latency_plan plan;
    char *small, *zeros; /* in small pages, or NULL */
    size_t small_bytes;
    uint64_t seed;
    VEC(struct load_probe) probes; /* the first is the smallest of the sweep */
    number_list own_cycles, readings, witness, losses, page_seconds[PAGE_COUNTS];
};

static char *map_small_pages(size_t bytes, int protection)
{
    char *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, bytes, MADV_NOHUGEPAGE); /* it fails where there are none */
    return start;
}

/* At random, the level above serves its share of a set, and neighbours soon take from a large one.
 */
static size_t level_bytes(const struct latency_plan *plan, int level)
{
    if (level == LEVEL_DRAM)
        return MIN(plan->bytes, LARGEST_BYTES);
    size_t half = plan->usable_bytes[level] / 2;
    return level == LEVEL_L1
               ? MIN(half, SMALLEST_BYTES)
               : MIN(half, (level == LEVEL_L2 ? 8 : 3) * plan->usable_bytes[level - 1]);
}

struct latency_survey *load_latency_open(const struct latency_plan *plan)
{
    struct latency_survey *survey = alloc_zeroed(1, sizeof *survey);
    size_t largest = level_bytes(plan, LEVEL_DRAM);
    survey->plan = *plan;
    survey->small_bytes = MIN(largest / 2, LARGEST_IN_SMALL_PAGES);
    survey->small = map_small_pages(survey->small_bytes, PROT_READ | PROT_WRITE);
    survey->zeros = map_small_pages(ZERO_BYTES, PROT_READ);
    for (size_t at = 0; survey->small && at < survey->small_bytes; at += PAGE_BYTES)
        survey->small[at] = 1;
    for (size_t bytes = SMALLEST_BYTES; bytes <= largest; bytes *= 2)
        VEC_PUSH(survey->probes, (struct load_probe){bytes, 1, false, ABSENT});
    for (size_t bytes = SMALLEST_BYTES; survey->small && bytes <= survey->small_bytes; bytes *= 2)
        VEC_PUSH(survey->probes, (struct load_probe){bytes, 1, true, ABSENT});
    for (int level = 0; level < LEVEL_COUNT; level++) {
        size_t bytes = MIN(level_bytes(plan, level), largest);
        for (unsigned chains = 1; bytes && chains <= (level == LEVEL_L1 ? 1 : MAX_CHAINS);
             chains *= 2)
            VEC_PUSH(survey->probes, (struct load_probe){bytes, chains, false, level});
    }
    for (unsigned chains = 1; survey->small && chains <= MAX_CHAINS; chains *= 2)
        VEC_PUSH(survey->probes,
                 (struct load_probe){survey->small_bytes, chains, true, LEVEL_DRAM});
    return survey;
}

static void load(struct latency_survey *survey, const struct load_probe *probe, unsigned chains,
                 uint64_t rounds)
{
    microbench_random_loads(probe->small_pages ? survey->small : survey->plan.buffer,
                            (uint32_t)(probe->bytes / LINE_BYTES), chains, rounds, &survey->seed);
}

/* Some caches keep only the lines that have been used twice. Of a larger set, the page tables fit.
 */
static void warm_up(struct latency_survey *survey, const struct load_probe *probe)
{
    const size_t *usable = survey->plan.usable_bytes;
    size_t lines = probe->bytes / LINE_BYTES;
    const volatile char *start = probe->small_pages ? survey->small : survey->plan.buffer;
    bool fits = probe->bytes <= 2 * MAX(usable[LEVEL_L2], usable[LEVEL_L3]);
    for (size_t line = 0; fits && line < 2 * MIN(lines, MOST_WARMING_LINES); line++)
        (void)start[line % MIN(lines, MOST_WARMING_LINES) * LINE_BYTES];
    load(survey, probe, MAX_CHAINS, MIN(2 * lines, 1 << 16) / MAX_CHAINS);
}

static void look_at(struct latency_survey *survey, struct load_probe *probe)
{
    uint64_t rounds = 128;
    if (probe->chains == 1)
        warm_up(survey, probe);
    for (int run = -1; run < RUNS; run++) {
        double ghz = witness_clock_ghz(), start = clock_seconds();
        load(survey, probe, probe->chains, rounds);
        double each = (clock_seconds() - start) / (double)rounds;
        rounds = (uint64_t)fmin(fmax(RUN_SECONDS / each, 128), 1e6);
        if (run < 0)
            continue;
        VEC_PUSH(survey->readings, witness_memory_seconds());
        VEC_PUSH(probe->seconds, each / probe->chains);
        VEC_PUSH(probe->cycles, each / probe->chains * fmax(ghz, witness_clock_ghz()) * GIGA);
    }
}

static double pass_seconds(const volatile char *start, size_t bytes)
{
    double began = clock_seconds();
    for (size_t at = 0; at < bytes; at += LINE_BYTES)
        (void)start[at];
    return clock_seconds() - began;
}

/* Reads a set from memory, from L3, and once more after a pause in which only others use L3. */
static void look_at_ageing(struct latency_survey *survey)
{
    size_t bytes = level_bytes(&survey->plan, LEVEL_L3),
           sets = bytes ? survey->plan.bytes / bytes : 0;
    if (sets < 8)
        return;
    const char *start =
        survey->plan.buffer + (sets - 1 - survey->losses.count % (sets / 2)) * bytes;
    double cold = pass_seconds(start, bytes), warm = cold;
    for (int pass = 0; pass < 3; pass++)
        warm = fmin(warm, pass_seconds(start, bytes));
    for (double until = clock_seconds() + AGE_SECONDS; clock_seconds() < until;)
        continue;
    double aged = pass_seconds(start, bytes);
    if (cold > 1.2 * warm)
        VEC_PUSH(survey->losses, fmin(fmax((aged - warm) / (cold - warm), 0), 1));
}

void load_latency_look(struct latency_survey *survey)
{
    enum { OWN_LOADS = 20000, PASSES = 2 };
    void *word = &word;
    for (int run = 0; run < RUNS; run++) {
        double ghz = witness_clock_ghz(), start = clock_seconds();
        microbench_own_loads(&word, OWN_LOADS);
        double seconds = clock_seconds() - start;
        VEC_PUSH(survey->own_cycles, seconds / OWN_LOADS * fmax(ghz, witness_clock_ghz()) * GIGA);
    }
    look_at_ageing(survey);
    VEC_EACH (probe, survey->probes)
        look_at(survey, probe);
    look_at_ageing(survey);
    if (survey->readings.count && !isnan(survey->readings.items[0]))
        VEC_PUSH(survey->witness, stats_median(survey->readings.items, survey->readings.count));
    VEC_FREE(survey->readings);
    /* Memory that was never written is all one page of zeros, so only the TLB can miss. */
    for (size_t i = 0; survey->zeros && i < PAGE_COUNTS; i++) {
        microbench_page_loads(survey->zeros, page_counts[i], 1);
        double start = clock_seconds();
        microbench_page_loads(survey->zeros, page_counts[i], PASSES);
        VEC_PUSH(survey->page_seconds[i], (clock_seconds() - start) / page_counts[i]);
    }
}

static double least(const number_list *values)
{
    stats_median(values->items, values->count);
    return values->count ? values->items[0] : NAN;
}

/* Each is the best, and so of the quietest look. The witness says how far a run is from that. */
static double load_seconds(const struct latency_survey *survey, const struct load_probe *probe,
                           double ghz)
{
    return probe->bytes <= survey->plan.usable_bytes[LEVEL_L2] ? least(&probe->cycles) / ghz / GIGA
                                                               : least(&probe->seconds);
}

static int64_t tlb_pages(const struct latency_survey *survey)
{
    const number_list *seconds = survey->page_seconds;
    size_t fitting = 0;
    while (fitting + 2 < PAGE_COUNTS &&
           least(&seconds[fitting + 1]) <
               (2 * least(&seconds[0]) + least(&seconds[PAGE_COUNTS - 1])) / 3)
        fitting++;
    return survey->zeros ? (int64_t)page_counts[fitting] : ABSENT;
}

static void record_point(const struct load_probe *probe, double seconds, struct core *core)
{
    if (!probe->small_pages)
        VEC_PUSH(core->latency_sweep, (struct latency_point){(int64_t)probe->bytes, seconds, NAN});
    VEC_EACH (point, core->latency_sweep)
        if (probe->small_pages && (size_t)point->working_set_bytes == probe->bytes)
            point->small_page_seconds = seconds;
}

/* What small pages add to a load, in the sets that are well beyond the TLB's reach. */
static double page_walk_seconds(const struct core *core)
{
    number_list added = {0};
    VEC_EACH (point, core->latency_sweep)
        if (point->small_page_seconds > 0 &&
            point->working_set_bytes >= 4 * core->tlb_pages * PAGE_BYTES)
            VEC_PUSH(added, fmax(point->small_page_seconds - point->seconds, 0));
    double seconds = stats_median(added.items, added.count);
    VEC_FREE(added);
    return seconds;
}

static void record_level(const struct latency_survey *survey, const struct load_probe *probe,
                         double seconds, struct core *core)
{
    if (probe->level > LEVEL_L1 && probe->level < LEVEL_DRAM && core->latencies.count) {
        double above =
            fmin((double)survey->plan.usable_bytes[probe->level - 1] / (double)probe->bytes, 0.5);
        seconds = (seconds - above * VEC_LAST(core->latencies).seconds) / (1 - above);
    }
    if (seconds > 0)
        VEC_PUSH(core->latencies,
                 (struct level_latency){probe->level, seconds,
                                        round(seconds * core->clock_ghz * GIGA * 10) / 10});
}

void load_latency_record(struct latency_survey *survey, struct core *core)
{
    if (!survey->probes.count || !survey->own_cycles.count)
        return;
    /* What a chain takes between two loads. */
    double between = (least(&survey->probes.items[0].cycles) - least(&survey->own_cycles)) /
                     core->clock_ghz / GIGA;
    VEC_EACH (probe, survey->probes) {
        double seconds = load_seconds(survey, probe, core->clock_ghz);
        if (probe->level == ABSENT && seconds > between)
            record_point(probe, seconds - between, core);
        else if (probe->level != ABSENT && probe->chains == 1 && !probe->small_pages)
            record_level(survey, probe, seconds - between, core);
        double rate = 1 / seconds / GIGA;
        if (probe->level > LEVEL_L1 && !probe->small_pages)
            VEC_PUSH(core->random_access,
                     (struct random_access){probe->level, probe->chains, rate, NAN});
        VEC_EACH (access, core->random_access)
            if (probe->small_pages && access->level == probe->level &&
                access->in_flight == probe->chains)
                access->small_page_gloads_per_s = rate;
    }
    core->aged_line_loss = stats_median(survey->losses.items, survey->losses.count);
    core->tlb_pages = tlb_pages(survey);
    core->page_walk_seconds = page_walk_seconds(core);
    core->memory_witness_seconds = least(&survey->witness);
}

void load_latency_close(struct latency_survey *survey)
{
    if (!survey)
        return;
    if (survey->small)
        munmap(survey->small, survey->small_bytes);
    if (survey->zeros)
        munmap(survey->zeros, ZERO_BYTES);
    VEC_EACH (probe, survey->probes) {
        VEC_FREE(probe->seconds);
        VEC_FREE(probe->cycles);
    }
    ARRAY_EACH (seconds, survey->page_seconds)
        VEC_FREE(*seconds);
    VEC_FREE(survey->probes);
    VEC_FREE(survey->own_cycles);
    VEC_FREE(survey->witness);
    VEC_FREE(survey->losses);
    free(survey);
}
