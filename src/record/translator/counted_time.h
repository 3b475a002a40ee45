/*
 * Samples a counted run that is not timed, for comparing it with the native one. Each sample is put
 * down to the program's own instructions, or to those that the translator added. The sampler is of
 * the same kind as the native run's, since only one of the two takes page faults for user time.
 */
#pragma once

#include "record/translator/tracees.h"

/* `child` waits before its exec. */
struct counted_time *counted_time_open(struct tracees *tracees, const struct child *child);
/* Before a stop is dealt with. The thread's registers have been read. */
void counted_time_on_stop(struct counted_time *time, struct thread *thread, int event,
                          bool interrupted);
/* Does what is due. Returns whether a sample is being waited for, which takes sleeping. */
bool counted_time_tick(struct counted_time *time);
/* Sleeps until a thread stops, or something is due, or the time `latest`. */
void counted_time_wait(struct counted_time *time, double latest);
/* Adds what it found to the run's evidence. */
void counted_time_close(struct counted_time *time);
