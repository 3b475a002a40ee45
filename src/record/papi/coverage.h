/*
 * Finds arithmetic that no event in use counts, such as AMX, by reading the code at the time
 * samples. It fires no event, so without this a kernel full of it would look idle.
 */
#pragma once

#include "record/papi/recipe.h"
#include "recording/recording.h"

struct finding {
    bool readable;
    int precision; /* of the arithmetic that is not counted, or ABSENT */
    const char *isa;
};

/* The first four are set by the caller, and the rest starts zeroed. */
struct coverage {
    const struct recipe *recipe;
    const bool *used; /* for each figure */
    const struct modules *modules;
    const struct samples *samples;
    size_t samples_seen;
    VEC(struct finding) findings;
    struct hashmap by_place;
};

/* To be called often while the program runs, since generated code is gone afterwards. */
void coverage_follow(struct coverage *coverage);
/* Adds the uncounted time to the tally. Returns the share of samples whose code was unreadable. */
double coverage_conclude(struct coverage *coverage, struct tally *tally);
void coverage_free(struct coverage *coverage);
