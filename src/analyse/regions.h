/* Makes a kernel of each marked region. A region includes all that runs inside it. */
#pragma once

#include "analyse/groups.h"

/* `working` holds the keys of the routines that count as work. */
void regions_add_kernels(const struct groups *functions, const struct hashmap *working,
                        struct profile *profile);
