/* How the work went on between two bursts. */
#pragma once

#include "util/alloc.h"

/* The wall time, and the work clock. */
struct moment {
    double seconds, work;
};

typedef VEC(struct moment) moment_list;

/* Memory is bounded: a long gap keeps fewer of its moments. */
void gap_add(moment_list *gap, struct moment moment);
/* Up to which work the burst before it stands for the gap, and from which the one after it does. */
double gap_divide(const moment_list *gap);
