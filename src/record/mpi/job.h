/* Parallel jobs: roofline runs on each rank, and one process merges what they gathered. */
#pragma once

#include "record/mpi/rank.h"
#include "record/profiler.h"

/* How the process that drives the launcher tells a rank what to do. */
#define JOB_FOLDER_OPTION "rank-folder"
#define JOB_RUN_OPTION "rank-run"

/* These fill `recording` and `profile` as profiler_gather does, and return as it does. */

/* Starts `launcher roofline OPTIONS -- PROGRAM` for each run. The ranks meet in a folder under
 * `parent`. */
bool job_drive(const char *launcher, char *const *own_options,
               const struct profiler_options *options, const char *parent,
               struct recording *recording, struct profile *profile, struct error *error);
/* One rank's part in one of those runs. Fails as its program did. */
bool job_serve(struct profiler *profiler, const char *folder, int run, struct profile *profile,
               struct error *error);
/*
 * For ranks that the user's own launcher started. The last to finish merges; for the others
 * `*merged` is false, and the result says whether their program succeeded.
 */
bool job_join(struct profiler *profiler, const struct rank *rank, const char *parent,
              struct recording *recording, struct profile *profile, bool *merged,
              struct error *error);
