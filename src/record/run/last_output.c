#include "record/run/last_output.h"

#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define KEPT_BYTES 2000
#define KEPT_LINES 12
#define CHUNK_BYTES 65536

struct last_output {
    int ends[2], stop;
    pthread_t thread;
    size_t length;
    char text[KEPT_BYTES + CHUNK_BYTES];
};

/* Something that the program left running may hold the pipe open, so its end is not waited for. */
static void *drain(void *argument)
{
    struct last_output *output = argument;
    struct pollfd fds[] = {{output->ends[0], POLLIN, 0}, {output->stop, POLLIN, 0}};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (!fds[1].revents && poll(fds, COUNT_OF(fds), -1) >= 0) {
        ssize_t got = read(output->ends[0], output->text + output->length, CHUNK_BYTES);
        size_t length = output->length + (size_t)MAX(got, 0);
        output->length = MIN(length, KEPT_BYTES);
        memmove(output->text, output->text + length - output->length, output->length);
    }
    return NULL;
}

struct last_output *last_output_open(int *fd)
{
    struct last_output *output = alloc_zeroed(1, sizeof *output);
    if (pipe2(output->ends, O_CLOEXEC) || fcntl(output->ends[0], F_SETFL, O_NONBLOCK) ||
        (output->stop = eventfd(0, EFD_CLOEXEC)) < 0 ||
        (errno = pthread_create(&output->thread, NULL, drain, output))) {
        free(output);
        return NULL;
    }
    *fd = output->ends[1];
    return output;
}

const char *last_output_close(struct last_output *output)
{
    eventfd_write(output->stop, 1);
    pthread_join(output->thread, NULL);
    size_t start = output->length;
    for (int lines = 0; start > 0 && (output->text[start - 1] != '\n' || lines++ < KEPT_LINES);)
        start--;
    const char *text = text_slice(output->text + start, output->length - start);
    close(output->ends[0]);
    close(output->ends[1]);
    close(output->stop);
    free(output);
    return text;
}
