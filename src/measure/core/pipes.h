/* Works out which kinds of instruction share pipes, from how fast each two of them run together. */
#pragma once

#include "model/core.h"

/* For one width. Rates are instructions a cycle, and 0 for what was not measured. */
struct pipe_rates {
    int vector_bytes;
    double issue_width;
    double alone[KIND_COUNT], together[KIND_COUNT][KIND_COUNT];
};

void pipes_find(const struct pipe_rates *rates, struct core *core);
