#include "record/run/trace.h"

#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int trace_open_proc(pid_t tid, const char *name, int flags)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return open(path, flags | O_CLOEXEC);
}

bool trace_read_proc(pid_t tid, const char *name, char *text, size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    return file_read_start(path, text, size);
}

unsigned long long trace_status_field(pid_t tid, const char *key, int base)
{
    char text[8192], line_start[32];
    int length = snprintf(line_start, sizeof line_start, "\n%s:", key);
    const char *found =
        trace_read_proc(tid, "status", text, sizeof text) ? strstr(text, line_start) : NULL;
    return found ? strtoull(found + length, NULL, base) : 0;
}

bool trace_is_permitted(struct error *error)
{
    pid_t child = fork();
    if (!child) {
        pause();
        _exit(0);
    }
    int cause = child < 0 || !trace_request(PTRACE_SEIZE, child, 0) ? errno : 0;
    if (child > 0 && !kill(child, SIGKILL))
        waitpid(child, NULL, 0);
    return !cause ||
           FAIL(error,
                "ptrace is denied (%s). In a container, allow it with --cap-add=SYS_PTRACE; "
                "elsewhere set "
                "kernel.yama.ptrace_scope to 1 or less, and do not run roofline under a debugger.",
                strerror(cause));
}
