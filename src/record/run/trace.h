/* What the two users of ptrace, the translator and the fallback sampler, have in common. */
#pragma once

#include "util/error.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/wait.h>

#define TRACE_DESCENDANTS \
    (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC)

/* These fail only for a thread that has been killed, whose death is then reported by wait. */
static inline bool trace_request(int request, pid_t tid, long data)
{
    return !ptrace(request, tid, 0L, data);
}

static inline pid_t trace_event_thread(pid_t tid)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, 0L, &message);
    return (pid_t)message;
}

/* 0 for a signal or a system call. */
static inline int trace_event(int wait_status)
{
    return wait_status >> 16;
}

/* Job control stopped the process: it stays so, by PTRACE_LISTEN, until it is continued. */
static inline bool trace_is_group_stop(int wait_status)
{
    return trace_event(wait_status) == PTRACE_EVENT_STOP && WSTOPSIG(wait_status) != SIGTRAP;
}

/* Tries it on a child. Fails with the cause and the remedy. */
bool trace_is_permitted(struct error *error);

/* A line of /proc/TID/status, such as "Tgid", as a number in `base`. 0 if it is not there. */
unsigned long long trace_status_field(pid_t tid, const char *key, int base);
/* Opens /proc/TID/NAME, or returns -1. */
int trace_open_proc(pid_t tid, const char *name, int flags);
/* Reads the start of /proc/TID/NAME as a string. */
bool trace_read_proc(pid_t tid, const char *name, char *text, size_t size);
