/* Merges the recordings of ranks into what a single roofline would have recorded of them all. */
#pragma once

#include "recording/recording.h"

/* One run of all ranks. Set `sum`, and leave the rest zero. */
struct merge {
    struct recording *sum;
    string_list hosts;
    struct regions longest; /* the slowest rank's time in each region */
    bool timed, counted;    /* this run has its entry in `sum` */
    int64_t ranks;
};

/* Adds all but the header. The part is not yet symbolised, and its machine names its host. */
void merge_add(struct merge *merge, const struct recording *part);
/* Returns the number of nodes. */
size_t merge_finish(struct merge *merge);
