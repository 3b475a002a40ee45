#include "record/shield/seeds.h"

#include "util/clock.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>

/* A thread may ask this often at once, and then this often a second. That costs it under 1%. */
#define READINGS_AT_ONCE 64
#define READINGS_A_SECOND 100
#define MAX_BYTES (64 << 20)

static bool allowance_take(struct allowance *allowance)
{
    double now = clock_seconds();
    allowance->used = fmax(allowance->used - (now - allowance->at) * READINGS_A_SECOND, 0) + 1;
    allowance->at = now;
    return allowance->used <= READINGS_AT_ONCE;
}

int64_t clock_nanoseconds(uint64_t clock)
{
    struct timespec now;
    clock_gettime((clockid_t)clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void seeds_open(struct seeds *seeds)
{
    *seeds = (struct seeds){.started = clock_nanoseconds(CLOCK_MONOTONIC)};
    vdso_open(&seeds->vdso);
}

void seeds_close(struct seeds *seeds)
{
    VEC_EACH (thread, seeds->threads) {
        ARRAY_EACH (readings, thread->readings)
            VEC_FREE(*readings);
        VEC_FREE(thread->random);
        VEC_FREE(thread->children);
    }
    VEC_FREE(seeds->threads);
    hashmap_free(&seeds->by_tid);
    vdso_close(&seeds->vdso);
}

struct thread_seeds *seeds_of(struct seeds *seeds, pid_t tid)
{
    uint32_t index = hashmap_get(&seeds->by_tid, (uint64_t)tid);
    if (index != NO_INDEX)
        return &seeds->threads.items[index];
    hashmap_put(&seeds->by_tid, (uint64_t)tid, (uint32_t)seeds->threads.count);
    return VEC_GROW(seeds->threads, 1);
}

enum call_verdict seeds_record_clock(struct seeds *seeds, struct call *call)
{
    struct thread_seeds *thread = seeds_of(seeds, call->tid);
    uint64_t clock = call->argument[2];
    enum clock_family family = clock_family_of(clock);
    if (family == CLOCK_FAMILIES)
        return CALL_PASSES;
    if (!allowance_take(&thread->allowance[family]) || seeds->bytes > MAX_BYTES)
        vdso_release(&seeds->vdso, call->tid, call->memory, family, 0);
    VEC_PUSH(thread->readings[family], (struct clock_reading){clock_nanoseconds(clock), clock});
    seeds->bytes += sizeof(struct clock_reading);
    return call_answer(call, VEC_LAST(thread->readings[family]).nanoseconds);
}

enum call_verdict seeds_record_random(struct seeds *seeds, struct call *call)
{
    uint8_t bytes[MAX_RANDOM_BYTES];
    size_t length = call->argument[2];
    if (!length || length > sizeof bytes || seeds->bytes > MAX_BYTES ||
        getrandom(bytes, length, (unsigned)call->argument[3]) != (ssize_t)length ||
        !call_write(call, call->argument[1], bytes, length))
        return CALL_PASSES;
    struct thread_seeds *thread = seeds_of(seeds, call->tid);
    memcpy(VEC_GROW(thread->random, length), bytes, length);
    seeds->bytes += length;
    return call_answer(call, (long)length);
}
