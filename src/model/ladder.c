#include "model/ladder.h"

const char *const rung_keys[] = {"as_is", "perfect_branches", "perfect_caches", "no_dependencies",
                                 "ideal"};
const char *const rung_titles[] = {"as it is", "perfect branches", "and perfect caches",
                                   "and no dependencies", "ideal machine"};

/* The gains are the model's, and apply to the measured time. The ideal machine's needs no model. */
struct ladder ladder_of_kernel(const struct kernel *kernel)
{
    const struct gains *gains = &kernel->explanation.ladder;
    const double steps[RUNG_COUNT] = {
        kernel->seconds, kernel->seconds / gains->branches, kernel->seconds / gains->caches,
        kernel->seconds / gains->dependencies, kernel->explanation.modelled_seconds / gains->ideal};
    struct ladder ladder;
    bool known = true;
    ARRAY_EACH (step, steps)
        known &= *step > 0 && isfinite(*step);
    for (int rung = 0; rung < RUNG_COUNT; rung++)
        ladder.seconds[rung] = !known ? NAN
                               : rung ? fmin(steps[rung], ladder.seconds[rung - 1])
                                      : steps[rung];
    return ladder;
}

struct ladder ladder_of_program(const struct profile *profile, double *unmoved_seconds)
{
    struct ladder sum = {0};
    VEC_EACH (kernel, profile->kernels) {
        struct ladder own = ladder_of_kernel(kernel);
        for (int rung = 0; !kernel->region.parent && rung < RUNG_COUNT; rung++)
            sum.seconds[rung] += fmax(own.seconds[rung], 0);
    }
    /* Kernels that ran side by side add up to more than the wall time, and share it. */
    double all = sum.seconds[RUNG_AS_IS],
           total = profile->total.seconds > 0 ? profile->total.seconds : all;
    *unmoved_seconds = fmax(total - all, 0);
    ARRAY_EACH (seconds, sum.seconds)
        *seconds = all > 0 ? *unmoved_seconds + *seconds * fmin(total / all, 1) : NAN;
    return sum;
}
