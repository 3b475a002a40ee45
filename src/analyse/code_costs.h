/*
 * For hot functions that no trace has, as under counters: runs the model of a core on their
 * innermost loops as they stand in the code, with every load a hit and every branch foreseen.
 */
#pragma once

#include "recording/recording.h"

/* Adds rows and findings to `costs`. */
void code_costs_add(const struct recording *recording, struct costs *costs);
