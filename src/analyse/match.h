/* Checks that the timed run and the counted run did the same work. It is a heuristic. */
#pragma once

#include "recording/recording.h"

/* Sets `runs_match`, and on a difference warns and withholds the rates that it spoils. */
void match_runs(const struct recording *recording, struct profile *profile);
