/* Says whether the timed run and the counted run did the same work, and which rates are spoiled. */
#pragma once

#include "recording/recording.h"

/* From each kernel's `match`: sets `runs_match`, withholds rates, and warns of a difference. */
void match_runs(const struct recording *recording, struct profile *profile);
