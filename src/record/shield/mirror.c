#include "record/shield/mirror.h"

#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/*
 * Beside the tree, by the inode of one of its folders, which a rename does not change:
 *   origins/INODE     a link to its origin, until all its entries are pinned
 *   pins/INODE/NAME   the pinned names. A folder without pins/INODE is as yet just its origin.
 */

/* No program gives a file this mode. */
#define PLACEHOLDER_MODE (S_IFREG | S_ISUID | S_ISVTX | S_IRUSR)
#define BLOCK_BYTES 512

struct moved_folder {
    char *origin;
    int fd; /* of its node in our tree, wherever that is now */
};

static char *side_path(const struct mirror *mirror, const char *table, const struct stat *folder,
                       const char *name, char path[PATH_MAX])
{
    return path_print(path, "%s/%s/%llu%s%s", mirror->base, table,
                      (unsigned long long)folder->st_ino, *name ? "/" : "", name);
}

static bool origin_of(const struct mirror *mirror, const struct stat *folder, char origin[PATH_MAX])
{
    char path[PATH_MAX];
    return node_read_link(side_path(mirror, "origins", folder, "", path), origin);
}

/* With no name: whether the folder has any life of its own. */
static bool is_pinned(const struct mirror *mirror, const struct stat *folder, const char *name)
{
    char path[PATH_MAX];
    return !access(side_path(mirror, "pins", folder, name, path), F_OK);
}

static bool read_placeholder(const char *path, const struct stat *info, char real[PATH_MAX])
{
    return info->st_mode == PLACEHOLDER_MODE && file_read_start(path, real, PATH_MAX);
}

char *mirror_alias_path(const struct mirror *mirror, const struct stat *real, char path[PATH_MAX])
{
    return path_print(path, "%s/aliases/%llu-%llu", mirror->base, (unsigned long long)real->st_dev,
                      (unsigned long long)real->st_ino);
}

/* A launcher talks to its ranks through files and sockets that it has just made. */
static bool is_the_launchers(const struct mirror *mirror, const struct mirror_node *node)
{
    static const char *const places[] = {"/dev/shm/*", "/run/*", "/var/spool/*", "/tmp/*", "*ompi*",
                                         "*pmix*",     NULL};
    struct statx more;
    if (!mirror->launched.tv_sec || !text_matches_any(node->host, places) ||
        path_below(node->host, mirror->scratch->path) ||
        statx(AT_FDCWD, node->host, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &more))
        return false;
    /* A folder's ctime changes with its entries, so it cannot stand for its birth. */
    struct statx_timestamp born = more.stx_mask & STATX_BTIME   ? more.stx_btime
                                  : S_ISDIR(node->info.st_mode) ? (struct statx_timestamp){0}
                                                                : more.stx_ctime;
    return born.tv_sec != mirror->launched.tv_sec ? born.tv_sec > mirror->launched.tv_sec
                                                  : born.tv_nsec > mirror->launched.tv_nsec;
}

static void arrive_at_real(const struct mirror *mirror, struct mirror_node *node,
                           const char *folder, const char *name)
{
    char alias[PATH_MAX];
    struct stat info;
    path_print(node->host, "%s%s%s", folder, *name && !text_equal(folder, "/") ? "/" : "", name);
    node->is_private = false;
    node->exists = !lstat(node->host, &node->info);
    if (!node->exists || node->is_exempt)
        return;
    node->is_exempt = is_the_launchers(mirror, node);
    if (S_ISREG(node->info.st_mode) &&
        !lstat(mirror_alias_path(mirror, &node->info, alias), &info)) {
        path_print(node->host, "%s", alias);
        node->info = info;
    }
}

/* `node->host` is in our tree. */
static void arrive(const struct mirror *mirror, struct mirror_node *node)
{
    char real[PATH_MAX];
    node->is_private = true;
    node->exists = !lstat(node->host, &node->info);
    if (node->exists &&
        (S_ISDIR(node->info.st_mode)
             ? origin_of(mirror, &node->info, real) && !is_pinned(mirror, &node->info, "")
             : read_placeholder(node->host, &node->info, real)))
        arrive_at_real(mirror, node, real, "");
}

void mirror_start(const struct mirror *mirror, struct mirror_node *node)
{
    node->is_exempt = false;
    path_print(node->host, "%s", mirror->root);
    arrive(mirror, node);
}

void mirror_step(const struct mirror *mirror, struct mirror_node *node, const char *name)
{
    char origin[PATH_MAX];
    if (!node->is_private) {
        arrive_at_real(mirror, node, node->host, name);
    } else if (origin_of(mirror, &node->info, origin) && !is_pinned(mirror, &node->info, name)) {
        arrive_at_real(mirror, node, origin, name);
    } else {
        path_print(node->host, "%s/%s", node->host, name);
        arrive(mirror, node);
    }
}

void mirror_to_view(const struct mirror *mirror, char path[PATH_MAX])
{
    char link[PATH_MAX], now[PATH_MAX];
    const struct moved_folder *nearest = NULL;
    VEC_EACH (moved, mirror->moved)
        if (path_below(path, moved->origin) &&
            (!nearest || strlen(moved->origin) > strlen(nearest->origin)))
            nearest = moved;
    if (nearest && !path_below(path, mirror->base) &&
        node_read_link(path_print(link, "/proc/self/fd/%d", nearest->fd), now))
        path_print(path, "%s%s", now, path_below(path, nearest->origin));
    const char *rest = path_below(path, mirror->root);
    if (rest)
        path_print(path, "%s", *rest ? rest : "/");
}

static bool make_placeholder(const struct mirror *mirror, const char *real, const char *host)
{
    char origin[PATH_MAX];
    struct stat info, made;
    if (lstat(real, &info))
        return true;
    info = node_as_copy(real, info);
    if (S_ISLNK(info.st_mode))
        return node_copy(real, &info, host, true) && node_set_attributes(host, &info);
    if (S_ISDIR(info.st_mode))
        return node_copy(real, &info, host, true) && !lstat(host, &made) &&
               !symlink(real, side_path(mirror, "origins", &made, "", origin)) &&
               node_set_attributes(host, &info);
    int fd = open(host, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && file_write_all(fd, real, strlen(real)) &&
              !fchmod(fd, PLACEHOLDER_MODE & ALLPERMS);
    file_close(&fd);
    return ok;
}

/* Our own work in a folder must not depend on its mode, or show in its times. */
static bool unlock_folder(const char *folder, struct stat *info)
{
    return !lstat(folder, info) && S_ISDIR(info->st_mode) &&
           ((info->st_mode & S_IRWXU) == S_IRWXU ||
            !chmod(folder, (info->st_mode & ALLPERMS) | S_IRWXU));
}

static bool relock_folder(const char *folder, const struct stat *info, bool ok)
{
    int cause = errno;
    node_set_attributes(folder, info);
    errno = cause;
    return ok;
}

static void give_life(const struct mirror *mirror, const struct stat *folder)
{
    char path[PATH_MAX];
    mkdir(side_path(mirror, "pins", folder, "", path), 0700);
}

static void drop_origin(const struct mirror *mirror, const struct stat *folder)
{
    char path[PATH_MAX];
    unlink(side_path(mirror, "origins", folder, "", path));
    node_remove_all(side_path(mirror, "pins", folder, "", path));
}

static bool pin_entry(const struct mirror *mirror, const char *folder, const char *name)
{
    char origin[PATH_MAX], real[PATH_MAX], host[PATH_MAX];
    struct stat info;
    if (lstat(folder, &info) || !origin_of(mirror, &info, origin) || is_pinned(mirror, &info, name))
        return true;
    give_life(mirror, &info);
    path_print(real, "%s/%s", origin[1] ? origin : "", name);
    return unlock_folder(folder, &info) &&
           relock_folder(
               folder, &info,
               make_placeholder(mirror, real, path_print(host, "%s/%s", folder, name)) &&
                   !mknod(side_path(mirror, "pins", &info, name, host), S_IFREG | 0600, 0));
}

bool mirror_pin(const struct mirror *mirror, const char *path, char host[PATH_MAX])
{
    char names[PATH_MAX], *rest = path_print(names, "%s", path);
    struct stat info;
    path_print(host, "%s", mirror->root);
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        /* A link here would lead out of our tree. */
        errno = ENOTDIR;
        if (lstat(host, &info) || !S_ISDIR(info.st_mode) || !pin_entry(mirror, host, name))
            return false;
        path_print(host, "%s/%s", host, name);
    }
    errno = ENAMETOOLONG;
    return *host;
}

static bool copy_real(const struct mirror *mirror, const char *real, bool content,
                      const char *draft)
{
    char alias[PATH_MAX];
    struct stat info;
    if (lstat(real, &info))
        return false;
    if (!link(mirror_alias_path(mirror, &info, alias), draft))
        return true;
    errno = EFBIG;
    if (content && MIN(info.st_blocks * BLOCK_BYTES, info.st_size) > mirror->largest_copy)
        return false;
    info = node_as_copy(real, info);
    return node_copy(real, &info, draft, content) && node_set_attributes(draft, &info) &&
           (info.st_nlink < 2 || !link(draft, alias));
}

bool mirror_copy(const struct mirror *mirror, const char *path, bool content, char host[PATH_MAX])
{
    char real[PATH_MAX], draft[PATH_MAX], folder[PATH_MAX];
    struct stat info;
    if (!mirror_pin(mirror, path, host) || lstat(host, &info))
        return false;
    if (S_ISDIR(info.st_mode) && origin_of(mirror, &info, real))
        give_life(mirror, &info);
    if (!read_placeholder(host, &info, real))
        return true;
    unlink(path_print(draft, "%s/draft", mirror->base));
    return copy_real(mirror, real, content, draft) &&
           unlock_folder(path_to_parent(path_print(folder, "%s", host)), &info) &&
           relock_folder(folder, &info, !rename(draft, host));
}

bool mirror_pin_entries(const struct mirror *mirror, const char *path, char host[PATH_MAX])
{
    char origin[PATH_MAX], real[PATH_MAX], entry_host[PATH_MAX];
    struct stat info;
    if (!mirror_pin(mirror, path, host))
        return false;
    if (lstat(host, &info) || !S_ISDIR(info.st_mode) || !origin_of(mirror, &info, origin))
        return true;
    DIR *listing = opendir(origin);
    if (!listing)
        return false;
    bool ok = unlock_folder(host, &info);
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!text_equal(name, ".") && !text_equal(name, "..") && !is_pinned(mirror, &info, name))
            ok = make_placeholder(mirror, path_print(real, "%s/%s", origin[1] ? origin : "", name),
                                  path_print(entry_host, "%s/%s", host, name));
    }
    closedir(listing);
    /* Its inode may be another folder's once it is removed, so nothing may stay filed under it. */
    if (ok)
        drop_origin(mirror, &info);
    return relock_folder(host, &info, ok);
}

/* The program may have the real folder open, or one inside it, and go on from there. */
bool mirror_pin_moved(struct mirror *mirror, const char *path, char host[PATH_MAX])
{
    char origin[PATH_MAX];
    struct stat info;
    if (!mirror_pin(mirror, path, host))
        return false;
    if (lstat(host, &info) || !S_ISDIR(info.st_mode))
        return true;
    if (!origin_of(mirror, &info, origin))
        path_print(origin, "%s", path);
    VEC_EACH (moved, mirror->moved)
        if (text_equal(moved->origin, origin))
            return true;
    if (!access(origin, F_OK))
        VEC_PUSH(mirror->moved,
                 (struct moved_folder){alloc_format("%s", origin), open(host, O_PATH | O_CLOEXEC)});
    return true;
}

/* Nothing inside it may have been pinned yet. */
bool mirror_clear(const struct mirror *mirror, const char *path, char host[PATH_MAX])
{
    struct stat info;
    if (!mirror_pin(mirror, path, host))
        return false;
    if (!lstat(host, &info) && S_ISDIR(info.st_mode))
        drop_origin(mirror, &info);
    return node_remove_all(host);
}

bool mirror_open(struct mirror *mirror, const struct scratch *scratch, const char *base,
                 int64_t largest_copy)
{
    static const char *const parts[] = {"", "origins", "pins", "aliases", "empty"};
    char path[PATH_MAX];
    *mirror = (struct mirror){scratch, base, text_format("%s/root", base), largest_copy};
    if (!access(mirror->root, F_OK))
        return true;
    ARRAY_EACH (part, parts)
        if (mkdir(path_print(path, "%s/%s", base, *part), 0700))
            return false;
    return make_placeholder(mirror, "/", mirror->root);
}

void mirror_close(struct mirror *mirror)
{
    VEC_EACH (moved, mirror->moved) {
        free(moved->origin);
        file_close(&moved->fd);
    }
    VEC_FREE(mirror->moved);
}
