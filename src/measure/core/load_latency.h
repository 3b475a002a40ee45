/*
 * Measures loads that no prefetcher can foresee: their latency, their rate, and page walks. Another
 * thread on the core empties its caches, so there are several looks, far apart.
 */
#pragma once

#include "model/core.h"

struct latency_plan {
    const char *buffer;                /* in huge pages, if the system gives them */
    size_t bytes;                      /* of that */
    size_t usable_bytes[CACHE_LEVELS]; /* 0 for a level that does not exist */
};

struct latency_survey *load_latency_open(const struct latency_plan *plan);
/* On the calling thread's core. */
void load_latency_look(struct latency_survey *survey);
void load_latency_record(struct latency_survey *survey, struct core *core);
void load_latency_close(struct latency_survey *survey);
