/* Why a kernel takes the time that it does, and what would change that. */
#pragma once

#include "model/terms.h"

/* The first values are those of `enum level`, and stand for bandwidths. */
enum cause {
    CAUSE_COMPUTE = LEVEL_COUNT,
    CAUSE_DIVIDER,
    CAUSE_INSTRUCTIONS,
    CAUSE_DEPENDENCIES,
    CAUSE_BRANCHES,
    CAUSE_MEMORY_LATENCY,
    CAUSE_SHARED_CORE,
    CAUSE_UNEXPLAINED,
    CAUSE_COUNT,
};
extern const char *const cause_names[];

/* Gains over the modelled time. In `what_if` one thing is gone; on the ladder, all up to it are. */
struct gains {
    double branches, memory_latency, caches, dependencies, ideal;
};

struct fix {
    const char *name;
    double gain, program_gain;
    const char *file;
    int64_t line;
    const char *text;
    int64_t bytes_after[LEVEL_COUNT]; /* of a fix that changes the traffic */
};

struct explanation {
    const char *cause; /* NULL if there is no explanation */
    double causes[CAUSE_COUNT];
    double modelled_seconds;
    const char *modelled_from; /* "trace", "code" or "counts" */
    const char *compiler;      /* with the flags that matter here */
    const char *why;           /* to follow the kernel's name */
    struct gains what_if, ladder;
    VEC(struct fix) fixes; /* the best first */
};

struct explanation explanation_blank(void);
/* Of its largest cause; NAN without one. */
double explanation_share(const struct explanation *explanation);
/* The largest cause that is the program's own doing, or ABSENT. */
int explanation_own_cause(const struct explanation *explanation);
/* Another of its own that has three quarters of that one's share, or ABSENT. */
int explanation_close_second(const struct explanation *explanation);

/* Of the rows (system) and (waiting). */
struct row_explanation {
    const char *cause, *why;
    VEC(struct fix) fixes;
};

struct fix fix_blank(const char *name);
