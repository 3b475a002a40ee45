/*
 * Starting a program is mostly traps, and stopping a thread for one takes far longer than
 * translating what it asks for. So while we have a CPU of our own, the threads that trapped last
 * ask through their areas and spin for the answer. One that waits in vain stops after all.
 */
#pragma once

#include "record/translator/thread.h"

#define HANDOFF_THREADS 4

/* All zeros is a new one. */
struct handoff {
    struct thread *threads[HANDOFF_THREADS]; /* those that we attend to, or NULL */
    unsigned next;                           /* the one to be replaced */
    unsigned failures, traps_to_skip;
};

/* For a thread that has stopped at a trap, before it goes on. */
void handoff_on_trap(struct handoff *handoff, struct thread *thread);
/* Answers those that ask. Returns whether there were any. */
bool handoff_serve(struct handoff *handoff);
/* Before we sleep. */
void handoff_pause(struct handoff *handoff);
void handoff_drop(struct handoff *handoff, const struct thread *thread);
