/*
 * The private folder that holds what the first run changed and all that the second writes. The
 * ranks of a job share one. A folder that a killed roofline left is removed by the next.
 */
#pragma once

#include "record/shield/nodes.h"
#include "util/error.h"

struct scratch {
    const char *path;
    int owner; /* locked for as long as the folder is in use; -1 in a process that only joined */
    int turn;  /* locked by a rank while it changes the folder; -1 if it is not shared */
};

/* In `parent`, or with NULL in $TMPDIR. */
bool scratch_create(struct scratch *scratch, const char *parent, struct error *error);
bool scratch_join(struct scratch *scratch, const char *path, struct error *error);
/* The process that made the folder removes it. */
void scratch_close(struct scratch *scratch);
/* Removes the folders in `parent`, or with NULL in $TMPDIR, whose owners have died. */
void scratch_sweep(const char *parent);

static inline bool scratch_is_shared(const struct scratch *scratch)
{
    return scratch->turn >= 0;
}

void scratch_lock(const struct scratch *scratch);
void scratch_unlock(const struct scratch *scratch);

/* Notes are names that every rank can look up, such as those of the ports that the job listens on.
 */
void scratch_note(const struct scratch *scratch, const char *kind, uint64_t number);
bool scratch_has_note(const struct scratch *scratch, const char *kind, uint64_t number);
