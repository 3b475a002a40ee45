/* The registers of a thread that ptrace has stopped, on the architecture that we were built for. */
#pragma once

#include "recording/snapshots.h"

/* Where it is. False if it is in a system call, whose time is not its function's. */
bool registers_user_address(pid_t tid, uint64_t *address);

/* The rest is for comparing the two runs, and does nothing where there is no translator. */

/* Fills the snapshot's words. */
bool registers_snapshot(pid_t tid, struct snapshot *snapshot);
/* The SNAPSHOT_REGISTERS registers to ask perf for, or 0. */
extern const uint64_t registers_perf_mask;
/* Fills the snapshot's registers from the values that perf gives for that mask. */
void registers_from_perf(const uint64_t *values, struct snapshot *snapshot);
