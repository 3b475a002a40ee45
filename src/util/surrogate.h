/* A Gaussian process over a grid: what measured settings say about those not yet measured. */
#pragma once

#include "util/search.h"

#define SURROGATE_MAX_POINTS 64

struct surrogate {
    /* The caller fills these. Higher scores are better. */
    const int *sizes;
    size_t axes, count;
    const int *settings[SURROGATE_MAX_POINTS];
    double scores[SURROGATE_MAX_POINTS];

    double weight[SEARCH_MAX_AXES];                            /* how much each axis matters */
    double factor[SURROGATE_MAX_POINTS][SURROGATE_MAX_POINTS]; /* the covariance's Cholesky */
    double whitened[SURROGATE_MAX_POINTS];
    double top_score;
};

/* Needs at least one point. Rescales `scores`. */
void surrogate_fit(struct surrogate *model);
/* By how much `setting` can be expected to exceed the top score. */
double surrogate_promise(const struct surrogate *model, const int *setting);
