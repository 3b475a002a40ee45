#include "record/run/relay.h"

#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define CHECK_MILLISECONDS 10

struct relay {
    int source, copy;
    int failure;  /* why the copy is incomplete, or 0 */
    int sink;     /* our end of what the program reads */
    int terminal; /* the program's end, if that is a terminal; else -1 */
    int stop;     /* an eventfd */
    bool running, replays;
    pthread_t thread;
    struct termios original, applied;
};

enum wait_result { WAIT_STOPPED, WAIT_READY, WAIT_TIMED_OUT };

/* poll reports an error on the writing end of a pipe whose readers have all gone. */
static enum wait_result await(const struct relay *relay, int fd, short events, int milliseconds)
{
    struct pollfd fds[] = {{relay->stop, POLLIN, 0}, {relay->sink, 0, 0}, {fd, events, 0}};
    poll(fds, COUNT_OF(fds), milliseconds);
    return fds[0].revents || fds[1].revents ? WAIT_STOPPED
           : fds[2].revents                 ? WAIT_READY
                                            : WAIT_TIMED_OUT;
}

static ssize_t take(struct relay *relay, char *chunk, size_t most)
{
    ssize_t got = read(relay->source, chunk, most);
    if (got > 0 && !file_write_all(relay->copy, chunk, (size_t)got))
        relay->failure = errno;
    return got;
}

static bool give(const struct relay *relay, const char *bytes, size_t length)
{
    while (length) {
        ssize_t put = write(relay->sink, bytes, length);
        if (put < 0 && (errno != EAGAIN || await(relay, relay->sink, POLLOUT, -1) == WAIT_STOPPED))
            return false;
        bytes += MAX(put, 0);
        length -= (size_t)MAX(put, 0);
    }
    return true;
}

/* Copies the head of the source to the program's empty pipe, and leaves it in the source too. */
static ssize_t offer(const struct relay *relay, char *chunk)
{
    ssize_t length = recv(relay->source, chunk, CHUNK_BYTES, MSG_PEEK | MSG_DONTWAIT);
    if (length < 0 && errno == ENOTSOCK)
        return tee(relay->source, relay->sink, CHUNK_BYTES, SPLICE_F_NONBLOCK);
    return length > 0 ? write(relay->sink, chunk, (size_t)length) : length;
}

/* poll wakes a pipe's writer only if the pipe was full, but O_ASYNC sends SIGIO after any read. */
static int watch_reads(const struct relay *relay)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    fcntl(relay->sink, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, (pid_t)syscall(SYS_gettid)});
    fcntl(relay->sink, F_SETFL, O_NONBLOCK | O_ASYNC);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/*
 * Only what the program has read is taken out of the source. The rest stays for the next command,
 * as in `while read name; do roofline profile ...; done`.
 */
static void record_pipe(struct relay *relay)
{
    char chunk[CHUNK_BYTES];
    int reads = watch_reads(relay);
    bool stopped = false;
    while (!stopped && await(relay, relay->source, POLLIN, -1) != WAIT_STOPPED) {
        ssize_t offered = offer(relay, chunk);
        stopped = !offered || (offered < 0 && errno != EAGAIN);
        for (int unread = 0; offered > 0 && !stopped; offered = unread) {
            struct signalfd_siginfo signal;
            stopped = await(relay, reads, POLLIN, CHECK_MILLISECONDS) == WAIT_STOPPED;
            while (read(reads, &signal, sizeof signal) > 0)
                continue;
            ioctl(relay->sink, FIONREAD, &unread);
            /* Another reader of the source may have been quicker, and then a read would block. */
            if (offered > unread && poll(&(struct pollfd){relay->source, POLLIN, 0}, 1, 0) > 0)
                take(relay, chunk, (size_t)(offered - unread));
        }
    }
    close(reads);
}

/* The program reads a terminal of our making, and the real one follows the modes set on it. */
static void record_terminal(struct relay *relay)
{
    char chunk[CHUNK_BYTES];
    for (enum wait_result result;
         (result = await(relay, relay->source, POLLIN, CHECK_MILLISECONDS)) != WAIT_STOPPED;) {
        struct termios wanted = relay->applied;
        while (read(relay->sink, chunk, sizeof chunk) > 0)
            continue; /* its echo: the real terminal has shown that already */
        pid_t foreground = tcgetpgrp(relay->source);
        if (foreground >= 0 && foreground != getpgrp()) {
            await(relay, -1, 0, 10 * CHECK_MILLISECONDS);
            continue;
        }
        if (!tcgetattr(relay->terminal, &wanted) && (wanted.c_lflag != relay->applied.c_lflag ||
                                                     wanted.c_iflag != relay->applied.c_iflag)) {
            relay->applied = wanted;
            tcsetattr(relay->source, TCSANOW, &wanted);
        }
        ssize_t got = result == WAIT_READY ? take(relay, chunk, sizeof chunk - 1) : -1;
        if (got < 0 && result == WAIT_READY && errno != EAGAIN)
            return;
        if (got >= 0 && wanted.c_lflag & ICANON && (!got || chunk[got - 1] != '\n'))
            chunk[got++] = (char)wanted.c_cc[VEOF];
        if (got > 0 && !give(relay, chunk, (size_t)got))
            return;
    }
}

static void replay(const struct relay *relay)
{
    char chunk[CHUNK_BYTES];
    ssize_t got;
    for (off_t at = 0; (got = pread(relay->copy, chunk, sizeof chunk, at)) > 0; at += got)
        if (!give(relay, chunk, (size_t)got))
            return;
}

static void *run(void *argument)
{
    struct relay *relay = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (relay->replays) {
        replay(relay);
    } else if (relay->terminal < 0) {
        record_pipe(relay);
    } else {
        record_terminal(relay);
        return NULL; /* to close it would hang the terminal up */
    }
    /* In this order, or a program that opens a named pipe again could find us still there. */
    file_close(&relay->source);
    file_close(&relay->sink);
    return NULL;
}

static int open_pipe(struct relay *relay)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    relay->sink = ends[1];
    fcntl(relay->sink, F_SETFL, O_NONBLOCK);
    return ends[0];
}

static int open_terminal(struct relay *relay)
{
    struct winsize size;
    relay->applied = relay->original;
    relay->sink = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    const char *name = relay->sink < 0 || unlockpt(relay->sink) ? NULL : ptsname(relay->sink);
    relay->terminal = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (relay->terminal < 0 || tcsetattr(relay->terminal, TCSANOW, &relay->original))
        return -1;
    if (!ioctl(relay->source, TIOCGWINSZ, &size))
        ioctl(relay->terminal, TIOCSWINSZ, &size);
    return fcntl(relay->terminal, F_DUPFD_CLOEXEC, 0);
}

static bool start(struct relay *relay)
{
    relay->stop = eventfd(0, EFD_CLOEXEC);
    relay->running =
        relay->stop >= 0 && !(errno = pthread_create(&relay->thread, NULL, run, relay));
    return relay->running;
}

struct relay *relay_record(int source, int *fd)
{
    struct relay *relay = alloc_zeroed(1, sizeof *relay);
    *relay = (struct relay){fcntl(source, F_DUPFD_CLOEXEC, 0), file_open_scratch(), .sink = -1,
                            .terminal = -1, .stop = -1};
    *fd = tcgetattr(source, &relay->original) ? open_pipe(relay) : open_terminal(relay);
    if (*fd >= 0 && relay->copy >= 0 && start(relay))
        return relay;
    int cause = errno;
    file_close(fd);
    relay_destroy(relay);
    errno = cause;
    return NULL;
}

bool relay_replay_to(struct relay *relay, int sink)
{
    relay_stop(relay);
    relay->sink = sink;
    relay->replays = true;
    errno = relay->failure;
    return !relay->failure && !fcntl(sink, F_SETFL, O_NONBLOCK) && start(relay);
}

int relay_replay(struct relay *relay)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    if (!relay_replay_to(relay, ends[1]))
        file_close(&ends[0]);
    return ends[0];
}

void relay_stop(struct relay *relay)
{
    if (relay->running) {
        eventfd_write(relay->stop, 1);
        pthread_join(relay->thread, NULL);
    }
    if (relay->terminal >= 0 && (relay->applied.c_lflag != relay->original.c_lflag ||
                                 relay->applied.c_iflag != relay->original.c_iflag))
        tcsetattr(relay->source, TCSANOW, &relay->original);
    file_close(&relay->sink);
    file_close(&relay->source);
    file_close(&relay->terminal);
    file_close(&relay->stop);
    relay->running = false;
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    relay_stop(relay);
    file_close(&relay->copy);
    free(relay);
}
