/* Names the changes that a kernel's findings support, with their lines and their likely gains. */
#pragma once

#include "analyse/causes.h"

/* Any smaller gain is lost in the model's error. */
#define LEAST_FIX_GAIN 1.2

void fixes_find(const struct recording *recording, const struct cost_sums *sums,
                const struct modelled_times *times, struct kernel *kernel);
/* What a gain in a share of the time does for the whole. */
double fixes_program_gain(double share, double gain);
