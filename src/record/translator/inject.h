/* Makes a stopped thread of the program call the kernel for us. */
#pragma once

#include "arch/translation.h"

#include <sys/types.h>

struct injection {
    pid_t tid;
    uint64_t syscall_address; /* of a `syscall` instruction that the filter lets through */
    thread_context registers;
    uint64_t signal_mask;
    bool stop_pending; /* a SIGSTOP came meanwhile */
};

/* Holds the thread's signals back until inject_end. False if it has died. */
bool inject_begin(struct injection *injection, pid_t tid, uint64_t syscall_address);
/* Returns what the kernel did: minus an errno for failure, and -ESRCH if the thread has died. */
long inject_call(struct injection *injection, long number, const uint64_t arguments[6]);
void inject_end(struct injection *injection);

#define INJECT(injection, number, ...) \
    inject_call(injection, number, (const uint64_t[6]){__VA_ARGS__})
