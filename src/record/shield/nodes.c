#include "record/shield/nodes.h"

#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

char *path_print(char path[PATH_MAX], const char *format, ...)
{
    char printed[PATH_MAX]; /* so that `path` may be among the arguments */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(printed, sizeof printed, format, arguments);
    va_end(arguments);
    length = length < PATH_MAX ? length : 0;
    memcpy(path, printed, (size_t)length);
    path[length] = '\0';
    return path;
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    return !strncmp(path, folder, length) && (!path[length] || path[length] == '/') ? path + length
                                                                                    : NULL;
}

char *path_to_parent(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        slash[slash == path] = '\0';
    return path;
}

bool node_read_link(const char *path, char target[PATH_MAX])
{
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    target[MAX(length, 0)] = '\0';
    return length > 0;
}

struct stat node_as_copy(const char *path, struct stat info)
{
    if (!geteuid() || info.st_uid == geteuid() || S_ISLNK(info.st_mode))
        return info;
    info.st_mode &= ~(mode_t)S_IRWXU;
    info.st_mode |= (access(path, R_OK) ? 0 : S_IRUSR) | (access(path, W_OK) ? 0 : S_IWUSR) |
                    (access(path, X_OK) ? 0 : S_IXUSR);
    return info;
}

bool node_copy_content(int from, int to, off_t size)
{
    if (!ioctl(to, FICLONE, from))
        return true;
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0 && at < size;) {
        off_t end = MIN(lseek(from, at, SEEK_HOLE), size);
        if (end <= at || lseek(to, at, SEEK_SET) < 0)
            return false;
        while (at < end)
            if (sendfile(to, from, &at, (size_t)(end - at)) <= 0)
                return false;
    }
    return !ftruncate(to, size);
}

static bool copy_file(const char *from, off_t size, const char *to, bool content)
{
    int source = content ? open(from, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1,
        copy = content && source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok =
        copy >= 0 && (content ? node_copy_content(source, copy, size) : !ftruncate(copy, size));
    int cause = errno;
    if (!ok && copy >= 0)
        unlink(to);
    file_close(&source);
    file_close(&copy);
    errno = cause;
    return ok;
}

bool node_copy(const char *from, const struct stat *info, const char *to, bool content)
{
    char target[PATH_MAX];
    if (S_ISLNK(info->st_mode))
        return node_read_link(from, target) && !symlink(target, to);
    bool ok = S_ISREG(info->st_mode) ? copy_file(from, info->st_size, to, content)
              : S_ISDIR(info->st_mode)
                  ? !mkdir(to, 0700)
                  : !mknod(to, (S_ISSOCK(info->st_mode) ? S_IFSOCK : S_IFIFO) | 0600, 0);
    if (ok)
        node_copy_extended_attributes(from, to);
    return ok;
}

/* An overlay keeps its own records among them. */
static bool is_the_users(const char *name)
{
    return text_starts_with(name, "user.") && !text_starts_with(name, "user.overlay.");
}

void node_copy_extended_attributes(const char *from, const char *to)
{
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t length = llistxattr(to, names, sizeof names);
    for (const char *name = names; name < names + MAX(length, 0); name += strlen(name) + 1)
        if (is_the_users(name))
            lremovexattr(to, name);
    length = llistxattr(from, names, sizeof names);
    for (const char *name = names; name < names + MAX(length, 0); name += strlen(name) + 1) {
        ssize_t size = is_the_users(name) ? lgetxattr(from, name, value, sizeof value) : -1;
        if (size >= 0)
            lsetxattr(to, name, value, (size_t)size, 0);
    }
}

bool node_set_attributes(const char *path, const struct stat *info)
{
    /* The owner comes first, since to change it clears the setuid bit. */
    bool owned =
        geteuid() || !lchown(path, info->st_uid, info->st_gid) || errno == EINVAL || errno == EPERM;
    return owned && (S_ISLNK(info->st_mode) || !chmod(path, info->st_mode & ALLPERMS)) &&
           !utimensat(AT_FDCWD, path, (struct timespec[]){info->st_atim, info->st_mtim},
                      AT_SYMLINK_NOFOLLOW);
}

static bool remove_at(int parent, const char *name)
{
    if (!unlinkat(parent, name, 0) || errno == ENOENT || errno == ENOTDIR)
        return true;
    if (errno != EISDIR)
        return false;
    fchmodat(parent, name, 0700, 0);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            remove_at(fd, entry->d_name);
    closedir(listing);
    return !unlinkat(parent, name, AT_REMOVEDIR);
}

bool node_remove_all(const char *path)
{
    return remove_at(AT_FDCWD, path);
}
