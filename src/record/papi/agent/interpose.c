/* The libc functions that the agent stands in front of. Nothing else of it is visible. */
#include "record/papi/agent/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VISIBLE __attribute__((visibility("default")))
#define NEXT(name)                                      \
    ({                                                  \
        static __typeof__(name) *next_;                 \
        if (!next_)                                     \
            *(void **)&next_ = dlsym(RTLD_NEXT, #name); \
        next_;                                          \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *run_thread(void *context)
{
    struct start start = *(struct start *)context;
    free(context);
    agent_start_thread();
    return start.routine(start.argument);
}

VISIBLE int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*routine)(void *), void *argument)
{
    struct start *start = agent_is_active() ? malloc(sizeof *start) : NULL;
    if (!start)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    *start = (struct start){routine, argument};
    int result = NEXT(pthread_create)(thread, attributes, run_thread, start);
    if (result)
        free(start);
    return result;
}

int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

VISIBLE int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number == OVERFLOW_SIGNAL && agent_is_active())
        return agent_sigaction(action, old);
    return real_sigaction(number, action, old);
}

VISIBLE sighandler_t signal(int number, sighandler_t handler)
{
    struct sigaction old;
    if (number != OVERFLOW_SIGNAL || !agent_is_active())
        return NEXT(signal)(number, handler);
    agent_sigaction(&(struct sigaction){.sa_handler = handler}, &old);
    return old.sa_handler;
}

/* An event stays off from its overflow until the signal is handled, so that is never blocked. */
static const sigset_t *without_overflows(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || how == SIG_UNBLOCK || agent_in_papi() || sigismember(set, OVERFLOW_SIGNAL) != 1 ||
        !agent_is_active())
        return set;
    *copy = *set;
    sigdelset(copy, OVERFLOW_SIGNAL);
    return copy;
}

VISIBLE int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return NEXT(sigprocmask)(how, without_overflows(how, set, &copy), old);
}

VISIBLE int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return NEXT(pthread_sigmask)(how, without_overflows(how, set, &copy), old);
}

VISIBLE long syscall(long number, ...)
{
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    bool opens_event = number == SYS_perf_event_open && agent_in_papi();
    if (opens_event)
        agent_amend_event((struct perf_event_attr *)a[0]); /* NOLINT(performance-no-int-to-ptr) */
    long result = NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    return opens_event && result >= 0 ? agent_adopt_descriptor((int)result) : result;
}

static __typeof__(mmap) *next_mmap;

__attribute__((constructor)) static void find_mmap(void)
{
    next_mmap = NEXT(mmap);
}

/* Allocators call this while they start, when dlsym is not yet safe. Then libc's alias serves. */
VISIBLE void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    void *replacement = fd >= 0 && agent_in_papi() ? agent_replace_ring(fd, bytes) : NULL;
    if (replacement)
        return replacement;
    return next_mmap ? next_mmap(address, bytes, protection, flags, fd, offset)
                     : mmap64(address, bytes, protection, flags, fd, offset);
}

VISIBLE void _exit(int status)
{
    if (agent_is_active())
        agent_finish_process(false);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

#define EXEC(call)                        \
    ({                                    \
        bool active_ = agent_is_active(); \
        if (active_)                      \
            agent_finish_process(true);   \
        int result_ = (call);             \
        if (active_)                      \
            agent_resume();               \
        result_;                          \
    })

VISIBLE int execve(const char *path, char *const argv[], char *const environment[])
{
    return EXEC(NEXT(execve)(path, argv, environment));
}

VISIBLE int execvpe(const char *file, char *const argv[], char *const environment[])
{
    return EXEC(NEXT(execvpe)(file, argv, environment));
}

VISIBLE int fexecve(int fd, char *const argv[], char *const environment[])
{
    return EXEC(NEXT(fexecve)(fd, argv, environment));
}

VISIBLE int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

VISIBLE int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    va_list counting;
    size_t count = 1;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *argv[count];
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(path, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                     \
    VISIBLE int name(const char *path, const char *first, ...)            \
    {                                                                     \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        int result = exec_list(exec, path, first, rest, has_environment); \
        va_end(rest);                                                     \
        return result;                                                    \
    }
DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
