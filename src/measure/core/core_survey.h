/* The measuring of one core of the first kind, in looks that lie between the windows of the roofs.
 */
#pragma once

#include "measure/harness.h"

struct core_survey {
    struct harness *harness;
    struct team team;
    struct pipeline_survey *pipeline; /* either may be NULL */
    struct latency_survey *latency;
    size_t rounds, looks;
    double round_due, look_due;
};

/* `usable_bytes` has each cache's, or ABSENT. */
bool core_survey_open(struct core_survey *survey, struct harness *harness, const struct plan *plan,
                      const int64_t *usable_bytes, int vector_bytes, struct error *error);
/* Takes the looks that are due. */
bool core_survey_go_on(struct core_survey *survey, struct error *error);
/* `core` has its clock. */
void core_survey_record(const struct core_survey *survey, struct core *core);
void core_survey_close(struct core_survey *survey);
