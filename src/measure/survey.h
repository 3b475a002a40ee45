/*
 * The ceilings under measurement. Every loop gets a short look; the time that is left goes to the
 * main roofs and to whatever looks disturbed. Windows of one loop lie far apart, so that a noisy
 * second cannot spoil them all.
 */
#pragma once

#include "measure/core/core_survey.h"
#include "measure/plateau.h"

struct probe {
    const struct team *team;
    struct trial trial;
    int level; /* of a memory loop */
    VEC(struct window) windows;
};

struct kind_levels {
    struct plateau levels[CACHE_LEVELS];
};

struct survey {
    const struct topology *topology;
    const struct plan *plan;
    const struct microbenchmarks *loops;
    struct harness *harness;
    VEC(struct kind_levels) kinds;
    VEC(struct probe) probes;
    struct core_survey core;
    double alone_nops; /* a cycle, that the witness sees on a core that is not shared */
};

/* Sweeps the caches into `device`, then times the loops. Retries stop at `deadline`. */
bool survey_run(struct survey *survey, struct device *device, double deadline, struct error *error);
/* The time that a survey of this plan is given. */
double survey_budget_seconds(const struct plan *plan);
void survey_free(struct survey *survey);

/* A probe's figure is its windows' rate times this: FLOPs an iteration, or streams' worth of
 * traffic. */
double probe_weight(const struct probe *probe);
const struct window *probe_best(const struct probe *probe);
/* Whether no other loop of its team beats it for its precision or its memory level. */
bool probe_is_main_roof(const struct survey *survey, const struct probe *probe);
/* Whether the witness saw another thread on one of its cores throughout. */
bool window_is_shared(const struct survey *survey, const struct probe *probe,
                      const struct window *window);
/* Whether a second window came close to the best, which had its cores to itself. */
bool probe_is_confirmed(const struct survey *survey, const struct probe *probe);
