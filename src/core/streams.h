/* The time that lines take which nothing waits for: those that are prefetched, and evicted ones. */
#pragma once

#include "core/study.h"

bool streams_move_other_data(const struct study_site *site, enum scenario scenario);
/* Whether the scenario leaves the operation misses that have to be waited for. */
bool streams_leave_demand(const struct study *study, const struct traced_operation *operation,
                          enum scenario scenario);
/* For each run of the operation, at one level. */
double streams_cycles(const struct study *study, const struct traced_operation *operation,
                      enum scenario scenario, int level);
/* The level that serves a miss, for a `chance` between 0 and 1. */
int streams_level_of_miss(const struct study *study, const struct traced_operation *operation,
                          double chance);
