/* Explains the time that is no kernel's: in the operating system, and waiting. */
#pragma once

#include "recording/recording.h"

/* The profile has its total and the seconds of its remainder. */
void remainder_explain(const struct recording *recording, struct profile *profile);
