#include "measure/harness.h"

#include "util/clock.h"
#include "util/hashmap.h"
#include "util/stats.h"
#include "util/text.h"
#include "witness.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES ((size_t)4096)
/* Room behind each thread's working set, for the gaps between its streams. */
#define PADDING_BYTES (16 * PAGE_BYTES)
#define SLICE_SECONDS 0.0005
#define MAX_SLICES 256 /* that get a witness */
#define FEWEST_LIKE_SLICES 4

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

struct filling {
    const struct node_buffer *buffer;
    size_t members;
};

static void fill_share(void *context, size_t member)
{
    const struct filling *filling = context;
    uint64_t *words = (uint64_t *)filling->buffer->start;
    size_t count = filling->buffer->bytes / sizeof *words;
    for (size_t i = count * member / filling->members; i < count * (member + 1) / filling->members;
         i++)
        words[i] = hash_mix(i + 1);
}

static bool add_slab(struct harness *harness, int node, size_t bytes, struct error *error)
{
    const struct topology *topology = harness->topology;
    int_list cpus = {0};
    VEC_EACH (cpu, topology->cpus)
        if (cpu->node == node && !cpu->sibling)
            VEC_PUSH(cpus, (int)(cpu - topology->cpus.items));
    struct node_buffer buffer = {
        node, NULL,
        round_up(bytes + topology->cpus.count * (PADDING_BYTES + PAGE_BYTES), HUGE_PAGE_BYTES)};
    buffer.start = aligned_alloc(HUGE_PAGE_BYTES, buffer.bytes);
    bool ok = buffer.start ||
              FAIL(error, "cannot allocate %s to measure memory with: %s. Raise `ulimit -v`.",
                   text_bytes((double)buffer.bytes), strerror(errno));
    if (ok) {
        madvise(buffer.start, buffer.bytes, MADV_HUGEPAGE);
        VEC_PUSH(harness->node_buffers, buffer);
        struct filling filling = {&buffer,
                                  MIN(cpus.count, (size_t)topology_thread_limit(topology))};
        ok = thread_pool_run(harness->pool, cpus.items, filling.members, fill_share, &filling,
                             error);
    }
    VEC_FREE(cpus);
    return ok;
}

static const struct node_buffer *buffer_of_node(const struct harness *harness, int node)
{
    VEC_EACH (buffer, harness->node_buffers)
        if (buffer->node == node)
            return buffer;
    return NULL;
}

char *harness_buffer(const struct harness *harness, const struct team *team)
{
    const struct node_buffer *buffer =
        buffer_of_node(harness, team_cpu(harness->topology, team, 0)->node);
    return buffer ? buffer->start : NULL;
}

bool harness_open(struct harness *harness, const struct topology *topology, const struct plan *plan,
                  struct error *error)
{
    *harness = (struct harness){.topology = topology, .pool = thread_pool_create(topology)};
    VEC_EACH (cpu, topology->cpus) {
        size_t bytes =
            buffer_of_node(harness, cpu->node) ? 0 : plan_node_bytes(topology, plan, cpu->node);
        if (bytes && !add_slab(harness, cpu->node, bytes, error))
            return false;
    }
    return true;
}

void harness_close(struct harness *harness)
{
    thread_pool_destroy(harness->pool);
    VEC_EACH (buffer, harness->node_buffers)
        free(buffer->start);
    VEC_FREE(harness->node_buffers);
    harness->pool = NULL;
}

size_t harness_stream_bytes(const struct pattern *pattern, size_t thread_bytes)
{
    size_t granules = thread_bytes / (size_t)pattern_streams(pattern) / STREAM_GRANULE_BYTES;
    return MAX(granules, 1) * STREAM_GRANULE_BYTES;
}

/* One thread's part in a window. */
struct member_state {
    _Alignas(128) char *buffer;
    size_t stream_bytes, stride, cursor;
    uint64_t slice; /* iterations, or bytes of one stream, between two looks at the clock */
    struct window window;
};

struct team_run {
    const struct trial *trial;
    struct member_state *runners;
    size_t threads;
    atomic_size_t ready;
    _Atomic double start;
};

static uint64_t run_slice(const struct trial *trial, struct member_state *runner)
{
    if (trial->compute) {
        trial->compute->run(runner->slice);
        return runner->slice;
    }
    uint64_t repeats = runner->slice / runner->stream_bytes;
    if (repeats && !runner->cursor) {
        trial->memory->run(runner->buffer, runner->stream_bytes, runner->stride, repeats);
        return repeats * runner->stream_bytes;
    }
    size_t bytes = MIN(runner->slice, runner->stream_bytes - runner->cursor);
    trial->memory->run(runner->buffer + runner->cursor, bytes, runner->stride, 1);
    runner->cursor = (runner->cursor + bytes) % runner->stream_bytes;
    return bytes;
}

/* Wakes the vector units, fills the caches, and finds how much work makes a slice. */
static void warm_up(const struct trial *trial, struct member_state *runner)
{
    uint64_t done = 0;
    runner->slice = trial->compute ? 64 : 16 * PAGE_BYTES;
    for (double took = 0; took < SLICE_SECONDS / 2;) {
        runner->slice *= 2;
        double before = clock_seconds();
        done += run_slice(trial, runner);
        took = clock_seconds() - before;
    }
    while (trial->fits_cache && done < 3 * runner->stream_bytes)
        done += run_slice(trial, runner);
}

static double await_start(struct team_run *run)
{
    if (atomic_fetch_add(&run->ready, 1) + 1 == run->threads)
        atomic_store(&run->start, clock_seconds());
    while (atomic_load(&run->start) == 0)
        sched_yield();
    return atomic_load(&run->start);
}

/* A stretch of a window between two readings of the witness. */
struct slice {
    double rate;
    struct witness witness; /* with the fewer nops of the two */
};

/* Of the slices in which the core was as free as it ever was in this window. */
static struct window like_slices(const struct slice *slices, size_t count)
{
    double nops[MAX_SLICES], rates[MAX_SLICES], clocks[MAX_SLICES];
    for (size_t i = 0; i < count; i++)
        nops[i] = slices[i].witness.nops_per_cycle;
    stats_median(nops, count);
    double least = 0.9 * nops[count > FEWEST_LIKE_SLICES ? count - FEWEST_LIKE_SLICES : 0];
    size_t like = 0;
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        if (slice->witness.nops_per_cycle < least)
            continue;
        nops[like] = slice->witness.nops_per_cycle;
        rates[like] = slice->rate;
        clocks[like++] = slice->witness.clock_ghz;
    }
    return (struct window){stats_median(rates, like), stats_median(clocks, like),
                           stats_median(nops, like), 1 - (double)like / (double)count};
}

/* All threads share one start and one deadline, so a late or descheduled one loses its time. */
static void run_member(void *context, size_t member)
{
    struct team_run *run = context;
    const struct trial *trial = run->trial;
    struct member_state *runner = &run->runners[member];
    struct slice slices[MAX_SLICES];
    double pauses[MAX_SLICES];
    size_t count = 0;
    uint64_t done = 0, done_before = 0;

    warm_up(trial, runner);
    struct witness before = witness_read();
    double start = await_start(run), cpu_start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    double now = start, began = start, pausing = 0;
    while (now - start - pausing < trial->seconds) {
        done += run_slice(trial, runner);
        now = clock_seconds();
        if (now < began + trial->seconds / (MAX_SLICES - 2))
            continue;
        struct witness after = witness_read();
        slices[count] =
            (struct slice){(double)(done - done_before) / (now - began) / GIGA,
                           {after.clock_ghz, fmin(before.nops_per_cycle, after.nops_per_cycle)}};
        pausing += pauses[count++] = clock_seconds() - now;
        began = now += pauses[count - 1];
        before = after;
        done_before = done;
    }
    /* Only the usual length of a pause is excused, not an interruption that fell into one. */
    double seconds = now - start - (double)count * stats_median(pauses, count);
    runner->window = like_slices(slices, count);
    runner->window.disturbed = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_start < 0.9 * seconds;
    if (!trial->in_core || runner->window.disturbed)
        runner->window.rate = (double)done / seconds / GIGA;
}

static bool place_buffers(const struct harness *harness, const int *cpus, struct team_run *run,
                          struct error *error)
{
    const struct trial *trial = run->trial;
    const struct cpu *all = harness->topology->cpus.items;
    size_t share = round_up(trial->thread_bytes, PAGE_BYTES) + PADDING_BYTES;
    for (size_t member = 0; member < run->threads; member++) {
        const struct node_buffer *buffer = buffer_of_node(harness, all[cpus[member]].node);
        size_t offset = 0;
        for (size_t earlier = 0; earlier < member; earlier++)
            offset += all[cpus[earlier]].node == all[cpus[member]].node ? share : 0;
        if (!buffer || offset + share > buffer->bytes)
            return FAIL(error, "too little memory is available for a working set of %s",
                        text_bytes((double)trial->thread_bytes));
        struct member_state *runner = &run->runners[member];
        runner->buffer = buffer->start + offset;
        runner->stream_bytes = harness_stream_bytes(trial->memory->pattern, trial->thread_bytes);
        /* A load must not trail a store by a multiple of 4 KiB, or the core takes them to clash. */
        runner->stride = round_up(runner->stream_bytes, PAGE_BYTES) + PAGE_BYTES / 8;
    }
    return true;
}

bool harness_time(struct harness *harness, const struct team *team, const struct trial *trial,
                  struct window *window, struct error *error)
{
    size_t threads = (size_t)team->scope.threads;
    const int *cpus = team->cpus.items + (threads == 1 ? trial->turn % team->cpus.count : 0);
    struct member_state *runners =
        aligned_alloc(_Alignof(struct member_state), threads * sizeof *runners);
    if (!runners)
        return FAIL(error, "out of memory");
    memset(runners, 0, threads * sizeof *runners);
    struct team_run run = {.trial = trial, .runners = runners, .threads = threads};
    bool ok = (trial->compute || place_buffers(harness, cpus, &run, error)) &&
              thread_pool_run(harness->pool, cpus, threads, run_member, &run, error);
    *window = (struct window){.nops_per_cycle = INFINITY};
    for (size_t member = 0; member < threads; member++) {
        window->rate += runners[member].window.rate;
        window->clock_ghz += runners[member].window.clock_ghz / (double)threads;
        window->nops_per_cycle =
            fmin(window->nops_per_cycle, runners[member].window.nops_per_cycle);
        window->shared_share += runners[member].window.shared_share / (double)threads;
        window->disturbed |= runners[member].window.disturbed;
    }
    free(runners);
    return ok;
}
