#include "record/shield/scratch.h"

#include "record/shield/ipc_objects.h"
#include "util/file.h"
#include "util/hashmap.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *temporary_folder(void)
{
    const char *const choices[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    ARRAY_EACH (choice, choices)
        if (*choice && !access(*choice, W_OK | X_OK))
            return *choice;
    return "/tmp";
}

/* It holds the host's name, since some network file systems keep a lock to the host that took it.
 */
static const char *name_prefix(void)
{
    struct utsname system;
    uname(&system);
    return text_format(".roofline-scratch-%08x-",
                       (unsigned)hash_bytes(system.nodename, strlen(system.nodename)));
}

static void clear(const char *path)
{
    char notes[PATH_MAX];
    ipc_objects_remove_noted(path_print(notes, "%s/notes", path));
    node_remove_all(path);
}

void scratch_sweep(const char *parent)
{
    char path[PATH_MAX], owner[PATH_MAX];
    const char *prefix = name_prefix();
    struct stat info;
    parent = parent ? parent : temporary_folder();
    DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_starts_with(entry->d_name, prefix) ||
            lstat(path_print(path, "%s/%s", parent, entry->d_name), &info) ||
            !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
            continue;
        int fd = open(path_print(owner, "%s/owner", path), O_RDWR | O_CLOEXEC);
        if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
            clear(path);
        file_close(&fd);
    }
    if (listing)
        closedir(listing);
}

bool scratch_create(struct scratch *scratch, const char *parent, struct error *error)
{
    char made[PATH_MAX], resolved[PATH_MAX], owner[PATH_MAX];
    const char *folder = parent ? parent : temporary_folder();
    *scratch = (struct scratch){NULL, -1, -1};
    if (!mkdtemp(path_print(made, "%s/%sXXXXXX", folder, name_prefix())) ||
        !realpath(made, resolved))
        return FAIL(error, "cannot make a scratch folder in %s: %s.%s", folder, strerror(errno),
                    parent ? "" : " Set TMPDIR.");
    scratch->path = text_intern(resolved);
    /* It gets its name once it is locked, or another roofline could take it for abandoned. */
    scratch->owner = open(path_print(made, "%s/new", resolved), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(scratch->owner, LOCK_EX);
    if (!rename(made, path_print(owner, "%s/owner", resolved)) &&
        !mkdir(path_print(made, "%s/notes", resolved), 0700))
        return true;
    error_set(error, STATUS_FAILED, "cannot write to %s: %s. Set TMPDIR.", resolved,
              strerror(errno));
    scratch_close(scratch);
    return false;
}

bool scratch_join(struct scratch *scratch, const char *path, struct error *error)
{
    char turn[PATH_MAX];
    *scratch = (struct scratch){
        path, -1, open(path_print(turn, "%s/turn", path), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    return scratch->turn >= 0 ||
           FAIL(error, "cannot use %s, where the ranks meet: %s. Every node must see it.", path,
                strerror(errno));
}

void scratch_close(struct scratch *scratch)
{
    if (!scratch->path)
        return;
    bool owned = scratch->owner >= 0;
    /* NFS cannot remove a folder while one of its files is open. */
    file_close(&scratch->owner);
    file_close(&scratch->turn);
    if (owned)
        clear(scratch->path);
    scratch->path = NULL;
}

void scratch_lock(const struct scratch *scratch)
{
    if (scratch_is_shared(scratch))
        TEMP_FAILURE_RETRY(flock(scratch->turn, LOCK_EX));
}

void scratch_unlock(const struct scratch *scratch)
{
    if (scratch_is_shared(scratch))
        flock(scratch->turn, LOCK_UN);
}

static char *note_path(const struct scratch *scratch, const char *kind, uint64_t number,
                       char path[PATH_MAX])
{
    return path_print(path, "%s/notes/%s-%llu", scratch->path, kind, (unsigned long long)number);
}

void scratch_note(const struct scratch *scratch, const char *kind, uint64_t number)
{
    char path[PATH_MAX];
    mknod(note_path(scratch, kind, number, path), S_IFREG | 0600, 0);
}

bool scratch_has_note(const struct scratch *scratch, const char *kind, uint64_t number)
{
    char path[PATH_MAX];
    return !access(note_path(scratch, kind, number, path), F_OK);
}
