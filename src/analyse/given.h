/* FLOPs and bytes that the user supplies, for where nothing can count them. */
#pragma once

#include "model/profile.h"
#include "util/error.h"

/* Reads any kind of profile, or a table. To be freed even on failure. */
bool given_load(const char *path, struct profile *given, struct error *error);
/* Puts them in place of what the profile has, by name. */
void given_apply(const struct profile *given, struct profile *profile);
