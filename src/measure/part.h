/*
 * The ceilings of a part of a measured machine, such as taskset, a cpuset or a CPU quota leaves.
 * No timing happens here.
 */
#pragma once

#include "measure/topology.h"

/* Whether `whole` was measured on this hardware, with all of these CPUs and no lower quota. */
bool part_is_covered(const struct topology *part, const struct machine *whole);
/* Whether `whole` covers it, and had more CPUs or a higher quota. */
bool part_is_smaller(const struct topology *part, const struct machine *whole);
/*
 * Turns a machine that covers `part` into what measuring `part` would give. Other devices than the
 * CPU stay. False, with the machine unchanged, if its ceilings do not serve.
 */
bool part_narrow(const struct topology *part, struct machine *machine);
