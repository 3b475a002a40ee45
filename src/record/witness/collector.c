/*
 * During a timed run, a thread wakes now and then on the CPU of the program's latest sample, and
 * reads the witness there. That tells the machine's state from the program's doing.
 */
#include "record/registry.h"

#include "util/clock.h"
#include "witness.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* A reading takes the program's CPU for some 25 microseconds. */
#define PAUSE_SECONDS 0.012
/* Samples come in batches, so a CPU is watched for so many readings after its last. */
#define READINGS_A_SAMPLE 8
#define MOST_READINGS 16384

struct watcher {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended;
    uint32_t *latest_cpu;
    double pause;
    VEC(struct witness_reading) readings; /* timed by clock_seconds */
};

static void read_on(struct watcher *watcher, uint32_t cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only))
        return;
    struct witness witness = witness_read();
    if (witness.clock_ghz > 0 && witness.clock_ghz < 100 && witness.nops_per_cycle > 0 &&
        witness.nops_per_cycle < 100)
        VEC_PUSH(
            watcher->readings,
            (struct witness_reading){0, cpu, llround(clock_seconds() * 1e6), witness.clock_ghz,
                                     witness.nops_per_cycle,
                                     watcher->readings.count % 2 ? NAN : witness_memory_seconds()});
    if (watcher->readings.count < MOST_READINGS)
        return;
    watcher->readings.count /= 2;
    for (size_t i = 0; i < watcher->readings.count; i++)
        watcher->readings.items[i] = watcher->readings.items[2 * i];
    watcher->pause *= 2;
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    uint32_t cpu = 0, left = 0;
    pthread_mutex_lock(&watcher->lock);
    for (uint64_t round = 0; !watcher->has_ended; round++) {
        double due = clock_seconds() + watcher->pause * (0.5 + samples_chance(round));
        pthread_cond_timedwait(&watcher->ended, &watcher->lock,
                               &(struct timespec){(time_t)due, (long)(fmod(due, 1) * 1e9)});
        uint32_t latest = __atomic_exchange_n(watcher->latest_cpu, 0, __ATOMIC_RELAXED);
        cpu = latest ? latest - 1 : cpu;
        left = latest ? READINGS_A_SAMPLE : left - (left > 0);
        if (left && !watcher->has_ended)
            read_on(watcher, cpu);
    }
    pthread_mutex_unlock(&watcher->lock);
    return NULL;
}

static bool begin(void **state, struct run *run, struct error *error)
{
    (void)error;
    if (!run->timed)
        return true;
    struct watcher *watcher = alloc_zeroed(1, sizeof *watcher);
    *watcher = (struct watcher){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .latest_cpu = &run->timing.samples.latest_cpu,
                                .pause = PAUSE_SECONDS};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&watcher->ended, &attributes);
    /* Signals are for the thread that follows the program. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&watcher->thread, NULL, watch, watcher))
        free(watcher);
    else
        *state = watcher;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return true;
}

static void end(void *state, struct run *run, struct error *error)
{
    struct watcher *watcher = state;
    (void)error;
    if (!watcher)
        return;
    pthread_mutex_lock(&watcher->lock);
    watcher->has_ended = true;
    pthread_cond_signal(&watcher->ended);
    pthread_mutex_unlock(&watcher->lock);
    pthread_join(watcher->thread, NULL);
    VEC_EACH (reading, watcher->readings) {
        reading->microseconds -= llround(run->timing.outcome.started * 1e6);
        if (reading->microseconds >= 0)
            VEC_PUSH(run->timing.witness, *reading);
    }
    VEC_FREE(watcher->readings);
    pthread_cond_destroy(&watcher->ended);
    free(watcher);
}

const struct collector witness_collector = {"witness", .begin = begin, .end = end};
