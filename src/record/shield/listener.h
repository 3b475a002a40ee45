/*
 * Has the kernel hold chosen system calls of a native run until we have seen them: seccomp's user
 * notification, which needs neither root nor ptrace.
 *
 * A filter cannot be taken off again, and with nobody listening its calls would fail. So a small
 * process stands by. When roofline has finished with the run, or is killed, it lets every call
 * through until the last of the program's processes has gone.
 */
#pragma once

#include "record/run/seccomp.h"
#include "record/shield/call.h"

struct listener {
    seccomp_filter filter;
    int to_us[2], to_standby[2]; /* sockets through which the program hands its descriptor over */
    int fd;
    pid_t standby;
    struct seccomp_notif *held; /* shared with the standby, which answers it should we die first */
};

/* Takes the filter over. False on a kernel before 5.9. */
bool listener_open(struct listener *listener, seccomp_filter filter);
/* For the program's process, before its exec. If it fails, the program runs unwatched. */
void listener_install(struct listener *listener);

/* Waits for the next call. False once `stop` is readable, or if no filter was installed. */
bool listener_receive(struct listener *listener, int stop, struct call *call);
void listener_answer(struct listener *listener, const struct call *call, enum call_verdict verdict);
/* Gives the program a copy of `fd`, and returns its number there, or -1. */
int listener_give(const struct listener *listener, int fd, bool close_on_exec);
void listener_close(struct listener *listener);
