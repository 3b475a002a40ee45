/*
 * Finds the program's own loop counters in the snapshots of two runs. How far a counter goes does
 * not depend on how fast the program runs, so this shows a difference in work that time cannot.
 */
#pragma once

#include "recording/evidence.h"
#include "recording/snapshots.h"
#include "recording/tally.h"

/* `tally` is the counted run's. This sorts both sets of snapshots. */
void loop_counters_find(struct snapshots *timed, struct snapshots *counted,
                        const struct tally *tally, struct evidence *evidence);
