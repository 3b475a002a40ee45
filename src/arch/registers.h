/* The registers of a thread that ptrace has stopped, on the architecture that we were built for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where it is. False if it is in a system call, whose time is not its function's. */
bool registers_user_address(pid_t tid, uint64_t *address);
