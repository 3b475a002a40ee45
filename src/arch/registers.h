/* The registers of a thread that ptrace has stopped, on the architecture that we were built for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where it is. False if it is in a system call, whose time is not its function's. */
bool registers_user_address(pid_t tid, uint64_t *address);

/* The rest is for comparing the two runs, and does nothing where there is no translator. */

#define GENERAL_REGISTERS 16

/* The low half of each general register, and then the top of the stack, up to `count` words in all.
 */
bool registers_snapshot(pid_t tid, uint32_t *words, size_t count);
/* The GENERAL_REGISTERS registers to ask perf for, or 0. */
extern const uint64_t registers_perf_mask;
/* The same registers from the values that perf gives for that mask. */
void registers_from_perf(const uint64_t *values, uint32_t *words);
