#include "record/shield/overlay.h"

#include "record/run/detach.h"
#include "record/shield/restore.h"
#include "util/file.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* mount_setattr came with Linux 5.12, and has this number on every architecture. */
#define CALL_MOUNT_SETATTR 442
#define ATTRIBUTE_READ_ONLY 1
#define WITH_SUBMOUNTS 0x8000

struct layer {
    const char *folder;
    int lower, upper, work;
};

typedef VEC(struct layer) layer_list;

/* An overlay would hide what is mounted below it, and a user namespace forbids that. */
static bool has_mounts_below(const char *folder)
{
    bool found = false;
    FILE *table = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; table && !found && (mount = getmntent(table));) {
        const char *rest = path_below(mount->mnt_dir, folder);
        found = rest && *rest;
    }
    return !table || !endmntent(table) || found;
}

/* A layer is best kept deep: in a user namespace, no other user's folder can be copied up. */
static bool has_layer_below(const layer_list *layers, const char *folder)
{
    VEC_EACH (layer, *layers)
        if (path_below(layer->folder, folder))
            return true;
    return false;
}

static bool add_layer(layer_list *layers, const char *folder)
{
    VEC_EACH (layer, *layers)
        if (path_below(folder, layer->folder))
            return true;
    if (has_mounts_below(folder))
        return false;
    size_t kept = 0;
    VEC_EACH (layer, *layers)
        if (!path_below(layer->folder, folder))
            layers->items[kept++] = *layer;
    layers->count = kept;
    VEC_PUSH(*layers, (struct layer){text_intern(folder)});
    return true;
}

/* An overlay parts the names of one file when it copies it, copies a file of any size, and cannot
 * rename a folder of its lower layer. System V objects do not show in another namespace. */
static bool choose_layers(const struct journal *journal, layer_list *layers)
{
    char path[PATH_MAX];
    struct stat info;
    ipc_object_list objects = journal_ipc_objects(journal);
    bool suits = !objects.count && !scratch_has_note(journal->scratch, NOTE_MOVED_FOLDER, 0);
    VEC_FREE(objects);
    VEC_EACH (entry, journal->entries) {
        const struct journal_record *record = &entry->record;
        if (record->was == WAS_NODE)
            suits &= record->info.st_nlink < 2 && !record->lacks_content;
        if (!suits || record->was != WAS_FOLDER)
            continue;
        for (path_print(path, "%s", entry->path); lstat(path, &info) || !S_ISDIR(info.st_mode);)
            path_to_parent(path);
        suits = add_layer(layers, path);
    }
    /* A run with other timing may need a temporary file that the first did not. */
    const char *const usual[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    ARRAY_EACH (folder, usual)
        if (*folder && realpath(*folder, path) && !has_layer_below(layers, path))
            add_layer(layers, path);
    return suits;
}

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok = fd >= 0 && file_write_all(fd, text, strlen(text));
    file_close(&fd);
    return ok;
}

/* Root needs no user namespace, and in one would lose its rights over other users' files. */
static bool enter_namespaces(bool *has_user_namespace)
{
    char map[PATH_MAX];
    uid_t user = geteuid();
    gid_t group = getegid();
    *has_user_namespace = unshare(CLONE_NEWNS | CLONE_NEWIPC);
    return (!*has_user_namespace ||
            (!unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC) &&
             write_setting("/proc/self/setgroups", "deny") &&
             write_setting("/proc/self/uid_map", path_print(map, "%u %u 1", user, user)) &&
             write_setting("/proc/self/gid_map", path_print(map, "%u %u 1", group, group)))) &&
           !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

static int make_folder(const char *base, const char *kind, size_t number)
{
    char path[PATH_MAX];
    return mkdir(path_print(path, "%s/%s-%zu", base, kind, number), 0700)
               ? -1
               : open(path, O_PATH | O_DIRECTORY);
}

static bool set_read_only(const char *path, bool read_only, unsigned flags)
{
    uint64_t attributes[4] = {read_only ? ATTRIBUTE_READ_ONLY : 0,
                              read_only ? 0 : ATTRIBUTE_READ_ONLY};
    return !syscall(CALL_MOUNT_SETATTR, AT_FDCWD, path, flags, attributes, sizeof attributes);
}

/* All are opened before the first is mounted, which may cover the scratch folder. */
static bool mount_layers(layer_list *layers, const char *base, bool has_user_namespace)
{
    char text[PATH_MAX];
    struct stat info;
    VEC_EACH (layer, *layers) {
        layer->lower = open(layer->folder, O_PATH | O_DIRECTORY);
        layer->upper = make_folder(base, "upper", (size_t)(layer - layers->items));
        layer->work = make_folder(base, "work", (size_t)(layer - layers->items));
        if (fstat(layer->lower, &info) ||
            chmod(path_print(text, "/proc/self/fd/%d", layer->upper), info.st_mode & ALLPERMS))
            return false;
    }
    VEC_EACH (layer, *layers)
        if (mount("overlay", layer->folder, "overlay", 0,
                  path_print(text,
                             "lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/"
                             "self/fd/%d,volatile%s",
                             layer->lower, layer->upper, layer->work,
                             has_user_namespace ? ",userxattr" : "")))
            return false;
    bool ok = set_read_only("/", true, WITH_SUBMOUNTS) && set_read_only("/proc", false, 0);
    VEC_EACH (layer, *layers)
        ok = ok && set_read_only(layer->folder, false, 0);
    return ok;
}

/*
 * The program opens the collectors' memory files through /proc/PID/fd. The kernel allows that only
 * within one user namespace, and only of a process with no more capabilities than the opener. So
 * the holder keeps those files open too, and gives up its capabilities.
 */
static _Noreturn void hold(const struct journal *journal, layer_list *layers, const char *base,
                           int lifeline)
{
    char scratch[PATH_MAX];
    bool has_user_namespace;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    detach_from_roofline(lifeline, true);
    path_print(scratch, "/proc/self/fd/%d", open(journal->scratch->path, O_PATH | O_DIRECTORY));
    if (enter_namespaces(&has_user_namespace) && mount_layers(layers, base, has_user_namespace) &&
        restore_journal(journal, scratch, NULL) &&
        (!has_user_namespace || !syscall(SYS_capset, &header, none)) &&
        file_write_all(lifeline, &has_user_namespace, sizeof has_user_namespace))
        TEMP_FAILURE_RETRY(read(lifeline, scratch, 1));
    _exit(0);
}

bool overlay_open(struct overlay *overlay, const struct journal *journal, const char *base)
{
    layer_list layers = {0};
    int ends[2];
    *overlay = (struct overlay){.lifeline = -1};
    if (choose_layers(journal, &layers) && !mkdir(base, 0700) &&
        !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
        pid_t holder = fork();
        if (!holder)
            hold(journal, &layers, base, ends[1]);
        close(ends[1]);
        *overlay = (struct overlay){MAX(holder, 0), ends[0]};
    }
    VEC_FREE(layers);
    if (overlay->holder &&
        TEMP_FAILURE_RETRY(read(overlay->lifeline, &overlay->has_user_namespace, sizeof(bool))) > 0)
        return true;
    overlay_close(overlay);
    return false;
}

static bool join(pid_t holder, const char *kind)
{
    char path[PATH_MAX];
    return !setns(open(path_print(path, "/proc/%d/ns/%s", holder, kind), O_RDONLY | O_CLOEXEC), 0);
}

bool overlay_enter(const struct overlay *overlay)
{
    return (!overlay->has_user_namespace || join(overlay->holder, "user")) &&
           join(overlay->holder, "ipc") && join(overlay->holder, "mnt");
}

void overlay_close(struct overlay *overlay)
{
    file_close(&overlay->lifeline);
    if (overlay->holder)
        TEMP_FAILURE_RETRY(waitpid(overlay->holder, NULL, 0));
    overlay->holder = 0;
}
