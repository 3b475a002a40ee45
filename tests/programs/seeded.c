/* Usage: seeded SOURCE. Prints how many FLOPs it does, which a seed from that source decides. */
#include "spend.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static unsigned long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (unsigned long)now.tv_nsec;
}

static void *in_thread(void *seed)
{
    *(unsigned long *)seed = nanoseconds(CLOCK_REALTIME);
    return NULL;
}

static unsigned long seed_from(const char *source)
{
    unsigned long seed = 0;
    struct timeval now;
    pthread_t thread;
    if (!strcmp(source, "time"))
        return sleep(1) + (unsigned long)time(NULL);
    if (!strcmp(source, "gettimeofday"))
        return gettimeofday(&now, NULL) + (unsigned long)now.tv_usec;
    if (!strcmp(source, "realtime") || !strcmp(source, "monotonic"))
        return nanoseconds(*source == 'r' ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    if (!strcmp(source, "child") && fork())
        _exit(wait(NULL) < 0);
    if (!strcmp(source, "thread") && !pthread_create(&thread, NULL, in_thread, &seed))
        return pthread_join(thread, NULL) ? 0 : seed;
    if (!strcmp(source, "random"))
        return getrandom(&seed, sizeof seed, 0) < 0 ? 0 : seed;
    return (unsigned long)getpid();
}

int main(int argc, char **argv)
{
    long additions = 1 + (long)(seed_from(argv[argc - 1]) % 100003);
    printf("%ld\n", additions);
    return spend(additions) < 0;
}
