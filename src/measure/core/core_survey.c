#include "measure/core/core_survey.h"

#include "measure/core/load_latency.h"
#include "measure/core/pipeline.h"
#include "util/clock.h"

#define ROUND_EVERY_SECONDS 0.13
#define LOOK_EVERY_SECONDS 2.2
#define MOST_ROUNDS 100
#define MOST_LOOKS 6

struct opening {
    struct core_survey *survey;
    struct latency_plan plan;
    int vector_bytes;
};

/* On the core itself, so that the memory is of its node. */
static void open_task(void *context, size_t member)
{
    const struct opening *opening = context;
    (void)member;
    opening->survey->pipeline = pipeline_open(opening->vector_bytes);
    opening->survey->latency = opening->plan.buffer ? load_latency_open(&opening->plan) : NULL;
}

static void round_task(void *pipeline, size_t member)
{
    (void)member;
    pipeline_run_round(pipeline);
}

static void look_task(void *latency, size_t member)
{
    (void)member;
    load_latency_look(latency);
}

/* Cores take turns, as they do at a roof, unless the other is far from the buffer. */
static bool run(struct core_survey *survey, size_t turn, thread_pool_task *task, void *context,
                struct error *error)
{
    const int *cpus = survey->team.cpus.items, *cpu = cpus + turn % survey->team.cpus.count;
    const struct cpu *all = survey->harness->topology->cpus.items;
    return thread_pool_run(survey->harness->pool, all[*cpu].node == all[*cpus].node ? cpu : cpus, 1,
                           task, context, error);
}

bool core_survey_open(struct core_survey *survey, struct harness *harness, const struct plan *plan,
                      const int64_t *usable_bytes, int vector_bytes, struct error *error)
{
    const struct topology *topology = harness->topology;
    *survey = (struct core_survey){harness, plan_lone_team(topology, 0)};
    size_t room = plan_node_bytes(topology, plan, team_cpu(topology, &survey->team, 0)->node);
    struct opening opening = {survey,
                              {harness_buffer(harness, &survey->team),
                               MIN(plan_dram_bytes(topology, plan, &survey->team), room)},
                              vector_bytes};
    for (int level = 0; level < CACHE_LEVELS; level++)
        opening.plan.usable_bytes[level] = (size_t)MAX(usable_bytes[level], 0);
    return run(survey, 0, open_task, &opening, error);
}

bool core_survey_go_on(struct core_survey *survey, struct error *error)
{
    double now = clock_seconds();
    if (survey->pipeline && survey->rounds < MOST_ROUNDS && now >= survey->round_due) {
        survey->round_due = now + ROUND_EVERY_SECONDS;
        return run(survey, survey->rounds++, round_task, survey->pipeline, error);
    }
    if (survey->latency && survey->looks < MOST_LOOKS && now >= survey->look_due) {
        survey->look_due = now + LOOK_EVERY_SECONDS;
        return run(survey, survey->looks++, look_task, survey->latency, error);
    }
    return true;
}

void core_survey_record(const struct core_survey *survey, struct core *core)
{
    if (survey->pipeline)
        pipeline_record(survey->pipeline, core);
    if (survey->latency)
        load_latency_record(survey->latency, core);
}

void core_survey_close(struct core_survey *survey)
{
    pipeline_close(survey->pipeline);
    load_latency_close(survey->latency);
    team_free(&survey->team);
}
