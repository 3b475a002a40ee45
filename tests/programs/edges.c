/*
 * edges THREADS [LIBRARY]: three stages, each with its own number of FLOPs in each thread. Each is
 * a function and a region, and appends its name to the file `stages`.
 */
#include "roofline.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_barrier_t barrier;

__attribute__((noipa)) static double work(long additions)
{
    double sum = 0;
    for (long i = 0; i < additions; i++) {
        sum += 0.5;
        __asm__ volatile("" : "+x"(sum));
    }
    return sum;
}

static void stage(const char *name, long additions)
{
    roofline_begin(name);
    if (pthread_barrier_wait(&barrier)) {
        FILE *log = fopen("stages", "a");
        if (!log || fprintf(log, "%s\n", name) < 0 || fclose(log))
            abort();
    }
    work(additions);
    pthread_barrier_wait(&barrier);
    roofline_end(name);
}

__attribute__((noipa)) static void set_up(void)
{
    stage("first stage", 100000000);
}

__attribute__((noipa)) static void solve(void)
{
    stage("second stage", 60000000);
}

__attribute__((noipa)) static void write_out(void)
{
    stage("third stage", 7000000);
}

__attribute__((noipa, used)) static void never_called(void)
{
    abort();
}

static void *run_stages(void *unused)
{
    write_out();
    set_up();
    solve();
    solve();
    write_out();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t others[8];
    int threads = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (int i = 1; i < threads; i++)
        pthread_create(&others[i], NULL, run_stages, NULL);
    run_stages(NULL);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    if (argc > 2) {
        void (*plug_in)(void) = (void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "plug_in");
        plug_in();
        work(555);
    }
    return 0;
}
