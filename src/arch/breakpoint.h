/* Breakpoints in a thread that ptrace has stopped, on the architecture that we were built for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The byte that traps, or -1 where there are no breakpoints. */
extern const int breakpoint_byte;

/* Where a breakpoint would be, if one had left the thread at `pc`. */
uint64_t breakpoint_before(uint64_t pc);
void breakpoint_go_back(pid_t tid);
/* For a thread at a breakpoint on a function that does nothing: it returns from that. */
void breakpoint_return(pid_t tid);
