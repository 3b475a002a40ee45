#include "record/shield/restore.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct restoring {
    const char *scratch;
    const struct mirror *mirror;
};

static bool clear(const struct restoring *restoring, const char *path, char host[PATH_MAX])
{
    return restoring->mirror ? mirror_clear(restoring->mirror, path, host)
                             : node_remove_all(path_print(host, "%s", path));
}

static bool find(const struct restoring *restoring, const char *path, bool content,
                 char host[PATH_MAX])
{
    return restoring->mirror ? mirror_copy(restoring->mirror, path, content, host)
                             : *path_print(host, "%s", path);
}

/* It stays open to us until all inside it is done. */
static bool restore_folder(const struct restoring *restoring, const struct journal_entry *entry,
                           const char *copy)
{
    char host[PATH_MAX];
    struct stat info;
    if (entry->record.was == WAS_WHOLE_FOLDER || !find(restoring, entry->path, false, host) ||
        lstat(host, &info) || !S_ISDIR(info.st_mode))
        return clear(restoring, entry->path, host) &&
               node_copy(copy, &entry->record.info, host, true);
    if (chmod(host, S_IRWXU))
        return false;
    node_copy_extended_attributes(copy, host);
    return true;
}

static bool restore_node(const struct restoring *restoring, const struct journal_entry *entry,
                         const char *copy)
{
    const struct journal_record *record = &entry->record;
    char host[PATH_MAX], alias[PATH_MAX];
    struct stat now;
    /* What the first run left is the best that there is. */
    if (record->lacks_content && !lstat(entry->path, &now) && S_ISREG(now.st_mode))
        return true;
    if (!clear(restoring, entry->path, host))
        return false;
    bool shared = restoring->mirror && S_ISREG(record->info.st_mode);
    if (shared && !link(mirror_alias_path(restoring->mirror, &record->info, alias), host))
        return true;
    return node_copy(copy, &record->info, host, !record->lacks_content) &&
           node_set_attributes(host, &record->info) &&
           (!shared || record->info.st_nlink < 2 || !link(host, alias));
}

static int by_path(const void *a, const void *b)
{
    return strcmp((*(const struct journal_entry *const *)a)->path,
                  (*(const struct journal_entry *const *)b)->path);
}

/* A call that the first run was refused has left an entry too, and --prepare may have removed a
 * folder. */
static bool is_tolerable(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG;
}

bool restore_journal(const struct journal *journal, const char *scratch,
                     const struct mirror *mirror)
{
    const struct restoring restoring = {scratch, mirror};
    char copy[PATH_MAX], host[PATH_MAX];
    VEC(const struct journal_entry *) order = {0};
    VEC_EACH (entry, journal->entries)
        VEC_PUSH(order, entry);
    VEC_SORT(order, by_path); /* a folder comes before all that is in it */
    bool ok = true;
    for (size_t i = 0; ok && i < order.count; i++) {
        const struct journal_entry *entry = order.items[i];
        journal_copy_path(scratch, entry->record.copy, copy);
        ok = (entry->record.was == WAS_ABSENT ? clear(&restoring, entry->path, host)
              : entry->record.was == WAS_NODE ? restore_node(&restoring, entry, copy)
                                              : restore_folder(&restoring, entry, copy)) ||
             is_tolerable(errno);
    }
    for (size_t i = order.count; ok && i-- > 0;) {
        const struct journal_entry *entry = order.items[i];
        if (entry->record.was >= WAS_FOLDER)
            ok = (find(&restoring, entry->path, false, host) &&
                  node_set_attributes(host, &entry->record.info)) ||
                 is_tolerable(errno);
    }
    int cause = errno;
    VEC_FREE(order);
    errno = cause;
    return ok;
}
