#include "record/run/shadow.h"

#include "record/run/trace.h"
#include "util/file.h"
#include "util/hashmap.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <math.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beside a path's copy, links to the path say what has become of it. */
#define SHADOWED ".shadowed" /* the copy, or its absence, stands for the path */
#define CREATED ".created"

/* A restart reads its state early. A read after this, and after most of the work, is a backup. */
#define STARTING_SECONDS 0.5

enum standing { EXEMPT, MISSING, OWN, PROTECTED, IN_SHADOW };

struct entry {
    enum standing standing;
    char path[PATH_MAX], copy[PATH_MAX - 16];
    struct stat info;
};

static const char *marker(const struct entry *entry, const char *kind)
{
    static char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%s", entry->copy, kind);
    return name;
}

static bool is_marked(const struct entry *entry, const char *kind)
{
    struct stat info;
    return !lstat(marker(entry, kind), &info);
}

static bool mark(const struct entry *entry, const char *kind)
{
    return !symlink(entry->path, marker(entry, kind)) || errno == EEXIST;
}

static bool is_system_path(const char *path)
{
    return (text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/shm/")) ||
           text_starts_with(path, "/proc/") || text_starts_with(path, "/sys/");
}

/* Resolves all but the last component, which need not exist. */
static bool locate(const char *path, char located[PATH_MAX])
{
    char parent[PATH_MAX], resolved[PATH_MAX];
    size_t length = (size_t)snprintf(parent, sizeof parent, "%s", path);
    while (length > 1 && length < sizeof parent && parent[length - 1] == '/')
        parent[--length] = '\0';
    char *slash = strrchr(parent, '/');
    if (!slash || length >= sizeof parent)
        return false;
    *slash = '\0';
    return realpath(slash == parent ? "/" : parent, resolved) &&
           snprintf(located, PATH_MAX, "%s/%s", resolved[1] ? resolved : "", slash + 1) < PATH_MAX;
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static bool is_the_launchers(const struct shadow *shadow, const struct entry *entry)
{
    static const char *const places[] = {"/dev/shm/*", "/run/*", "/var/spool/*", "/tmp/*", "*ompi*",
                                         "*pmix*",     NULL};
    return shadow->shared && is_before(shadow->earlier_end, entry->info.st_ctim) &&
           text_matches_any(entry->path, places);
}

static void examine(const struct shadow *shadow, const char *path, bool follow, struct entry *entry)
{
    char target[PATH_MAX];
    entry->standing = EXEMPT;
    if (!locate(path, entry->path) || is_system_path(entry->path) ||
        text_starts_with(entry->path, shadow->directory))
        return;
    snprintf(entry->copy, sizeof entry->copy, "%s/%016llx", shadow->directory,
             (unsigned long long)hash_bytes(entry->path, strlen(entry->path)));
    if (is_marked(entry, SHADOWED))
        entry->standing = IN_SHADOW;
    else if (lstat(entry->path, &entry->info))
        entry->standing = MISSING;
    else if (S_ISLNK(entry->info.st_mode) && follow && realpath(entry->path, target))
        examine(shadow, target, false, entry);
    else if (S_ISREG(entry->info.st_mode) || S_ISDIR(entry->info.st_mode) ||
             (S_ISLNK(entry->info.st_mode) && !follow))
        entry->standing =
            is_marked(entry, CREATED) || is_the_launchers(shadow, entry) ? OWN : PROTECTED;
}

static bool copy_file(const char *from, const char *to, bool with_content)
{
    char target[PATH_MAX] = "";
    struct stat info;
    if (readlink(from, target, sizeof target - 1) >= 0)
        return !symlink(target, to);
    int source = open(from, O_RDONLY | O_CLOEXEC),
        copy = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = copy >= 0 && !stat(from, &info);
    ssize_t sent = 0;
    if (ok && with_content && ioctl(copy, FICLONE, source))
        while ((sent = sendfile(copy, source, NULL, INT_MAX / 2)) > 0)
            continue;
    ok = ok && !sent && !fchmod(copy, info.st_mode & 0777) &&
         !futimens(copy, (struct timespec[]){info.st_atim, info.st_mtim});
    close(source);
    close(copy);
    return ok;
}

/* Our own copying reads files too, so what has come is taken before it and dropped after it. */
static void take_reads(struct shadow *shadow, bool are_the_programs)
{
    struct inotify_event event;
    while (shadow->watcher > 0 && read(shadow->watcher, &event, sizeof event) == sizeof event)
        if (are_the_programs && event.mask & IN_ACCESS && (size_t)event.wd < shadow->watched.count)
            shadow->read_back = shadow->watched.items[event.wd];
}

void shadow_finish(struct shadow *shadow)
{
    take_reads(shadow, true);
    if (shadow->watcher > 0)
        close(shadow->watcher);
    shadow->watcher = 0;
    VEC_FREE(shadow->watched);
}

/* Should the copy fail, the path is still shadowed: the run may go wrong, but the file is safe. */
static void put_in_shadow(struct shadow *shadow, struct entry *entry, bool with_content)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.%d", entry->copy, getpid());
    take_reads(shadow, true);
    if (!copy_file(entry->path, draft, with_content) ||
        (link(draft, entry->copy) && errno != EEXIST && rename(draft, entry->copy)))
        shadow->uncopied = text_intern(entry->path);
    take_reads(shadow, false);
    unlink(draft);
    mark(entry, SHADOWED);
    entry->standing = IN_SHADOW;
}

static const char *redirection(struct shadow *shadow, const struct entry *entry)
{
    if (entry->standing != IN_SHADOW)
        return NULL;
    snprintf(shadow->redirected, sizeof shadow->redirected, "%s", entry->copy);
    return shadow->redirected;
}

const char *shadow_look(struct shadow *shadow, const char *path, bool follow)
{
    struct entry entry;
    examine(shadow, path, follow, &entry);
    return redirection(shadow, &entry);
}

static bool is_late(const struct shadow *shadow)
{
    double first_seconds =
        difftime(shadow->earlier_end.tv_sec, shadow->earlier_start.tv_sec) +
        (double)(shadow->earlier_end.tv_nsec - shadow->earlier_start.tv_nsec) * 1e-9;
    /* Time that it spent waiting, as on a busy machine, is no work. */
    if (shadow->earlier_cpu_seconds > 0)
        first_seconds = fmin(first_seconds, shadow->earlier_cpu_seconds);
    return trace_cpu_seconds(shadow->caller) > fmax(0.8 * first_seconds, STARTING_SECONDS);
}

/*
 * Programs also open files just to see that they exist, so only a read counts. A cache spares the
 * second run some compiling, which shows in those kernels alone.
 */
static void watch_for_reads(struct shadow *shadow, const struct entry *entry)
{
    static const char *const harmless[] = {"*[Cc]ache*", "*.pyc", "/dev/shm/*", "*history", NULL};
    if (shadow->read_back || !is_before(shadow->earlier_start, entry->info.st_mtim) ||
        is_before(shadow->earlier_end, entry->info.st_mtim) ||
        text_matches_any(entry->path, harmless))
        return;
    if (is_late(shadow)) {
        shadow_finish(shadow); /* it may have been opened early too, as GROMACS does */
        return;
    }
    if (!shadow->watcher)
        shadow->watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int watch = inotify_add_watch(shadow->watcher, entry->path, IN_ACCESS);
    if (watch < 0) {
        shadow->read_back = text_intern(entry->path);
        return;
    }
    VEC_GROW(shadow->watched,
             MAX((size_t)watch + 1, shadow->watched.count) - shadow->watched.count);
    shadow->watched.items[watch] = text_intern(entry->path);
}

const char *shadow_open(struct shadow *shadow, const char *path, int flags)
{
    struct entry entry;
    examine(shadow, path, !(flags & O_NOFOLLOW), &entry);
    /* A JIT's map of its code is needed after the run, to name its kernels. */
    if (entry.standing == MISSING && flags & O_CREAT && !text_starts_with(entry.path, "/tmp/perf-"))
        mark(&entry, CREATED);
    if (entry.standing == PROTECTED && S_ISREG(entry.info.st_mode) &&
        !(flags & (O_PATH | O_EXCL))) {
        if ((flags & O_ACCMODE) == O_RDONLY && !(flags & O_TRUNC))
            watch_for_reads(shadow, &entry);
        else if (!access(entry.path, W_OK))
            put_in_shadow(shadow, &entry, !(flags & O_TRUNC));
    }
    return redirection(shadow, &entry);
}

const char *shadow_change(struct shadow *shadow, const char *path)
{
    struct entry entry;
    examine(shadow, path, true, &entry);
    if (entry.standing == PROTECTED && S_ISREG(entry.info.st_mode))
        put_in_shadow(shadow, &entry, true);
    return redirection(shadow, &entry);
}

const char *shadow_create(struct shadow *shadow, const char *path)
{
    struct entry entry;
    examine(shadow, path, false, &entry);
    if (entry.standing == MISSING)
        mark(&entry, CREATED);
    return redirection(shadow, &entry);
}

int shadow_make_folder(struct shadow *shadow, const char *path)
{
    struct entry entry;
    examine(shadow, path, false, &entry);
    if (entry.standing == MISSING)
        mark(&entry, CREATED);
    /* A folder that was only thought to be removed comes back. */
    if (entry.standing == IN_SHADOW && !lstat(entry.path, &entry.info) &&
        S_ISDIR(entry.info.st_mode))
        return unlink(marker(&entry, SHADOWED)) ? -errno : 0;
    return SHADOW_PASS;
}

int shadow_remove(struct shadow *shadow, const char *path, bool folder)
{
    struct entry entry;
    examine(shadow, path, false, &entry);
    if (entry.standing == IN_SHADOW)
        return unlink(entry.copy) ? -errno : 0;
    if (entry.standing != PROTECTED || folder != S_ISDIR(entry.info.st_mode))
        return SHADOW_PASS;
    return mark(&entry, SHADOWED) ? 0 : -errno;
}

static const char *real_path(const struct entry *entry)
{
    return entry->standing == IN_SHADOW ? entry->copy : entry->path;
}

int shadow_rename(struct shadow *shadow, const char *from, const char *to, unsigned flags)
{
    struct entry source, target;
    struct stat info;
    examine(shadow, from, false, &source);
    examine(shadow, to, false, &target);
    if (target.standing == MISSING)
        mark(&target, CREATED);
    if (source.standing < PROTECTED && target.standing < PROTECTED)
        return SHADOW_PASS;
    if (source.standing == EXEMPT || target.standing == EXEMPT || lstat(real_path(&source), &info))
        return -ENOENT;
    if (flags & RENAME_NOREPLACE && !lstat(real_path(&target), &target.info))
        return -EEXIST;
    if (S_ISDIR(info.st_mode) || flags & RENAME_EXCHANGE ||
        (target.standing == PROTECTED && S_ISDIR(target.info.st_mode)))
        return -EACCES;
    if (source.standing == PROTECTED)
        put_in_shadow(shadow, &source, true);
    if (target.standing == PROTECTED)
        put_in_shadow(shadow, &target, false);
    if (!rename(real_path(&source), real_path(&target)))
        return 0;
    if (errno == EXDEV)
        unlink(real_path(&target));
    return copy_file(real_path(&source), real_path(&target), true) && !unlink(real_path(&source))
               ? 0
               : -errno;
}

const char *shadow_make_directory(const char *parent)
{
    char resolved[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    char *name = alloc_format("%s/.roofline-scratch-XXXXXX", parent ? parent
                                                             : temporary && !access(temporary, W_OK)
                                                                 ? temporary
                                                                 : "/tmp");
    const char *made = mkdtemp(name) && realpath(name, resolved) ? text_intern(resolved) : NULL;
    free(name);
    return made;
}

void shadow_stamp(const char *directory, const char *stamp)
{
    enum { LONGER_THAN_A_TICK_MICROSECONDS = 11000 };
    usleep(LONGER_THAN_A_TICK_MICROSECONDS);
    close(open(text_format("%s/%s", directory, stamp), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
               0600));
    usleep(LONGER_THAN_A_TICK_MICROSECONDS);
}

struct shadow shadow_shared(const char *directory)
{
    struct stat start = {0}, end = {0};
    bool stamped = !stat(text_format("%s/" SHADOW_EARLIER_START, directory), &start) &&
                   !stat(text_format("%s/" SHADOW_EARLIER_END, directory), &end);
    return (struct shadow){directory, start.st_mtim, end.st_mtim, .shared = stamped};
}

static int longest_first(const void *a, const void *b)
{
    return COMPARE(strlen(*(const char *const *)b), strlen(*(const char *const *)a));
}

void shadow_clean_up(const char *directory)
{
    string_list created = {0};
    DIR *listing = opendir(directory);
    for (struct dirent *item; listing && (item = readdir(listing));) {
        char target[PATH_MAX] = "";
        if (text_ends_with(item->d_name, CREATED) &&
            readlinkat(dirfd(listing), item->d_name, target, sizeof target - 1) > 0)
            VEC_PUSH(created, text_intern(target));
        unlinkat(dirfd(listing), item->d_name, 0);
    }
    if (listing)
        closedir(listing);
    rmdir(directory);
    VEC_SORT(created, longest_first);
    VEC_EACH (path, created)
        remove(*path);
    VEC_FREE(created);
}
