/* What changed between two profiles, or two machines, and whether that is a regression. */
#pragma once

#include "model/profile.h"
#include "util/error.h"

/* A kernel with more than this share of the whole, before or after, is held to the gate. */
#define GATED_SHARE 0.05

enum metric { METRIC_TIME, METRIC_FLOPS, METRIC_BYTES, METRIC_INSTRUCTIONS };
extern const char *const metric_names[];

struct comparison_options {
    enum metric metric;
    int level;         /* of the bytes; ABSENT to choose one */
    double fail_below; /* NAN for no gate */
    bool any_hardware; /* times may come from different machines */
};

/* A kernel or a ceiling on one side. */
struct reading {
    bool present;
    double value, low, high; /* of the metric, or a ceiling's rate; and the range of its error */
    const struct kernel *kernel;
    const char *cause; /* of a row that is no kernel */
};

struct change {
    const char *name;
    const char *unit; /* of a ceiling */
    struct reading old, new;
    double ratio;      /* below 1 is worse: old over new, but new over old for rates */
    double best_ratio; /* the most that the error allows */
    double share;      /* of the whole, on the side where that is larger */
    bool by_rate;      /* the readings are rates, as those of ceilings are */
    bool notable;      /* enough for a row in a short table */
    bool gated, regressed;
};

struct comparison {
    struct comparison_options options; /* with the level settled, if there are bytes */
    const char *old_name, *new_name;
    bool of_machines, against_datasheet;
    struct change total; /* of profiles */
    VEC(struct change) changes;
    struct change system,
        waiting; /* by time; they have no name where that is not known, and no gate */
    size_t regressions;
    warning_list warnings;
};

/*
 * `comparison` starts with its options and names, and is to be freed even on failure. It refers to
 * the kernels of both profiles.
 */
bool comparison_of_profiles(const struct profile *old, const struct profile *new,
                            struct comparison *comparison, struct error *error);
/* If just one is a datasheet, that becomes the old side. */
bool comparison_of_machines(const struct machine *old, const struct machine *new,
                            struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

/* For those two: sets the ratios of a change from its readings, and applies the gate. */
void comparison_judge(struct comparison *comparison, struct change *change);
/* The two names by which machines are known to differ, or NULL. */
const char *comparison_hardware_difference(const struct machine *old, const struct machine *new);
