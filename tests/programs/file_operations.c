/*
 * Usage: file_operations SEED COUNT [plain]
 * Does random things to the files, folders, links and pipes under the current folder, and through
 * descriptors 0 and 3 to 7. It prints what each gave, and then does as many FLOPs as a digest of
 * all that says. So its count shows whether the second run saw what the first did.
 * With `plain` it renames no folder.
 */
#include "spend.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { FIRST_INHERITED = 3, INHERITED = 5, SLOTS = 4, NAMES = 4 };

static uint64_t state, digest;
static int slots[SLOTS] = {-1, -1, -1, -1}, plain;
static char top[PATH_MAX];

static unsigned pick(unsigned choices)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % choices;
}

static uint64_t hash(const void *bytes, size_t length)
{
    uint64_t sum = length;
    for (size_t i = 0; i < length; i++)
        sum = sum * 1099511628211U + ((const unsigned char *)bytes)[i];
    return sum;
}

static void saw(const char *what, const char *path, long long value)
{
    digest = digest * 31 + (uint64_t)value;
    printf("%s %s: %lld\n", what, path, value);
}

static void saw_bytes(const char *what, const char *path, const char *bytes, ssize_t length)
{
    saw(what, path, length < 0 ? -1 : (long long)(hash(bytes, (size_t)length) >> 8));
}

/* None leads above the top, wherever the links on its way point. */
static char *relative_path(char *path)
{
    static const char *const forms[] = {"%c",    "%c",       "%c",   "%c",       "%c/%c", "%c/%c",
                                        "%c/%c", "%c/%c/%c", "./%c", "%c/../%c", "%c/"};
    char a = (char)('a' + pick(NAMES)), b = (char)('a' + pick(NAMES)),
         c = (char)('a' + pick(NAMES));
    sprintf(path, forms[pick(sizeof forms / sizeof *forms)], a, b, c);
    return path;
}

static char *any_path(char *path)
{
    const char *const starts[] = {"", "", "", "", "/proc/self/cwd/", "/dev/fd/7/", top};
    relative_path(stpcpy(path, starts[pick(sizeof starts / sizeof *starts)]));
    return path;
}

static int any_descriptor(void)
{
    unsigned choice = pick(2 * SLOTS + INHERITED + 1);
    return choice < 2 * SLOTS               ? slots[choice / 2]
           : choice < 2 * SLOTS + INHERITED ? FIRST_INHERITED + (int)choice - 2 * SLOTS
                                            : 0;
}

static int is_a(int fd, mode_t type)
{
    struct stat info;
    return !fstat(fd, &info) && (info.st_mode & S_IFMT) == type;
}

static mode_t any_mode(void)
{
    static const mode_t modes[] = {0755, 0700, 0777, 0750, 0555, 0644};
    return modes[pick(sizeof modes / sizeof *modes)];
}

static void open_file(const char *path)
{
    static const int ways[] = {O_RDONLY,
                               O_RDONLY,
                               O_WRONLY | O_CREAT | O_TRUNC,
                               O_RDWR | O_CREAT,
                               O_RDWR,
                               O_WRONLY | O_CREAT | O_APPEND,
                               O_WRONLY | O_CREAT | O_EXCL,
                               O_RDWR | O_NOFOLLOW};
    int *slot = &slots[pick(SLOTS)], flags = ways[pick(sizeof ways / sizeof *ways)];
    close(*slot);
    *slot = open(path, flags | O_NONBLOCK, 0644);
    saw("open", path, *slot >= 0);
    if (*slot >= 0 && flags & O_CREAT && is_a(*slot, S_IFREG))
        saw("write", path, write(*slot, path, strlen(path) % 5 + 1));
}

static void list_folder(const char *path)
{
    long long sum = 0;
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        sum += (long long)(hash(entry->d_name, strlen(entry->d_name)) >> 16);
    saw("list", path, listing && !closedir(listing) ? sum : -1);
}

static void look(const char *path)
{
    char bytes[PATH_MAX];
    struct stat info;
    int failed = pick(2) ? stat(path, &info) : lstat(path, &info);
    saw("stat", path,
        failed ? -1 : info.st_mode + (S_ISREG(info.st_mode) ? info.st_size << 16 : 0));
    saw("old", path, !failed && info.st_mtime < 2000000 ? info.st_mtime : 0);
    saw_bytes("readlink", path, bytes, readlink(path, bytes, sizeof bytes));
    saw_bytes("getxattr", path, bytes, getxattr(path, "user.note", bytes, sizeof bytes));
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    saw_bytes("content", path, bytes, is_a(fd, S_IFREG) ? read(fd, bytes, sizeof bytes) : -1);
    close(fd);
}

static void move(const char *from, const char *to)
{
    static const unsigned ways[] = {0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE};
    struct stat info;
    unsigned flags = ways[pick(plain ? 4 : 5)];
    if (!plain || (!lstat(from, &info) && !S_ISDIR(info.st_mode)))
        saw("rename", from, renameat2(AT_FDCWD, from, AT_FDCWD, to, flags));
}

static void bind_socket(void)
{
    struct sockaddr_un address = {AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    relative_path(address.sun_path);
    saw("bind", address.sun_path, bind(fd, (struct sockaddr *)&address, sizeof address));
    close(fd);
}

static void use_path(void)
{
    char path[2 * PATH_MAX], other[2 * PATH_MAX];
    any_path(path);
    switch (pick(20)) {
    case 0:
    case 1:
        return saw("mkdir", path, mkdir(path, 0755));
    case 2:
        return saw("rmdir", path, rmdir(path));
    case 3:
    case 4:
        return saw("unlink", path, unlink(path));
    case 5:
    case 6:
        return move(path, any_path(other));
    case 7:
        return saw("link", path, link(path, any_path(other)));
    case 8:
        return saw("symlink", path, symlink(relative_path(other), path));
    case 9:
        return saw("chmod", path, chmod(path, any_mode()));
    case 10:
        return saw("truncate", path, truncate(path, pick(40)));
    case 11:
        return saw("times", path,
                   utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {pick(999999), 0}}, 0));
    case 12:
        return saw("xattr", path,
                   pick(3) ? setxattr(path, "user.note", &state, 4, 0)
                           : removexattr(path, "user.note"));
    case 13:
        return pick(2) ? saw("mkfifo", path, mkfifo(path, 0600)) : bind_socket();
    case 14:
        return list_folder(path);
    case 15:
    case 16:
        return look(path);
    default:
        return open_file(path);
    }
}

static void write_through_memory(int fd)
{
    struct stat info;
    char *memory = !fstat(fd, &info) && S_ISREG(info.st_mode) && info.st_size
                       ? mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    saw("mmap", "", memory == MAP_FAILED ? -1 : ++*memory);
    if (memory != MAP_FAILED)
        munmap(memory, 1);
}

static void write_from_child(int fd)
{
    int status;
    fflush(stdout);
    if (!fork())
        _exit(write(fd, "child", 5) < 0);
    wait(&status);
    saw("child", "", status);
}

static void use_descriptor(void)
{
    char bytes[PATH_MAX], path[PATH_MAX];
    int fd = any_descriptor(), regular = is_a(fd, S_IFREG), folder = is_a(fd, S_IFDIR);
    int flags = fcntl(fd, F_GETFL) & O_ACCMODE,
        own_pipe = is_a(fd, S_IFIFO) && fd >= FIRST_INHERITED + INHERITED;
    sprintf(path, "/dev/fd/%d", fd);
    switch (fd < 0 || own_pipe ? 99 : pick(10)) {
    case 0:
    case 1:
        return saw_bytes("read", path, bytes, flags == O_WRONLY ? -1 : read(fd, bytes, 7));
    case 2:
        return saw("write", path, write(fd, &state, 1 + pick(8)));
    case 3:
        return write_from_child(fd);
    case 4:
        return regular ? saw("ftruncate", path, ftruncate(fd, pick(40))) : write_through_memory(fd);
    case 5:
        return regular || folder ? saw("fchmod", path, fchmod(fd, any_mode() | 0500)) : (void)0;
    case 6:
        return regular || folder ? saw("futimens", path,
                                       futimens(fd, (struct timespec[]){{1, 0}, {pick(999999), 0}}))
                                 : (void)0;
    case 7:
        return regular ? open_file(path)
                       : saw("unlinkat", path, unlinkat(fd, relative_path(bytes), 0));
    case 8:
        return write_through_memory(fd);
    case 9:
        saw("fchdir", path, fchdir(fd));
        return saw_bytes("getcwd", "", bytes,
                         getcwd(bytes, sizeof bytes) ? (ssize_t)strlen(bytes) : -1);
    default:
        return;
    }
}

int main(int argc, char **argv)
{
    state = strtoull(argv[1], NULL, 10);
    plain = argc > 3;
    if (!getcwd(top, sizeof top - 1))
        return 1;
    top[strlen(top)] = '/';
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        pick(3) ? use_path() : use_descriptor();
    long additions = 1 + (long)(digest % 100003);
    printf("%ld\n", additions);
    return spend(additions) < 0;
}
