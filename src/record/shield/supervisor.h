/*
 * Watches a native run, from a thread of its own. Just before each change it has the journal keep
 * the earlier state, and it notes the seeds and the named pipes that the run reads. The run's calls
 * are all real.
 */
#pragma once

#include "record/collector.h"
#include "record/shield/journal.h"
#include "record/shield/named_pipes.h"
#include "record/shield/seeds.h"

struct supervisor;

/* `seeds` is NULL if they are not to be kept. NULL if the kernel cannot do it. */
struct supervisor *supervisor_start(struct run *run, struct journal *journal,
                                    named_pipe_list *pipes, struct seeds *seeds);
/* Takes the time for which it held the program out of the run's. False if it saw nothing. */
bool supervisor_stop(struct supervisor *supervisor);
