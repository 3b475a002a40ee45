#include "measure/thread_pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

struct worker {
    struct thread_pool *pool;
    pthread_t thread;
    sem_t go;
    bool started, unpinned;
    size_t member;
};

struct thread_pool {
    const struct topology *topology;
    struct worker *workers;
    sem_t done;
    thread_pool_task *task; /* NULL sends the workers home */
    void *context;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        continue; /* interrupted */
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct thread_pool *pool = worker->pool;
    const struct cpu *cpu = &pool->topology->cpus.items[worker - pool->workers];
    worker->unpinned = !topology_pin_thread(pool->topology, cpu->os_index);
    for (await(&worker->go); pool->task; await(&worker->go)) {
        pool->task(pool->context, worker->member);
        sem_post(&pool->done);
    }
    return NULL;
}

struct thread_pool *thread_pool_create(const struct topology *topology)
{
    struct thread_pool *pool = alloc_zeroed(1, sizeof *pool);
    pool->topology = topology;
    pool->workers = alloc_zeroed(topology->cpus.count, sizeof *pool->workers);
    sem_init(&pool->done, 0, 0);
    return pool;
}

static bool start(struct thread_pool *pool, struct worker *worker, struct error *error)
{
    worker->pool = pool;
    sem_init(&worker->go, 0, 0);
    int cause = pthread_create(&worker->thread, NULL, serve, worker);
    worker->started = !cause;
    return !cause || FAIL(error, "cannot start a thread: %s. Raise `ulimit -u`, or use --threads.",
                          strerror(cause));
}

bool thread_pool_run(struct thread_pool *pool, const int *cpus, size_t count,
                     thread_pool_task *task, void *context, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!pool->workers[cpus[i]].started && !start(pool, &pool->workers[cpus[i]], error))
            return false;
    pool->task = task;
    pool->context = context;
    for (size_t i = 0; i < count; i++) {
        pool->workers[cpus[i]].member = i;
        sem_post(&pool->workers[cpus[i]].go);
    }
    for (size_t i = 0; i < count; i++)
        await(&pool->done);
    return true;
}

bool thread_pool_all_pinned(const struct thread_pool *pool)
{
    for (size_t i = 0; i < pool->topology->cpus.count; i++)
        if (pool->workers[i].unpinned)
            return false;
    return true;
}

void thread_pool_destroy(struct thread_pool *pool)
{
    if (!pool)
        return;
    pool->task = NULL;
    for (size_t i = 0; i < pool->topology->cpus.count; i++) {
        if (pool->workers[i].started) {
            sem_post(&pool->workers[i].go);
            pthread_join(pool->workers[i].thread, NULL);
        }
    }
    free(pool->workers);
    free(pool);
}
