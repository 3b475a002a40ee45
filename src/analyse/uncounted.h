/* Withholds the figures that arithmetic which no counter sees would make wrong. */
#pragma once

#include "recording/recording.h"

/* Takes a kernel's operations away if enough of its time is such arithmetic. */
void uncounted_withhold(struct kernel *kernel, int64_t uncounted_nanoseconds);
/* The same for the whole program. */
void uncounted_withhold_total(const struct recording *recording, struct profile *profile);
/* Withholds the rates of all that still lack operations once the user's are in, and warns. */
void uncounted_conclude(const struct recording *recording, struct profile *profile);
