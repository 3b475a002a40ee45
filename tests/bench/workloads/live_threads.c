/* live_threads COUNT: starts COUNT threads, which all live while each does the same short work. */
#include <pthread.h>
#include <stdlib.h>

#define STEPS 200000
#define STACK_BYTES (256L * 1024)

static pthread_barrier_t everyone;

static void *work(void *unused)
{
    volatile double x = 1;
    pthread_barrier_wait(&everyone);
    for (long i = 0; i < STEPS; i++)
        x = x * 0.999 + 1;
    pthread_barrier_wait(&everyone);
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1)
        return 2;
    pthread_t *threads = malloc((size_t)count * sizeof *threads);
    pthread_attr_t small_stack;
    if (!threads || pthread_barrier_init(&everyone, NULL, (unsigned)count) ||
        pthread_attr_init(&small_stack) || pthread_attr_setstacksize(&small_stack, STACK_BYTES))
        abort();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small_stack, work, NULL))
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
