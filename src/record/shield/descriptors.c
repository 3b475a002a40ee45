#include "record/shield/descriptors.h"

#include "record/shield/guard_parts.h"
#include "util/file.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The descriptor may be open for writing only, and its position must not move. */
static int copy_of(int fd)
{
    struct stat info;
    int source = open(launch_path_to(fd), O_RDONLY | O_CLOEXEC), copy = file_open_scratch();
    if (fstat(source, &info) || !node_copy_content(source, copy, info.st_size))
        file_close(&copy);
    file_close(&source);
    return copy;
}

descriptor_list descriptors_survey(struct journal *journal)
{
    descriptor_list list = {0};
    inherited_list all = inherited_survey();
    VEC_EACH (own, all) {
        struct location at;
        view_locate(&(struct view){0}, getpid(), getpid(), own->fd, "", FOLLOW_LINK, &at);
        bool named = at.node.exists && !at.is_anonymous, regular = S_ISREG(own->info.st_mode);
        VEC_PUSH(list, (struct descriptor){*own, named ? text_intern(at.path) : NULL,
                                           regular && !named ? copy_of(own->fd) : -1});
        if (named && regular && open_flags_write(own->flags) && !location_is_the_kernels(&at))
            journal_keep(journal, at.path);
    }
    VEC_FREE(all);
    return list;
}

static int reopen(const struct descriptor *descriptor, const struct guard *guard)
{
    static const char *const sources[] = {"/dev/zero", "/dev/random", "/dev/urandom", NULL};
    char host[PATH_MAX];
    struct location at;
    mode_t mode = descriptor->is.info.st_mode;
    int flags = descriptor->is.flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_PATH);
    if (descriptor->copy >= 0) {
        int copy = copy_of(descriptor->copy);
        fcntl(copy, F_SETFL, flags);
        return copy;
    }
    if (!descriptor->path ||
        !(S_ISREG(mode) || S_ISDIR(mode) || text_matches_any(descriptor->path, sources)))
        return open("/dev/null", O_RDWR | O_CLOEXEC);
    view_locate(&guard->view, getpid(), getpid(), AT_FDCWD, descriptor->path, FOLLOW_LINK, &at);
    if (location_is_the_kernels(&at) && open_flags_write(flags))
        return open("/dev/null", O_RDWR | O_CLOEXEC);
    errno = ENOENT;
    return at.node.exists && files_prepare_open(guard, &at, flags, host)
               ? open(host, flags | O_CLOEXEC)
               : -1;
}

static const struct replacement *replacement_of(const struct launch *launch, int fd)
{
    for (size_t i = launch->replacements.count; i-- > 0;)
        if (launch->replacements.items[i].theirs == fd)
            return &launch->replacements.items[i];
    return NULL;
}

/* After 4>&3 the two share one position. */
static const struct replacement *twin_of(const descriptor_list *descriptors,
                                         const struct descriptor *own, const struct launch *launch)
{
    for (const struct descriptor *other = descriptors->items; other < own; other++)
        if (same_node(&other->is.info, &own->is.info) && other->is.flags == own->is.flags &&
            other->is.offset == own->is.offset && open_flags_write(own->is.flags))
            return replacement_of(launch, other->is.fd);
    return NULL;
}

bool descriptors_replace(const descriptor_list *descriptors, const struct guard *guard,
                         struct launch *launch, struct error *error)
{
    VEC_EACH (descriptor, *descriptors) {
        const struct inherited *is = &descriptor->is;
        /* A rank's pipes and sockets are those that its launcher has made for this run. */
        bool is_stream = !S_ISREG(is->info.st_mode) && !S_ISDIR(is->info.st_mode);
        if (is_stream && (replacement_of(launch, is->fd) || guard->is_rank))
            continue;
        const struct replacement *twin =
            is_stream ? NULL : twin_of(descriptors, descriptor, launch);
        int fd = twin ? fcntl(twin->ours, F_DUPFD_CLOEXEC, 0) : reopen(descriptor, guard);
        if (fd < 0)
            return FAIL(error, "cannot give it its own copy of descriptor %d: %s.", is->fd,
                        strerror(errno));
        if (S_ISREG(is->info.st_mode))
            lseek(fd, is->offset, SEEK_SET);
        VEC_PUSH(launch->replacements, (struct replacement){fd, is->fd});
    }
    return true;
}

void descriptors_free(descriptor_list *descriptors)
{
    VEC_EACH (descriptor, *descriptors)
        file_close(&descriptor->copy);
    VEC_FREE(*descriptors);
}
