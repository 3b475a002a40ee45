/*
 * The agent, preloaded into the program. Each event of each thread is its own sampling trigger, so
 * counts land in the function that caused them however quickly functions alternate.
 */
#pragma once

#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>

/* The signal that PAPI has overflows sent by. */
#define OVERFLOW_SIGNAL (SIGRTMIN + 2)

/* False in a process that the agent leaves alone, and in a child of vfork. */
bool agent_is_active(void);
/* Whether the calling thread is inside a call to PAPI that the agent made. */
bool agent_in_papi(void);

void agent_start_thread(void);
/* Reports what every thread has counted since its last sample, and stops this one's counters. */
void agent_finish_process(bool for_exec);
/* Undoes that, after an exec that failed. */
void agent_resume(void);

/* Makes the recipe's changes to an event that PAPI is about to open. */
void agent_amend_event(struct perf_event_attr *attributes);
/* Takes note of a descriptor that PAPI has just opened. Returns the one that PAPI is to use. */
int agent_adopt_descriptor(int fd);
/* Stands in for the ring buffer that PAPI wants to map. NULL if `fd` is no perf event. */
void *agent_replace_ring(int fd, size_t bytes);
/* Takes over PAPI's handler. The program's own, for the same signal, is kept apart. */
int agent_sigaction(const struct sigaction *action, struct sigaction *old);

int real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
