/* FLOPs and bytes that the user supplies, for where nothing can count them. */
#pragma once

#include "recording/recording.h"

/* Makes any kind of profile, read from `path`, into given counts. Fails if it has none. */
bool given_accept(struct profile *given, const char *path, struct error *error);
/* Puts the recording's in place of what its view by `grouping` has, by name. */
void given_apply(const struct recording *recording, enum grouping grouping,
                 struct profile *profile);
