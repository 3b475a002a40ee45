/* One pinned thread for each CPU, asleep until it is given work. */
#pragma once

#include "measure/plan.h"

struct thread_pool;

/* `member` counts from 0 within the CPUs that were called. */
typedef void thread_pool_task(void *context, size_t member);

struct thread_pool *thread_pool_create(const struct topology *topology);
/* Runs `task` at once on each of `count` positions in topology.cpus, and waits for all. */
bool thread_pool_run(struct thread_pool *pool, const int *cpus, size_t count,
                     thread_pool_task *task, void *context, struct error *error);
bool thread_pool_all_pinned(const struct thread_pool *pool);
void thread_pool_destroy(struct thread_pool *pool);
