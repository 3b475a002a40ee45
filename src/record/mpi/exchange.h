/*
 * Each rank leaves its recording in a shared folder, and one process merges them. The files last
 * only as long as the job.
 */
#pragma once

#include "record/budget.h"
#include "util/error.h"

/* `profile` says how the recording was got, and `cause` why it is partial. */
bool exchange_leave(const char *folder, int run, const struct recording *recording,
                    const struct profile *profile, const struct error *cause, struct error *error);
size_t exchange_count(const char *folder, int run);
/* Adds one run of all ranks. If any of them failed, `profile` is partial and `cause` says why. */
bool exchange_merge(const char *folder, int run, struct recording *recording,
                    struct profile *profile, struct error *cause);
/* Tells the ranks of later runs what the first one took. They get all zeros if nobody has. */
void exchange_leave_first_run(const char *folder, const struct first_run *first);
struct first_run exchange_first_run(const char *folder);
