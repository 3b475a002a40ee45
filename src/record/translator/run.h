/* What all the processes of one counted run share. */
#pragma once

#include "record/collector.h"
#include "record/shield/guard.h"
#include "record/translator/cache/model.h"

struct counted_run {
    struct modules *modules;
    struct tally *tally;
    struct timing *timing;
    bool sampled;               /* this run gives the times too */
    struct cache_model *caches; /* NULL for L1 bytes alone */
    bool traces_scalars;
    const struct region_lookup *regions;    /* NULL if markers are off */
    bool counts_regions;                    /* the counts are to be divided among regions */
    const struct access_observer *observer; /* NULL if there is none */
    struct recording *recording;            /* gets the evidence of a run that is not `sampled` */
    struct guard *guard;                    /* NULL if what the program does is to be real */
};
