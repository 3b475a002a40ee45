/*
 * Ctrl-C and a batch system's SIGTERM. They are passed on to the program, which is killed if it
 * has not gone a few seconds later; roofline stays, to save what it has.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

void interrupt_install(void);
/* Gives a forked child the signal handling and limits that roofline was started with. */
void interrupt_reset_in_child(void);
/* 0 for no program. */
void interrupt_forward_to(pid_t pid);
/* Asks the program to end, as a SIGTERM to us would. */
void interrupt_end_program(void);
/* It has ended, so the next program is not to be killed in its place. */
void interrupt_cancel_grace(void);
/* The signal that came, or 0. */
int interrupt_signal(void);
/* Like poll, but it also returns when a child changes state, even if that came just before. */
void interrupt_wait(struct pollfd *fds, size_t count, double seconds);
/* Kills and reaps whatever the program left running. */
void interrupt_kill_descendants(void);
