/* A program's time as one thing after another becomes perfect, up to the ideal machine. */
#pragma once

#include "model/profile.h"

enum rung { RUNG_AS_IS, RUNG_BRANCHES, RUNG_CACHES, RUNG_DEPENDENCIES, RUNG_IDEAL, RUNG_COUNT };
/* For files, and for people. */
extern const char *const rung_keys[], *const rung_titles[];

/* All NAN where there is none. */
struct ladder {
    double seconds[RUNG_COUNT];
};

struct ladder ladder_of_kernel(const struct kernel *kernel);
/* What no kernel's ladder covers stays as it is, and is `*unmoved_seconds`. */
struct ladder ladder_of_program(const struct profile *profile, double *unmoved_seconds);
