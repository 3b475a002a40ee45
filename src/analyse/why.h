/* Says in words what holds a kernel back, and where. Each text follows the kernel's name. */
#pragma once

#include "analyse/causes.h"

/* Of the largest cause that is the program's own doing. */
const char *why_of(const struct recording *recording, const struct cost_sums *sums,
                   const struct kernel *kernel);
/* That, with what the machine's state and the kernel's time add to it. */
const char *why_in_full(const struct profile *profile, const struct kernel *kernel);
