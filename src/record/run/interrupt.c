#include "record/run/interrupt.h"

#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_SECONDS 5

static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGCHLD, SIGPIPE};
static struct sigaction inherited[COUNT_OF(handled)];
static sigset_t inherited_mask;
static struct rlimit inherited_files;
static bool installed;
static volatile sig_atomic_t received, program;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGCHLD || number == SIGPIPE)
        return;
    int saved = errno;
    if (program && number == SIGALRM)
        kill(program, SIGKILL);
    else if (program && info->si_code != SI_KERNEL) /* a terminal signals the program itself */
        kill(program, number);
    if (!received) {
        received = number;
        alarm(GRACE_SECONDS);
    }
    errno = saved;
}

void interrupt_install(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaction(handled[i], NULL, &inherited[i]);
        bool ignored = inherited[i].sa_handler == SIG_IGN; /* as under nohup */
        if (!ignored || handled[i] == SIGCHLD || handled[i] == SIGALRM)
            sigaction(handled[i], &action, NULL);
    }
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, &inherited_mask);
    /* Orphans come to us, where they can be found. Each CPU and each process costs descriptors. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    getrlimit(RLIMIT_NOFILE, &inherited_files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited_files.rlim_max, inherited_files.rlim_max});
    installed = true;
}

void interrupt_reset_in_child(void)
{
    if (!installed)
        return;
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaction(handled[i], &inherited[i], NULL);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    setrlimit(RLIMIT_NOFILE, &inherited_files);
}

void interrupt_forward_to(pid_t pid)
{
    program = pid;
    if (pid && received)
        kill(pid, SIGKILL);
}

void interrupt_end_program(void)
{
    if (program)
        kill(program, SIGTERM);
    alarm(GRACE_SECONDS);
}

void interrupt_cancel_grace(void)
{
    alarm(0);
}

int interrupt_signal(void)
{
    return received;
}

void interrupt_wait(struct pollfd *fds, size_t count, double seconds)
{
    sigset_t none;
    sigemptyset(&none);
    seconds = fmax(seconds, 0);
    struct timespec timeout = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    ppoll(fds, count, &timeout, &none);
}

static bool is_our_child(const char *pid)
{
    const char *line = file_first_line(text_format("/proc/%s/stat", pid));
    const char *after_name = line ? strrchr(line, ')') : NULL; /* pid (name) state parent */
    return after_name && strlen(after_name) > 4 && strtol(after_name + 4, NULL, 10) == getpid();
}

void interrupt_kill_descendants(void)
{
    /* Each one that dies hands its own children to us. */
    for (bool found = true; found;) {
        DIR *processes = opendir("/proc");
        if (!processes)
            return;
        found = false;
        for (struct dirent *entry; (entry = readdir(processes));) {
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            if (pid > 0 && is_our_child(entry->d_name) && !kill(pid, SIGKILL))
                found |= TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL)) == pid;
        }
        closedir(processes);
    }
}
