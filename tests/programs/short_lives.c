/*
 * short_lives thread|process COUNT AT_ONCE STEPS [beside]: starts COUNT threads or processes,
 * AT_ONCE at a time. Each runs `early` and then `late`, for STEPS steps each. With `beside`, one
 * long thread runs `steady` meanwhile. Prints each function's CPU seconds. If WALL is set in the
 * environment, it prints seconds on the wall instead, where those that run at once count once. The
 * two are never taken together, since asking for CPU time invites the scheduler to switch threads.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_AT_ONCE 512

/* A chain of 2 FLOPs a step, whose pace hardly depends on what else the machine does. */
#define CHAIN(name)                                       \
    __attribute__((noipa)) static double name(long steps) \
    {                                                     \
        double x = 1;                                     \
        for (long i = 0; i < steps; i++)                  \
            x = x * 0.999 + 1;                            \
        return x;                                         \
    }
CHAIN(early)
CHAIN(late)
CHAIN(steady)

static struct account {
    atomic_long nanoseconds, inside;
} * accounts;
static long count, steps;
static int by_wall;

static long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run(double (*function)(long), long length, struct account *account)
{
    clockid_t clock = by_wall ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    if (!account->inside++ || !by_wall)
        account->nanoseconds -= nanoseconds(clock);
    function(length);
    if (!--account->inside || !by_wall)
        account->nanoseconds += nanoseconds(clock);
}

static void *live_briefly(void *unused)
{
    run(early, steps, &accounts[0]);
    run(late, steps, &accounts[1]);
    return unused;
}

static void *live_long(void *unused)
{
    run(steady, count * steps, &accounts[2]);
    return unused;
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"early", "late", "steady"};
    pthread_t threads[MAX_AT_ONCE], beside = 0;
    long at_once = argc > 4 ? strtol(argv[3], NULL, 10) : 0;
    if (at_once < 1 || at_once > MAX_AT_ONCE)
        return 2;
    int forks = !strcmp(argv[1], "process");
    by_wall = getenv("WALL") != NULL;
    count = strtol(argv[2], NULL, 10);
    steps = strtol(argv[4], NULL, 10);
    accounts =
        mmap(NULL, 3 * sizeof *accounts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc > 5 && pthread_create(&beside, NULL, live_long, NULL))
        return 1;
    for (long done = 0; done < count; done += at_once) {
        for (long i = 0; i < at_once; i++) {
            if (!forks && pthread_create(&threads[i], NULL, live_briefly, NULL))
                return 1;
            if (forks && !fork())
                _exit(live_briefly(NULL) != NULL);
        }
        for (long i = 0; i < at_once; i++)
            if (forks ? wait(NULL) < 0 : pthread_join(threads[i], NULL))
                return 1;
    }
    if (argc > 5)
        pthread_join(beside, NULL);
    for (int i = 0; i < 2 + (argc > 5); i++)
        printf("%s %f\n", names[i], (double)accounts[i].nanoseconds * 1e-9);
    return 0;
}
