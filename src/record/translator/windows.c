#include "record/translator/windows.h"

#include "core/core_model.h"
#include "core/observe.h"
#include "record/run/trace.h"
#include "record/translator/simulate.h"
#include "util/clock.h"

#include <string.h>

/* A batch is chosen by its first block: the more windows have had that, the more rarely. Only the
 * second window of a block takes a whole batch, to see several trips of a long loop. */
#define WINDOW_WORDS 32768
#define INSTRUCTIONS_A_WORD \
    4 /* at most: a block of a matrix product has a hundred, and three words */
/* A block that has been traced so often, and twice as often for each window, gets these anyway. */
#define FEWEST_WINDOWS 8
#define HOT_RUNS 2000
#define FEWEST_WORDS 2048
/* Of the budget for tracing. Beyond that, only new code is seen, until twice as much is spent. */
#define SHARE_OF_BUDGET 0.08
#define MOST_EVENTS (1 << 20)
#define PAGES_EVERY_SECONDS 1.0

/* One block within one region, with its accesses instruction by instruction. */
struct window_block {
    uint32_t number;               /* in the model's trace */
    uint32_t windows, last_window; /* that it was in */
    uint16_t words, count, instructions;
    struct access accesses[];
};

struct windows {
    const struct device *device;
    struct core_trace trace;
    struct observer *observer;
    uint32_t batches, windows;
    double seconds, budget_seconds, began, expected_seconds;
    double pages_due, resident_kib, huge_kib;
    struct touched touched[MAX_BLOCK_INSTRUCTIONS];
};

struct windows *windows_create(const struct machine *machine, const struct first_run *first)
{
    const struct device *device = machine_device(machine, "cpu");
    if (!device || !core_is_complete(&device->core))
        return NULL;
    struct windows *windows = alloc_zeroed(1, sizeof *windows);
    windows->device = device;
    windows->trace.set = instruction_set_of_host();
    windows->observer = observer_create(&windows->trace, device);
    windows->budget_seconds = SHARE_OF_BUDGET * budget_seconds(first);
    windows->began = clock_seconds();
    windows->expected_seconds = first->seconds > 0
                                    ? budget_expected_seconds(first, TRACING_WITHIN_BUDGET)
                                    : budget_seconds(first) / BUDGET_SHARE;
    return windows;
}

static struct window_block *prepare(struct windows *windows, const struct space *space,
                                    const struct block *block, uint32_t region)
{
    struct decoded_block decoded;
    struct record_plan plan;
    struct tracing tracing = block->tracing;
    tracing.apart = true;
    codecache_plan(&space->cache, block, tracing, &decoded, &plan);
    struct window_block *prepared =
        alloc_zeroed(1, sizeof *prepared + plan.access_count * sizeof *plan.accesses);
    prepared->words = MAX(plan.words, 1);
    prepared->instructions = (uint16_t)decoded.count;
    prepared->number =
        !tracing.addresses
            ? NO_INDEX
            : trace_add_block(&windows->trace, block->place, region, block->pc,
                              space->cache.originals.items + block->bytes, block->length);
    if (prepared->number == NO_INDEX)
        return prepared;
    const struct trace_block *traced = &windows->trace.blocks.items[prepared->number];
    for (const struct access *access = plan.accesses; access < plan.accesses + plan.access_count;
         access++) {
        /* A string moves too much to follow. Its kernel is judged by its traffic. */
        if (access->shape == SHAPE_STRING ||
            (prepared->count && prepared->accesses[prepared->count - 1].step == access->step))
            continue;
        prepared->accesses[prepared->count++] = *access;
        trace_member(&windows->trace, traced, access->step)->leader =
            windows->trace.members.items[traced->first + access->merged_step];
    }
    return prepared;
}

static uint64_t key_of(uint32_t number, uint32_t region)
{
    return (uint64_t)region << 32 | number;
}

static struct window_block *find(struct windows *windows, struct space *space, uint32_t number,
                                 uint32_t region)
{
    uint64_t key = key_of(number, region);
    uint32_t index = hashmap_get(&space->window_index, key);
    if (index != NO_INDEX)
        return space->window_blocks.items[index];
    hashmap_put(&space->window_index, key, (uint32_t)space->window_blocks.count);
    VEC_PUSH(space->window_blocks,
             prepare(windows, space, &space->cache.blocks.items[number], region));
    return VEC_LAST(space->window_blocks);
}

static void note_range(const void *context, const struct access *access, uint64_t address,
                       uint64_t bytes)
{
    struct touched *touched = (struct touched *)context + access->step;
    (void)bytes;
    if (touched->count < MAX_ELEMENTS)
        touched->addresses[touched->count++] = address;
}

static void show_record(struct windows *windows, const struct window_block *block,
                        const uint64_t *record)
{
    for (const struct access *access = block->accesses; access < block->accesses + block->count;
         access++) {
        if (access->shape == SHAPE_PLAIN)
            note_range(windows->touched, access, access_address(access, record, 0), 0);
        else
            access_ranges(access, record, 0, note_range, windows->touched);
    }
    observer_see_block(windows->observer, block->number, windows->touched);
    for (const struct access *access = block->accesses; access < block->accesses + block->count;
         access++)
        windows->touched[access->step].count = 0;
}

static double kibibytes_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtod(found + strlen(label), NULL) : 0;
}

/* Only small pages have the walks that the model adds. The kernel goes through all of them for
 * this. */
static void look_at_pages(struct windows *windows, pid_t tid, double now)
{
    char text[2048];
    if (now < windows->pages_due || !trace_read_proc(tid, "smaps_rollup", text, sizeof text))
        return;
    windows->resident_kib += kibibytes_after(text, "\nRss:");
    windows->huge_kib += kibibytes_after(text, "\nAnonHugePages:");
    windows->pages_due = now + fmax(fmin(PAGES_EVERY_SECONDS, (now - windows->began) / 4),
                                    200 * (clock_seconds() - now));
}

/* The budget is handed out as the run goes on, so that its last phase gets some too. */
static double chance_of(const struct windows *windows, uint32_t earlier, int64_t runs, double now)
{
    double spent = windows->seconds / windows->budget_seconds /
                   (0.3 + 0.7 * (now - windows->began) / windows->expected_seconds);
    if (earlier < FEWEST_WINDOWS && runs >= HOT_RUNS << earlier)
        return 1;
    if (earlier < 2)
        return spent < 1 ? 1 : spent < 1.5 ? 0.3 : 0.03;
    return fmin(1, (spent < 0.5 ? 4 : spent < 1 ? 1 : 0.1) / pow(earlier, spent < 0.5 ? 1 : 1.3));
}

/* Returns the CPU time that it took. */
static double show_window(struct windows *windows, struct space *space,
                          const struct trace_batch *batch, size_t words, region_finder *region_of)
{
    double began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t *record = batch->words, *end = record + words;
    windows->windows++;
    for (size_t done = 0;
         record < end && done < words && record[WORD_BLOCK] < space->cache.blocks.count;) {
        struct window_block *block =
            find(windows, space, (uint32_t)record[WORD_BLOCK], region_of(space, batch, record));
        size_t step = MAX(block->words, block->instructions / INSTRUCTIONS_A_WORD);
        if (done <= words / 2 && done + step > words / 2)
            observer_end_warming(windows->observer);
        done += step;
        block->windows += block->last_window != windows->windows;
        block->last_window = windows->windows;
        if (block->number != NO_INDEX)
            show_record(windows, block, record);
        record += block->words;
    }
    return clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

void windows_offer(struct windows *windows, struct space *space, const struct trace_batch *batch,
                   int64_t runs, region_finder *region_of)
{
    const uint64_t *first = batch->words;
    if (!windows || batch->count < FEWEST_WORDS || first[WORD_BLOCK] >= space->cache.blocks.count)
        return;
    uint32_t index = hashmap_get(&space->window_index, key_of((uint32_t)first[WORD_BLOCK],
                                                              region_of(space, batch, first))),
             earlier = index == NO_INDEX ? 0 : space->window_blocks.items[index]->windows;
    double now = clock_seconds(), chance = chance_of(windows, earlier, runs, now);
    if (samples_chance(++windows->batches) >= chance)
        return;
    look_at_pages(windows, batch->tid, now);
    size_t words = earlier == 1 && chance == 1 ? batch->count : MIN(batch->count, WINDOW_WORDS);
    observer_begin_window(windows->observer, (double)batch->count / (double)words / chance);
    windows->seconds += show_window(windows, space, batch, words, region_of);
    if (windows->trace.events.count > MOST_EVENTS)
        trace_halve(&windows->trace);
}

void windows_conclude(struct windows *windows, const struct tally *tally, struct costs *costs)
{
    windows->trace.small_page_share = 1 - windows->huge_kib / fmax(windows->resident_kib, 1);
    core_model_run(&windows->trace, windows->device, tally, costs);
}

void windows_destroy(struct windows *windows)
{
    if (!windows)
        return;
    observer_destroy(windows->observer);
    trace_free(&windows->trace);

    free(windows);
}

void windows_forget_space(struct space *space)
{
    VEC_EACH (block, space->window_blocks)
        free(*block);
    VEC_FREE(space->window_blocks);
    hashmap_free(&space->window_index);
}
