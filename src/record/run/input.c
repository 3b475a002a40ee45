#include "record/run/input.h"

#include "record/run/inherited.h"
#include "record/run/relay.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum treatment {
    LEAVE,
    REWIND,
    REPLAY,
    DISCARD,
    PRIVATE_PIPE, /* the program has both ends, as of make's job server, and may share it */
};

struct descriptor {
    struct inherited is;
    enum treatment treatment;
    size_t first; /* the first descriptor of the same pipe, which holds what they share */
    struct relay *relay;
    int content; /* a pipe with what a private one held at the start, or -1 */
    int given;   /* to the run at hand */
    off_t end;
};

struct input {
    VEC(struct descriptor) descriptors;
    int runs;
};

static enum treatment treatment_of(const inherited_list *all, const struct inherited *own)
{
    mode_t mode = own->info.st_mode;
    bool reads = false, writes = false;
    if (own->fd == STDIN_FILENO && (isatty(own->fd) || S_ISSOCK(mode)))
        return REPLAY;
    if (!S_ISFIFO(mode))
        return own->offset < 0 ? LEAVE : (own->flags & O_ACCMODE) == O_WRONLY ? DISCARD : REWIND;
    VEC_EACH (other, *all) {
        reads |= same_node(&own->info, &other->info) && (other->flags & O_ACCMODE) != O_WRONLY;
        writes |= same_node(&own->info, &other->info) && (other->flags & O_ACCMODE) != O_RDONLY;
    }
    return !reads ? DISCARD : writes ? PRIVATE_PIPE : REPLAY;
}

/* A new pipe, open for both reading and writing, that holds what `from` does. */
static int copy_pipe(int from)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    int source = open(launch_path_to(from), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    tee(source, ends[1], (size_t)fcntl(ends[1], F_GETPIPE_SZ), SPLICE_F_NONBLOCK);
    int both = open(launch_path_to(ends[0]), O_RDWR | O_CLOEXEC);
    close(source);
    close(ends[0]);
    close(ends[1]);
    return both;
}

struct input *input_create(bool with_standard_input)
{
    struct input *input = alloc_zeroed(1, sizeof *input);
    inherited_list all = inherited_survey();
    VEC_EACH (own, all) {
        struct descriptor added = {
            *own, own->fd || with_standard_input ? treatment_of(&all, own) : LEAVE, .content = -1};
        while (added.first < input->descriptors.count &&
               (input->descriptors.items[added.first].treatment != added.treatment ||
                !same_node(&all.items[added.first].info, &own->info)))
            added.first++;
        if (added.treatment == PRIVATE_PIPE && added.first == input->descriptors.count)
            added.content = copy_pipe(own->fd);
        VEC_PUSH(input->descriptors, added);
    }
    VEC_FREE(all);
    return input;
}

static int open_replacement(struct input *input, struct descriptor *descriptor)
{
    const struct descriptor *first = &input->descriptors.items[descriptor->first];
    int fd = -1;
    if (descriptor->treatment == DISCARD)
        return open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (first != descriptor)
        return fcntl(first->given, F_DUPFD_CLOEXEC, 0);
    if (descriptor->treatment == PRIVATE_PIPE)
        return copy_pipe(descriptor->content);
    if (descriptor->relay)
        return relay_replay(descriptor->relay);
    descriptor->relay = relay_record(descriptor->is.fd, &fd);
    return fd;
}

bool input_begin_run(struct input *input, replacement_list *replacements, struct error *error)
{
    bool first = !input->runs++;
    VEC_EACH (descriptor, input->descriptors) {
        enum treatment treatment = descriptor->treatment;
        int fd = descriptor->is.fd;
        if (treatment == REWIND)
            lseek(fd, descriptor->is.offset, SEEK_SET);
        if (treatment == LEAVE || treatment == REWIND || (first && treatment != REPLAY))
            continue;
        if ((descriptor->given = open_replacement(input, descriptor)) < 0)
            return FAIL(error,
                        "cannot record %s for the second run: %s. Redirect it from a file, or set "
                        "TMPDIR.",
                        fd ? text_format("descriptor %d", fd) : "standard input", strerror(errno));
        VEC_PUSH(*replacements, (struct replacement){descriptor->given, fd});
    }
    return true;
}

void input_end_run(struct input *input)
{
    VEC_EACH (descriptor, input->descriptors) {
        if (descriptor->treatment == REWIND && input->runs == 1)
            descriptor->end = lseek(descriptor->is.fd, 0, SEEK_CUR);
        if (descriptor->relay)
            relay_stop(descriptor->relay);
    }
}

void input_destroy(struct input *input)
{
    VEC_EACH (descriptor, input->descriptors) {
        if (descriptor->treatment == REWIND && input->runs)
            lseek(descriptor->is.fd, descriptor->end, SEEK_SET);
        if (descriptor->content >= 0)
            close(descriptor->content);
        relay_destroy(descriptor->relay);
    }
    VEC_FREE(input->descriptors);
    free(input);
}
