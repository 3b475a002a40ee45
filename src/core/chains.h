/* Finds what an innermost loop carries from one round to the next: counters, sums and recurrences.
 */
#pragma once

#include "core/study.h"

void chains_find(struct study *study, struct study_loop *loop);
/* Whether an access stays where it is while its loop goes round. */
bool chains_is_fixed(const struct study_loop *loop, const struct traced_operation *operation);
