/*
 * Stands between the second run and the kernel. The translator shows it every system call that is
 * not harmless, and it lets the call through, turns it aside to something private, or refuses it.
 */
#pragma once

#include "record/run/seccomp.h"
#include "record/shield/journal.h"
#include "record/shield/named_pipes.h"
#include "record/shield/seeds.h"
#include "record/shield/view.h"

/* A thread of the second run. */
struct task {
    pid_t tid, pid;
    pid_t earlier; /* the first run's thread that it repeats, or 0 */
    pid_t alias;   /* the id that the program knows it by */
    bool alive;
    double cpu_seconds;            /* when it was last looked at */
    int64_t shift[CLOCK_FAMILIES]; /* by which its clocks are behind */
    bool strayed[CLOCK_FAMILIES];  /* from the first run's readings */
    int unrecorded[CLOCK_FAMILIES];
};

struct ipc_copy {
    enum ipc_kind kind;
    int real, copy;
};

struct guard {
    const struct scratch *scratch;
    struct view view;
    pid_t stand_in; /* through whose /proc/PID/fd the program reaches roofline's memory files */
    bool has_private_ipc; /* a namespace does that work */
    bool is_rank, allows_network;
    named_pipe_list *pipes;
    struct seeds *seeds; /* NULL if they are not replayed */
    struct timespec started;
    /* When a thread last ran out of readings of the clock, in each run, by clock_seconds; or 0. */
    double replay_end_in_first, replay_end_in_second;

    VEC(struct task) tasks;
    struct hashmap by_tid, by_alias;
    VEC(struct ipc_copy) ipc_copies;
    VEC(int) held; /* descriptors to close at the end */
    int sinks[2];  /* the ports of UDP sockets that nobody reads, for IPv4 and IPv6; or 0 */

    double patience_seconds; /* for which the whole run may do nothing but wait */
    double checked_at, waited_seconds;

    /* The first thing that it was kept from doing, as "to connect to ..."; or NULL. */
    const char *refusal;
    bool refused_network;
    bool refusal_is_routine; /* libraries try it by themselves, and do without */
    int refusals;
    long unknown_call; /* the first that was not listed, or 0 */
};

/* Ends a filter that has the call's number loaded. What the guard must see gets SECCOMP_RET_TRACE.
 */
void guard_end_filter(const struct guard *guard, seccomp_filter *filter);
/* On CALL_ENDS_RUN, `refusal` says why. */
enum call_verdict guard_on_entry(struct guard *guard, struct call *call);
/* With the arguments as the program gave them. It may change the result. */
void guard_on_exit(struct guard *guard, struct call *call);

/* `parent` is 0 for the program's first process. */
void guard_on_birth(struct guard *guard, pid_t parent, pid_t pid, pid_t tid);
void guard_on_exec(struct guard *guard, pid_t tid, int memory);
void guard_on_death(struct guard *guard, pid_t tid);
/* To be called often. Whether the run seems to wait for something that only the first one got. */
bool guard_is_stuck(struct guard *guard);
/* The id that the program knows one of its threads by. `guard` may be NULL. */
pid_t guard_alias(const struct guard *guard, pid_t tid);
void guard_free(struct guard *guard);
