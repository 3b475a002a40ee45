/* The program's threads and processes: their births, execs and deaths. */
#pragma once

#include "record/translator/handoff.h"

struct tracees {
    struct counted_run *run;
    struct error *error;
    enum window_phase phase;
    struct bursts *bursts; /* NULL unless addresses are traced only now and then */
    VEC(struct thread *) threads;
    struct hashmap by_tid;
    size_t next_looked_at; /* by tracees_replay_the_idle */
    struct handoff handoff;
};

/* NULL if there is none. */
struct thread *tracees_find(const struct tracees *tracees, pid_t tid);
/* Adds the thread if it is new. */
struct thread *tracees_thread(struct tracees *tracees, pid_t tid);
void tracees_forget(struct tracees *tracees, pid_t tid);
/* Call before each full batch, or what a waiting thread did last is replayed only at its end. */
void tracees_replay_the_idle(struct tracees *tracees);

/* Each resumes its thread. False if the program cannot be counted. */
bool tracees_on_clone(struct tracees *tracees, struct thread *parent);
bool tracees_on_first_stop(struct tracees *tracees, struct thread *child);
bool tracees_on_exec(struct tracees *tracees, struct thread *thread);
/* Has a stopped thread, whose registers are its own, go on as the phase demands. */
bool tracees_resume(struct tracees *tracees, struct thread *thread);
