/* Says what a network's totals leave out, and why. */
#pragma once

#include "model/warnings.h"
#include "network/network.h"

/* A few words for each enum omission; NULL for none. */
extern const char *const omission_names[OMISSION_COUNT];

void omissions_describe(const struct network *network, warning_list *warnings);
