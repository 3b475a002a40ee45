#include "record/run/input.h"

#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define CHECK_MILLISECONDS 10

enum source { SOURCE_SHARED, SOURCE_FILE, SOURCE_PIPE, SOURCE_TERMINAL };

struct input {
    enum source source;
    int runs;
    off_t start, end;
    int record;       /* all that the first run was given */
    int record_cause; /* why it is incomplete, or 0 */
    int near, far;    /* our end, and the program's */
    int stop[2];
    pthread_t thread;
    bool relaying;
    struct termios original, applied;
};

static _Atomic int64_t relayed_bytes;

int64_t input_relayed_bytes(void)
{
    return relayed_bytes;
}

struct input *input_create(void)
{
    struct input *input = alloc_zeroed(1, sizeof *input);
    struct stat info;
    input->record = input->near = input->far = -1;
    if (fstat(STDIN_FILENO, &info))
        return input;
    if (!tcgetattr(STDIN_FILENO, &input->original))
        input->source = SOURCE_TERMINAL;
    else if (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))
        input->source = SOURCE_PIPE;
    else if (!S_ISCHR(info.st_mode) && (input->start = lseek(STDIN_FILENO, 0, SEEK_CUR)) >= 0)
        input->source = SOURCE_FILE;
    return input;
}

enum wait_result { WAIT_STOPPED, WAIT_READY, WAIT_TIMED_OUT };

static enum wait_result await(const struct input *input, int fd, short events, int milliseconds)
{
    struct pollfd fds[] = {{input->stop[0], POLLIN, 0}, {fd, events, 0}};
    poll(fds, COUNT_OF(fds), milliseconds);
    return fds[0].revents ? WAIT_STOPPED : fds[1].revents ? WAIT_READY : WAIT_TIMED_OUT;
}

static ssize_t take(struct input *input, char *chunk, size_t most)
{
    ssize_t got = read(STDIN_FILENO, chunk, most);
    if (got > 0 && !file_write_all(input->record, chunk, (size_t)got))
        input->record_cause = errno;
    relayed_bytes += MAX(got, 0);
    return got;
}

static bool give(const struct input *input, const char *bytes, size_t length)
{
    while (length) {
        ssize_t put = write(input->near, bytes, length);
        if (put < 0 && (errno != EAGAIN || await(input, input->near, POLLOUT, -1) == WAIT_STOPPED))
            return false;
        relayed_bytes += MAX(put, 0);
        bytes += MAX(put, 0);
        length -= (size_t)MAX(put, 0);
    }
    return true;
}

/*
 * Shows the program the start of a pipe without taking it out. A program that reads nothing thus
 * leaves it all to the next command, as in `while read name; do roofline profile ...; done`.
 */
static bool offer_first_chunk(struct input *input)
{
    char chunk[CHUNK_BYTES];
    if (await(input, STDIN_FILENO, POLLIN, -1) == WAIT_STOPPED)
        return false;
    ssize_t offered = tee(STDIN_FILENO, input->near, sizeof chunk, SPLICE_F_NONBLOCK);
    if (offered <= 0)
        return true;
    int unread = (int)offered;
    bool stopped = false;
    for (int pause = 1; unread && !stopped; pause = MIN(2 * pause, CHECK_MILLISECONDS)) {
        stopped = await(input, -1, 0, pause) == WAIT_STOPPED;
        ioctl(input->near, FIONREAD, &unread);
    }
    if (offered > unread)
        take(input, chunk, MIN((size_t)(offered - unread), sizeof chunk));
    return !stopped;
}

static void relay_pipe(struct input *input)
{
    char chunk[CHUNK_BYTES];
    bool open = offer_first_chunk(input);
    while (open && await(input, STDIN_FILENO, POLLIN, -1) != WAIT_STOPPED) {
        ssize_t got = take(input, chunk, sizeof chunk);
        open = got > 0 ? give(input, chunk, (size_t)got) : got < 0 && errno == EAGAIN;
    }
    close(input->near);
    input->near = -1;
}

/* The program reads a terminal of our making, and the real one follows the modes set on it. */
static void relay_terminal(struct input *input)
{
    char chunk[CHUNK_BYTES];
    for (enum wait_result result;
         (result = await(input, STDIN_FILENO, POLLIN, CHECK_MILLISECONDS)) != WAIT_STOPPED;) {
        struct termios wanted = input->applied;
        while (read(input->near, chunk, sizeof chunk) > 0)
            continue; /* its echo: the real terminal has shown that already */
        pid_t foreground = tcgetpgrp(STDIN_FILENO);
        if (foreground >= 0 && foreground != getpgrp()) {
            await(input, -1, 0, 10 * CHECK_MILLISECONDS);
            continue;
        }
        if (!tcgetattr(input->far, &wanted) && (wanted.c_lflag != input->applied.c_lflag ||
                                                wanted.c_iflag != input->applied.c_iflag)) {
            input->applied = wanted;
            tcsetattr(STDIN_FILENO, TCSANOW, &wanted);
        }
        ssize_t got = result == WAIT_READY ? take(input, chunk, sizeof chunk - 1) : -1;
        if (got < 0 && result == WAIT_READY && errno != EAGAIN)
            return;
        if (got >= 0 && wanted.c_lflag & ICANON && (!got || chunk[got - 1] != '\n'))
            chunk[got++] = (char)wanted.c_cc[VEOF];
        if (got > 0 && !give(input, chunk, (size_t)got))
            return;
    }
}

static void *relay(void *argument)
{
    struct input *input = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (input->source == SOURCE_TERMINAL)
        relay_terminal(input);
    else
        relay_pipe(input);
    return NULL;
}

static bool open_channel(struct input *input)
{
    if (input->source == SOURCE_PIPE) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC))
            return false;
        input->far = ends[0];
        input->near = ends[1];
        return !fcntl(input->near, F_SETFL, O_NONBLOCK);
    }
    struct winsize size;
    input->near = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    const char *name = input->near < 0 || unlockpt(input->near) ? NULL : ptsname(input->near);
    input->far = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    input->applied = input->original;
    if (input->far >= 0 && !ioctl(STDIN_FILENO, TIOCGWINSZ, &size))
        ioctl(input->far, TIOCSWINSZ, &size);
    return input->far >= 0 && !tcsetattr(input->far, TCSANOW, &input->original);
}

static bool start_relay(struct input *input)
{
    input->record = file_open_scratch();
    if (input->record < 0 || !open_channel(input) || pipe2(input->stop, O_CLOEXEC))
        return false;
    errno = pthread_create(&input->thread, NULL, relay, input);
    return input->relaying = !errno;
}

bool input_begin_run(struct input *input, int *fd, struct error *error)
{
    bool first = !input->runs++;
    *fd = -1;
    if (input->source == SOURCE_FILE)
        lseek(STDIN_FILENO, input->start, SEEK_SET);
    if (input->source < SOURCE_PIPE)
        return true;
    if (first && !start_relay(input))
        input->record_cause = errno;
    if (input->record_cause)
        return FAIL(error,
                    "cannot record standard input for the second run: %s. Redirect it from a file, "
                    "or set TMPDIR.",
                    strerror(input->record_cause));
    if (!first)
        lseek(input->record, 0, SEEK_SET);
    *fd = first ? input->far : input->record;
    return true;
}

void input_end_run(struct input *input)
{
    if (input->source == SOURCE_FILE && input->runs == 1)
        input->end = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (!input->relaying)
        return;
    file_write_all(input->stop[1], "", 1);
    pthread_join(input->thread, NULL);
    close(input->stop[0]);
    close(input->stop[1]);
    input->relaying = false;
    if (input->source == SOURCE_TERMINAL && (input->applied.c_lflag != input->original.c_lflag ||
                                             input->applied.c_iflag != input->original.c_iflag))
        tcsetattr(STDIN_FILENO, TCSANOW, &input->original);
}

void input_destroy(struct input *input)
{
    if (input->source == SOURCE_FILE && input->runs)
        lseek(STDIN_FILENO, input->end, SEEK_SET);
    const int fds[] = {input->record, input->near, input->far};
    ARRAY_EACH (fd, fds)
        if (*fd >= 0)
            close(*fd);
    free(input);
}
