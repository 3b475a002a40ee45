/* The rates at which time samples can be taken, for --sample-rate. */
#pragma once

#include "util/error.h"

/* Reads "4999" or "5kHz". It must lie within what the best sampler can do. */
bool sample_rate_parse(const char *text, int *hz, struct error *error);
/* Whether the sampler that a run would get here can keep that rate. A run that is timed while it is
 * `translated` is always sampled by ptrace. */
bool sample_rate_check(int hz, bool translated, struct error *error);
