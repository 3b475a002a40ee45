/* Makes a kernel of each marked region. A region includes all that runs inside it. */
#pragma once

#include "analyse/groups.h"

/* The profile has no kernels yet. `working` holds the ids of the original functions that count as
 * work. */
void regions_add_kernels(const struct groups *functions, const struct hashmap *working,
                         struct profile *profile);
