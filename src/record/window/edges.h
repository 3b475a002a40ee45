/*
 * Opens and closes the window where the program enters a function or a region. It needs a tracer,
 * which hands it every report of the program's threads.
 */
#pragma once

#include "record/run/launch.h"
#include "record/window/breakpoints.h"

struct edges {
    struct child *child;
    struct breakpoints breakpoints;
    VEC(struct followed) threads;
    struct hashmap by_tid;
    uint32_t signals_taken;
    bool given_up, releasing;
};

/* NULL if no edge has a name. The child waits before its exec. */
struct edges *edges_open(struct child *child, struct modules *modules);

void edges_close(struct edges *edges);

/* For each report of wait: follows births, execs and deaths. `edges` may be NULL. */
void edges_on_report(struct edges *edges, pid_t tid, int status);
/* Whether a stop is for a breakpoint or a marker's signal. `pc` is the program's own address. */
bool edges_claim(struct edges *edges, pid_t tid, int status, uint64_t pc);
/* Deals with such a stop, when the thread's registers are its own. The signal is to be dropped. */
void edges_take(struct edges *edges, pid_t tid, int status);
/* Whether a stopped thread has run into a breakpoint, and is still to report that. */
bool edges_trap_is_pending(const struct edges *edges, pid_t tid);

/* The rest is for a run that has no other tracer, or none any more. */

/* Reaps and resumes those that have reports. Once no edge is awaited, it detaches from them. */
void edges_poll(struct edges *edges, struct outcome *outcome);
void edges_signal_descendants(const struct edges *edges, int number);
/* Awaits no more edges, and detaches from all. */
void edges_let_go(struct edges *edges, struct outcome *outcome);
