/* FLOPs and bytes that the user supplies, for where nothing can count them. */
#pragma once

#include "model/profile.h"
#include "util/error.h"

/* Makes any kind of profile, read from `path`, into given counts. Fails if it has none. */
bool given_accept(struct profile *given, const char *path, struct error *error);
/* Puts them in place of what the profile has, by name. `own_view` is the one they were given for.
 */
void given_apply(const struct profile *given, bool own_view, struct profile *profile);
