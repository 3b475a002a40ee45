#include "analyse/parallelism.h"

#include <math.h>

#define WINDOW_SAMPLES 100

struct turn {
    size_t count;  /* of this thread's, or this CPU's, samples in the window */
    size_t before; /* the longest chain that had ended when it began */
    size_t last;
};

struct turns {
    VEC(struct turn) list;
    struct hashmap index;
};

static struct turn *turn_of(struct turns *turns, uint32_t id)
{
    uint32_t at = hashmap_get(&turns->index, id);
    if (at != NO_INDEX)
        return &turns->list.items[at];
    hashmap_put(&turns->index, id, (uint32_t)turns->list.count);
    return VEC_GROW(turns->list, 1);
}

static void turns_free(struct turns *turns)
{
    VEC_FREE(turns->list);
    hashmap_free(&turns->index);
}

/* Takes samples until one CPU has a window's worth. Returns their span and sets `*taken`. */
static size_t window_span(const struct sample *samples, size_t count, size_t *taken)
{
    struct turns threads = {0}, cpus = {0};
    size_t busiest_cpu = 0, end = 0;
    for (; end < count && busiest_cpu < WINDOW_SAMPLES; end++) {
        size_t on_cpu = ++turn_of(&cpus, samples[end].cpu)->count;
        busiest_cpu = MAX(busiest_cpu, on_cpu);
        turn_of(&threads, samples[end].thread)->last = end;
    }
    size_t longest_chain = 0, ended_earlier = 0;
    for (size_t i = 0; i < end; i++) {
        struct turn *turn = turn_of(&threads, samples[i].thread);
        /* Threads with samples of the same moment, on two CPUs, did not follow each other. */
        if (!i || samples[i].seconds != samples[i - 1].seconds ||
            samples[i].cpu == samples[i - 1].cpu)
            ended_earlier = longest_chain;
        if (!turn->count++)
            turn->before = ended_earlier;
        if (turn->last == i)
            longest_chain = MAX(longest_chain, turn->before + turn->count);
    }
    turns_free(&threads);
    turns_free(&cpus);
    *taken = end;
    return MAX(longest_chain, busiest_cpu);
}

size_t samples_span(const struct sample *samples, size_t count)
{
    size_t span = 0;
    for (size_t done = 0, taken; done < count; done += taken)
        span += window_span(samples + done, count - done, &taken);
    return span;
}

static int busiest_first(const void *a, const void *b)
{
    return COMPARE(((const struct turn *)b)->count, ((const struct turn *)a)->count);
}

static struct turns by_process(const struct sample *samples, size_t count)
{
    struct turns processes = {0};
    for (size_t i = 0; i < count; i++)
        turn_of(&processes, samples[i].process)->count++;
    VEC_SORT(processes.list, busiest_first);
    return processes;
}

static uint32_t hottest_module(const struct sample *samples, size_t count)
{
    struct turns modules = {0};
    uint32_t hottest = 0;
    for (size_t i = 0, most = 0; i < count; i++) {
        if (++turn_of(&modules, samples[i].place.module)->count > most) {
            most++;
            hottest = samples[i].place.module;
        }
    }
    turns_free(&modules);
    return hottest;
}

size_t samples_busy_processes(const struct sample *samples, size_t count)
{
    struct turns processes = {0};
    uint32_t module = hottest_module(samples, count);
    for (size_t i = 0; i < count; i++)
        if (samples[i].place.module == module)
            turn_of(&processes, samples[i].process);
    size_t most = 0, busy = 0;
    for (size_t i = 0; i < count; i++) {
        if (hashmap_get(&processes.index, samples[i].process) == NO_INDEX)
            continue;
        size_t own = ++turn_of(&processes, samples[i].process)->count;
        most = MAX(most, own);
    }
    VEC_EACH (process, processes.list)
        busy += process->count >= MAX(most / 10, WINDOW_SAMPLES / 4);
    turns_free(&processes);
    return busy;
}

double samples_imbalance(const struct sample *samples, size_t count, size_t ranks)
{
    struct turns processes = by_process(samples, count);
    double sum = 0;
    for (size_t i = 0; i < MIN(ranks, processes.list.count); i++)
        sum += (double)processes.list.items[i].count;
    double imbalance =
        processes.list.count ? (double)(processes.list.items[0].count * ranks) / sum : NAN;
    turns_free(&processes);
    return imbalance;
}
