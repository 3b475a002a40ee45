/*
 * Page faults are exact software events, which stand in for FLOPs: `heavy` makes three for each
 * one of `light`. Usage: faults ROUNDS PAGES HOW, where HOW is nothing,
 * thread, pool, crowd THREADS, fork, exec, blocked or dlopen LIBRARY.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE_BYTES 4096L

static long rounds, pages;
static sem_t done;

#define TOUCH(name)                                                            \
    __attribute__((noipa)) static void name(volatile char *memory, long count) \
    {                                                                          \
        for (long i = 0; i < count; i++)                                       \
            memory[i * PAGE_BYTES] = 1;                                        \
    }
TOUCH(heavy)
TOUCH(light)

void fault(long round_count, long page_count);
void fault(long round_count, long page_count)
{
    size_t bytes = (size_t)(4 * page_count * PAGE_BYTES);
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (long round = 0; round < round_count; round++) {
        heavy(memory, 3 * page_count);
        light(memory + 3 * page_count * PAGE_BYTES, page_count);
        madvise(memory, bytes, MADV_DONTNEED);
    }
}

static void *work(void *stay)
{
    fault(rounds, pages);
    sem_post(&done);
    if (stay) /* as a pool's worker does */
        pause();
    return NULL;
}

int main(int argc, char **argv)
{
    const char *how = argc > 3 ? argv[3] : "";
    pthread_t thread;
    sigset_t all;
    rounds = strtol(argv[1], NULL, 10);
    pages = strtol(argv[2], NULL, 10);
    sem_init(&done, 0, 0);
    sigfillset(&all);
    if (!strcmp(how, "blocked"))
        sigprocmask(SIG_BLOCK, &all, NULL);
    if (!strcmp(how, "thread") || !strcmp(how, "pool")) {
        pthread_create(&thread, NULL, work, how[0] == 'p' ? &done : NULL);
        if (how[0] == 'p' ? sem_wait(&done) : pthread_join(thread, NULL))
            return 1;
    } else if (!strcmp(how, "crowd")) {
        for (long left = strtol(argv[4], NULL, 10); left > 0; left--)
            if (pthread_create(&thread, NULL, work, &done) || sem_wait(&done))
                return 1;
    } else if (!strcmp(how, "fork")) {
        if (!fork())
            _exit(work(NULL) != NULL);
        wait(NULL);
    } else if (!strcmp(how, "dlopen")) {
        void *library = dlopen(argv[4], RTLD_NOW);
        ((void (*)(long, long))dlsym(library, "fault"))(rounds, pages);
        dlclose(library);
    }
    work(NULL);
    if (!strcmp(how, "exec")) {
        execl("/no/such/program", "none", NULL);
        execl(argv[0], argv[0], argv[1], argv[2], NULL);
    }
    return nanosleep(&(struct timespec){0, 20000000}, NULL);
}
