/*
 * The model of a core: from traces and exact counts to the cycles that each piece of code takes, as
 * it is and under each scenario. All its figures come from the machine file, and it sees no time.
 */
#pragma once

#include "core/trace.h"
#include "model/machine.h"
#include "recording/tally.h"

/* The device's core must be complete. Adds to `costs`. */
void core_model_run(struct core_trace *trace, const struct device *device,
                    const struct tally *tally, struct costs *costs);
