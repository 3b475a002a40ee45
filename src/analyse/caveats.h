/* Warnings about what a finished profile cannot show. */
#pragma once

#include "recording/recording.h"

void caveats_add(const struct recording *recording, enum grouping grouping,
                 struct profile *profile);
