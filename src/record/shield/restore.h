/* Puts what the journal has kept back, in a private view of the file system. */
#pragma once

#include "record/shield/journal.h"
#include "record/shield/mirror.h"

/* Into the mirror; or with none, into the calling process's own view, which must be an overlay.
 * `scratch` is where that process finds the scratch folder. False with errno. */
bool restore_journal(const struct journal *journal, const char *scratch,
                     const struct mirror *mirror);
