/* Event counts carry no operation and no access width: those are read from the sampled code. */
#pragma once

#include "record/papi/recipe.h"
#include "recording/tally.h"

/* Adds what `count` occurrences of an event at `place` stand for. */
void estimate_add(struct tally *tally, const struct modules *modules, struct place place,
                  uint32_t region, const struct recipe *recipe, const struct recipe_event *event,
                  int64_t count);
