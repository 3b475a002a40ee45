#include "record/shield/view.h"

#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MAX_LINKS 40 /* as in Linux */

struct walk {
    const struct view *view;
    pid_t pid, tid;
    struct location *at;
    char rest[PATH_MAX];
};

static void look_up(const struct walk *walk, const char *name)
{
    struct mirror_node *node = &walk->at->node;
    if (walk->view->mirror) {
        mirror_step(walk->view->mirror, node, name);
        return;
    }
    node->exists =
        !lstat(path_print(node->host, "%s/%s", text_equal(node->host, "/") ? "" : node->host, name),
               &node->info);
}

static void restart(const struct walk *walk)
{
    struct mirror_node *node = &walk->at->node;
    path_print(walk->at->path, "/");
    if (walk->view->mirror)
        mirror_start(walk->view->mirror, node);
    else
        node->exists = !stat(
            path_print(node->host, "%s", walk->view->root ? walk->view->root : "/"), &node->info);
}

/* Puts `start` in front of what is left, and goes back to the root if it is absolute. */
static bool go_on_from(struct walk *walk, const char *start, const char *left)
{
    char parent[PATH_MAX];
    path_to_parent(path_print(parent, "%s", walk->at->path));
    path_print(walk->rest, "%s%s%s%s%s", *start == '/' ? "" : parent, *start == '/' ? "" : "/",
               start, left ? "/" : "", left ? left : "");
    restart(walk);
    walk->at->failure = *walk->rest ? 0 : ENAMETOOLONG;
    return *walk->rest;
}

static bool names(const char *path, const struct stat *node)
{
    struct stat found;
    return !lstat(path, &found) && found.st_dev == node->st_dev && found.st_ino == node->st_ino;
}

/* Most links under /proc/PID lead to an open file whatever their text says. */
static bool read_link(const struct walk *walk, char target[PATH_MAX])
{
    const struct view *view = walk->view;
    struct location *at = walk->at;
    char named[PATH_MAX];
    struct stat opened;
    if (text_equal(at->path, "/proc/self"))
        return path_print(target, "%d", walk->pid);
    if (text_equal(at->path, "/proc/thread-self"))
        return path_print(target, "%d/task/%d", walk->pid, walk->tid);
    if (!node_read_link(at->node.host, target)) {
        at->failure = errno;
        return false;
    }
    if (fnmatch("/proc/[0-9]*/*", at->path, 0) || stat(at->node.host, &opened))
        return true;
    pid_t owner = (pid_t)strtol(at->path + strlen("/proc/"), NULL, 10);
    at->is_indirect |= owner != walk->pid && owner != walk->tid;
    path_print(named, "%s%s", view->root ? view->root : "", target);
    at->is_anonymous = *target != '/' || !(names(named, &opened) || names(target, &opened));
    at->node.info = opened;
    if (view->mirror)
        mirror_to_view(view->mirror, target);
    return !at->is_anonymous;
}

static const char *renumber(const struct walk *walk, const char *name, char number[PATH_MAX])
{
    const struct view *view = walk->view;
    const char *path = walk->at->path;
    if (!view->process || !isdigit((unsigned char)*name) ||
        (!text_equal(path, "/proc") && fnmatch("/proc/*/task", path, FNM_PATHNAME)))
        return name;
    path_print(number, "%d", view->process(view->context, (pid_t)strtol(name, NULL, 10)));
    walk->at->is_indirect |= !text_equal(name, number);
    return number;
}

/* Walks `rest`. Returns whether that has been replaced, and must be walked anew. */
static bool walk_rest(struct walk *walk, enum last_link last)
{
    struct location *at = walk->at;
    char other[PATH_MAX], *left = walk->rest;
    for (const char *name; (name = strsep(&left, "/"));) {
        if (!*name)
            continue;
        bool is_last = !left || !left[strspn(left, "/")];
        if (!at->node.exists || !S_ISDIR(at->node.info.st_mode)) {
            at->failure = at->node.exists ? ENOTDIR : ENOENT;
            return false;
        }
        bool dots = text_equal(name, ".") || text_equal(name, "..");
        if (dots && access(at->node.host, X_OK)) {
            at->failure = errno;
            return false;
        }
        at->ending = !is_last ? "" : dots ? "/." : left ? "/" : "";
        if (text_equal(name, ".."))
            return go_on_from(walk, ".", left);
        if (dots)
            continue;
        name = renumber(walk, name, other);
        path_print(at->path, "%s/%s", at->path[1] ? at->path : "", name);
        look_up(walk, name);
        if (!*at->path || (!at->node.exists && errno != ENOENT)) {
            at->failure = *at->path ? errno : ENAMETOOLONG;
            return false;
        }
        if (!at->node.exists || !S_ISLNK(at->node.info.st_mode) ||
            (is_last && (last == KEEP_NAME || (last == KEEP_LINK && !left))))
            continue;
        if (read_link(walk, other))
            return go_on_from(walk, other, left);
        if (!is_last && !at->failure)
            at->failure = S_ISDIR(at->node.info.st_mode) ? ENOENT : ENOTDIR;
        return false;
    }
    return false;
}

void view_locate(const struct view *view, pid_t pid, pid_t tid, int folder, const char *given,
                 enum last_link last, struct location *location)
{
    struct walk walk = {view, pid, tid, location};
    const char *inside = view->mirror ? path_below(given, view->mirror->root) : NULL,
               *slash = *given ? "/" : "";
    *location = (struct location){.ending = ""};
    if (*given == '/')
        path_print(walk.rest, "/%s", inside ? inside : given);
    else if (folder == AT_FDCWD)
        path_print(walk.rest, "/proc/%d/cwd%s%s", tid, slash, given);
    else
        path_print(walk.rest, "/proc/%d/fd/%d%s%s", tid, folder, slash, given);
    location->failure = *walk.rest ? 0 : ENAMETOOLONG;
    restart(&walk);
    /* ".." starts the walk again too, but only ever shortens what is left. */
    for (int restarts = 0; !location->failure && walk_rest(&walk, *given ? last : FOLLOW_LINK);
         restarts++)
        location->failure = restarts < 4 * MAX_LINKS ? 0 : ELOOP;
    location->node.exists &= !location->failure;
}

static enum last_link last_link_of(const struct call *call, bool second)
{
    uint64_t flags = call->argument[call->is->flags];
    switch (call->is->kind) {
    case CALL_OPEN:
    case CALL_OPEN_HOW:
        flags = (uint64_t)call_open_flags(call);
        return flags & O_NOFOLLOW || (flags & O_CREAT && flags & O_EXCL) ? KEEP_LINK : FOLLOW_LINK;
    case CALL_CREATE:
    case CALL_REMOVE:
    case CALL_RENAME:
        return KEEP_NAME;
    case CALL_LINK:
        return second ? KEEP_NAME : flags & AT_SYMLINK_FOLLOW ? FOLLOW_LINK : KEEP_LINK;
    default:
        return call->is->no_follow || flags & AT_SYMLINK_NOFOLLOW ? KEEP_LINK : FOLLOW_LINK;
    }
}

void view_locate_call(const struct view *view, const struct call *call, bool second,
                      struct location *location)
{
    const struct system_call *is = call->is;
    int folder = second ? is->second_folder : is->folder,
        path = second ? is->second_path : is->path;
    char given[PATH_MAX] = "";
    /* utimensat takes a null path for the descriptor itself; the others need a flag and an empty
     * one. */
    bool by_descriptor = !path || (is->kind == CALL_CHANGE && folder && !call->argument[path]);
    int failure = by_descriptor ? 0 : call_read_path(call, path, given);
    bool may_be_empty = !second && is->kind != CALL_OPEN && is->kind != CALL_OPEN_HOW &&
                        call->argument[is->flags] & AT_EMPTY_PATH;
    if (!failure && !by_descriptor && !*given && !may_be_empty)
        failure = ENOENT;
    if (failure)
        *location = (struct location){.failure = failure};
    else
        view_locate(view, call->pid, call->tid, folder ? (int)call->argument[folder] : AT_FDCWD,
                    given, last_link_of(call, second), location);
}

void view_locate_socket(const struct view *view, const struct call *call, uint64_t address,
                        uint64_t length, enum last_link last, struct location *location)
{
    struct {
        struct sockaddr_un address;
        char terminator; /* the path itself need not have one */
    } given = {0};
    *location = (struct location){.failure = EAFNOSUPPORT};
    if (call_read(call, address, &given, MIN((uint32_t)length, sizeof given.address)) &&
        given.address.sun_family == AF_UNIX && *given.address.sun_path)
        view_locate(view, call->pid, call->tid, AT_FDCWD,
                    (const char *)&given + offsetof(struct sockaddr_un, sun_path), last, location);
}

bool location_is_the_kernels(const struct location *location)
{
    return path_below(location->path, "/proc") || path_below(location->path, "/sys");
}
