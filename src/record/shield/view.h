/* Follows a path as the kernel would for a thread of the program, in the file system that it sees.
 */
#pragma once

#include "record/shield/call.h"
#include "record/shield/mirror.h"

/* All zeros is the real file system. */
struct view {
    struct mirror *mirror;
    const char *root; /* through which we reach another mount namespace */
    /* The process that a number under /proc stands for. May be NULL. */
    pid_t (*process)(const void *context, pid_t number);
    const void *context;
};

enum last_link {
    FOLLOW_LINK,
    KEEP_LINK,
    KEEP_NAME /* even before a slash, as mkdir and rename do */
};

struct location {
    char path[PATH_MAX]; /* in the view */
    struct mirror_node node;
    int failure;        /* an errno from the folders on the way, or 0 */
    const char *ending; /* "/" or "/." if it was given so, which some calls mind */
    /* As given it would lead elsewhere: by a process id that is an alias, or through another
     * process's mounts. */
    bool is_indirect;
    bool is_anonymous; /* a link under /proc to a pipe, a socket, or a file with no name */
};

/* `folder` is a descriptor of the thread's, or AT_FDCWD. An empty path names that itself. */
void view_locate(const struct view *view, pid_t pid, pid_t tid, int folder, const char *given,
                 enum last_link last, struct location *location);
/* The first or second file that a call names. */
void view_locate_call(const struct view *view, const struct call *call, bool second,
                      struct location *location);
/* The file of a Unix socket's address. Any other address fails with EAFNOSUPPORT. */
void view_locate_socket(const struct view *view, const struct call *call, uint64_t address,
                        uint64_t length, enum last_link last, struct location *location);
/* Whether it lies under /proc or /sys, where files are the kernel's settings. */
bool location_is_the_kernels(const struct location *location);
