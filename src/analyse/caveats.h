/* Warnings about what a finished profile cannot show. */
#pragma once

#include "recording/recording.h"
#include "record/options.h"

void caveats_add(const struct recording *recording, const struct profiler_options *options,
                 struct profile *profile);
