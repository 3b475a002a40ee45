/*
 * Gives the second run the first one's clock readings and random bytes. Where the readings end, its
 * clocks go on at the real pace from the last one, so they stay behind by a fixed shift.
 */
#include "record/shield/guard_parts.h"

#include "util/clock.h"

#include <linux/futex.h>

#define BILLION 1000000000
/* Each reading stops the thread. A few more than were recorded are worth that, to go on replaying
 * those of its process's other threads. */
#define MAX_UNRECORDED_READINGS 200

static struct thread_seeds *earlier_seeds(const struct guard *guard, const struct task *task)
{
    return task && task->earlier ? seeds_of(guard->seeds, task->earlier) : NULL;
}

/* Its threads share one stub. The least of their shifts takes none of them back in time. */
static void stop_asking(struct guard *guard, const struct call *call, enum clock_family family)
{
    int64_t shift = INT64_MAX;
    VEC_EACH (task, guard->tasks)
        if (task->alive && task->pid == call->pid)
            shift = MIN(shift, task->shift[family]);
    VEC_EACH (task, guard->tasks) {
        if (task->alive && task->pid == call->pid) {
            task->shift[family] = shift;
            task->strayed[family] = true;
        }
    }
    vdso_release(&guard->seeds->vdso, call->tid, call->memory, family, shift);
}

enum call_verdict replay_clock(struct guard *guard, struct call *call)
{
    uint64_t clock = call->argument[2];
    enum clock_family family = clock_family_of(clock);
    struct task *task = guard_task(guard, call->tid);
    if (!task || family == CLOCK_FAMILIES)
        return CALL_PASSES;
    struct thread_seeds *earlier = earlier_seeds(guard, task);
    const struct clock_reading *next =
        earlier && earlier->readings_used[family] < earlier->readings[family].count
            ? &earlier->readings[family].items[earlier->readings_used[family]]
            : NULL;
    task->strayed[family] |= !next || next->clock != clock;
    if (next && !task->strayed[family]) {
        earlier->readings_used[family]++;
        task->shift[family] = clock_nanoseconds(clock) - next->nanoseconds;
        return call_answer(call, next->nanoseconds);
    }

    if (earlier && earlier->readings_used[family] && !next && !task->unrecorded[family]) {
        guard->replay_end_in_second = clock_seconds();
        guard->replay_end_in_first =
            guard->replay_end_in_second - (double)task->shift[family] / BILLION;
    }
    if (++task->unrecorded[family] > MAX_UNRECORDED_READINGS)
        stop_asking(guard, call, family);
    return call_answer(call, clock_nanoseconds(clock) - task->shift[family]);
}

/* With the network allowed, the same bytes could become the same key for other data. */
enum call_verdict replay_random(struct guard *guard, struct call *call)
{
    struct thread_seeds *earlier = earlier_seeds(guard, guard_task(guard, call->tid));
    size_t length = call->argument[2];
    if (guard->allows_network || !earlier || !length || length > MAX_RANDOM_BYTES ||
        earlier->random_used + length > earlier->random.count ||
        !call_write(call, call->argument[1], earlier->random.items + earlier->random_used, length))
        return CALL_PASSES;
    earlier->random_used += length;
    return call_answer(call, (long)length);
}

static bool is_absolute(const struct call *call)
{
    uint64_t flags = call->argument[call->is->flags], operation = flags & (unsigned)FUTEX_CMD_MASK;
    if (call->is->kind != CALL_FUTEX)
        return !call->is->flags || flags & TIMER_ABSTIME;
    return operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI ||
           operation == FUTEX_WAIT_REQUEUE_PI;
}

/* The program works a deadline out from its own clock, and the kernel compares it with the real
 * one. */
enum call_verdict replay_deadline(struct guard *guard, struct call *call)
{
    const struct task *task = guard_task(guard, call->tid);
    struct timespec times[2]; /* a timer's interval comes first */
    size_t count = call->is->kind == CALL_SET_TIMER ? 2 : 1;
    struct timespec *deadline = &times[count - 1];
    if (!task || !is_absolute(call) ||
        !call_read(call, call->argument[call->is->deadline], times, count * sizeof *times) ||
        deadline->tv_sec <= 0 || deadline->tv_sec > INT64_MAX / BILLION / 2 ||
        (uint64_t)deadline->tv_nsec >= BILLION)
        return CALL_PASSES;
    /* No machine has been up for a billion seconds, and that many had passed by 2002. */
    int64_t real = deadline->tv_sec * BILLION + deadline->tv_nsec +
                   task->shift[deadline->tv_sec > BILLION ? WALL_CLOCKS : STEADY_CLOCKS];
    *deadline = (struct timespec){real / BILLION, real % BILLION};
    return call_replace(call, call->is->deadline, times, count * sizeof *times);
}
