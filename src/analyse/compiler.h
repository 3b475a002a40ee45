/* What the debug information says of how a function was built. */
#pragma once

#include <stdbool.h>

struct build {
    const char *summary; /* the compiler and the flags that matter, or NULL */
    bool has_flags;      /* gcc records them, and clang only with -grecord-command-line */
    bool unoptimised, vectorises;
    const char *old_target; /* its -march, if that has no AVX */
};

/* `producer` may be NULL. */
struct build compiler_read(const char *producer);
