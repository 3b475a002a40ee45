#include "record/shield/journal.h"

#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#define BLOCK_BYTES 512 /* the unit of st_blocks */
#define NODE_BYTES 4096 /* what a copy is taken to cost besides its content */

static uint64_t key_of(const char *path)
{
    return hash_bytes(path, strlen(path));
}

static struct journal_entry *find(const struct journal *journal, const char *path)
{
    uint32_t index = hashmap_get(&journal->by_path, key_of(path));
    return index == NO_INDEX ? NULL : &journal->entries.items[index];
}

/* A folder may come a second time, once it is whole. Its first attributes stand. */
static void take_in(struct journal *journal, const struct journal_record *record, const char *path)
{
    struct journal_entry *known = find(journal, path);
    journal->read_to += (off_t)(sizeof *record + record->path_bytes);
    journal->room -= record->bytes;
    if (known) {
        known->record.was = record->was;
        return;
    }
    hashmap_put(&journal->by_path, key_of(path), (uint32_t)journal->entries.count);
    if (record->was != WAS_ABSENT)
        hashmap_put(&journal->by_copy, record->copy, (uint32_t)journal->entries.count);
    VEC_PUSH(journal->entries, (struct journal_entry){*record, alloc_format("%s", path)});
}

static void read_new_entries(struct journal *journal)
{
    struct journal_record record;
    char path[PATH_MAX];
    while (pread(journal->fd, &record, sizeof record, journal->read_to) == sizeof record &&
           record.path_bytes <= sizeof path &&
           pread(journal->fd, path, record.path_bytes, journal->read_to + (off_t)sizeof record) ==
               (ssize_t)record.path_bytes)
        take_in(journal, &record, path);
}

bool journal_open(struct journal *journal, const struct scratch *scratch, int64_t limit,
                  struct error *error)
{
    char path[PATH_MAX];
    struct statvfs disk;
    mkdir(path_print(path, "%s/earlier", scratch->path), 0700);
    *journal = (struct journal){
        scratch,
        open(path_print(path, "%s/journal", scratch->path), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
        .room = limit};
    if (journal->fd < 0 || fstatvfs(journal->fd, &disk))
        return FAIL(error, "cannot write %s: %s. Set TMPDIR.", path, strerror(errno));
    /* The program's own files may lie on the same disk, and the second run copies these again. */
    journal->room = MIN(limit, (int64_t)(disk.f_bavail * disk.f_frsize / 4));

    read_new_entries(journal);
    return true;
}

void journal_close(struct journal *journal)
{
    if (journal->scratch)
        file_close(&journal->fd);
    VEC_EACH (entry, journal->entries)
        free(entry->path);
    VEC_FREE(journal->entries);
    VEC_FREE(journal->ipc_objects);
    hashmap_free(&journal->by_path);
    hashmap_free(&journal->by_copy);
}

char *journal_copy_path(const char *scratch, uint64_t copy, char path[PATH_MAX])
{
    return path_print(path, "%s/earlier/%016llx", scratch, (unsigned long long)copy);
}

static void append(struct journal *journal, struct journal_record record, const char *path)
{
    record.path_bytes = strlen(path) + 1;
    struct iovec parts[] = {{&record, sizeof record}, {(void *)path, record.path_bytes}};
    if (pwritev(journal->fd, parts, COUNT_OF(parts), journal->read_to) !=
        (ssize_t)(sizeof record + record.path_bytes))
        journal->failure = errno ? errno : ENOSPC;
    take_in(journal, &record, path);
}

bool journal_is_settled(const struct journal *journal, const char *path)
{
    char above[PATH_MAX];
    for (path_print(above, "%s", path); above[0] && above[1]; path_to_parent(above)) {
        const struct journal_entry *entry = find(journal, above);
        if (entry && entry->record.was != WAS_FOLDER)
            return true;
    }
    return path_below(path, journal->scratch->path);
}

/* File systems give a freed inode's number out again at once, but not its time of birth. */
static uint64_t identity_of(const char *path, const struct stat *info)
{
    struct statx more = {0};
    statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &more);
    return hash_mix(hash_mix(hash_mix(info->st_dev) ^ info->st_ino) ^
                    (uint64_t)more.stx_btime.tv_sec << 30 ^ more.stx_btime.tv_nsec);
}

static void add_node(struct journal *journal, const char *path, const struct stat *info)
{
    char copy[PATH_MAX];

    struct journal_record record = {S_ISDIR(info->st_mode) ? WAS_FOLDER : WAS_NODE,
                                    .info = node_as_copy(path, *info),
                                    .copy = identity_of(path, info)};
    int64_t bytes =
        NODE_BYTES +
        (S_ISREG(info->st_mode) ? MIN(info->st_blocks * BLOCK_BYTES, info->st_size) : 0);
    /* It may have been kept under another of its names, and been changed since. */
    uint32_t namesake = hashmap_get(&journal->by_copy, record.copy);
    if (journal->entries.items && namesake < journal->entries.count) {
        record.info = journal->entries.items[namesake].record.info;
        record.lacks_content = journal->entries.items[namesake].record.lacks_content;
    } else if ((bytes <= journal->room || !S_ISREG(info->st_mode)) &&
               node_copy(path, info, journal_copy_path(journal->scratch->path, record.copy, copy),
                         true)) {
        record.bytes = bytes;
    } else {
        record.lacks_content = S_ISREG(info->st_mode);
    }
    append(journal, record, path);
}

static void keep_folder(struct journal *journal, const char *path)
{
    struct stat info;
    if (!find(journal, path) && !journal_is_settled(journal, path) && !lstat(path, &info) &&
        S_ISDIR(info.st_mode))
        add_node(journal, path, &info);
}

/* `deep` keeps a folder's entries too. Without it, only an empty folder counts as whole. */
static void keep(struct journal *journal, const char *path, bool goes, bool deep)
{
    char other[PATH_MAX];
    struct stat info;
    if (journal_is_settled(journal, path))
        return;
    bool exists = !lstat(path, &info);
    const char *left_out = journal->left_out;
    if (left_out && (path_below(path, left_out) || (!exists && path_below(left_out, path)))) {
        keep_folder(journal, left_out); /* so that an overlay lets it be written */
        return;
    }
    if (!exists || goes || !S_ISDIR(info.st_mode))
        keep_folder(journal, path_to_parent(path_print(other, "%s", path)));
    if (!exists && !find(journal, path))
        append(journal, (struct journal_record){WAS_ABSENT}, path);
    if (exists && !find(journal, path))
        add_node(journal, path, &info);
    DIR *listing = exists && goes && S_ISDIR(info.st_mode) ? opendir(path) : NULL;
    if (!listing)
        return;
    bool whole = true;
    for (const struct dirent *entry; whole && (entry = readdir(listing));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        whole = deep;
        if (deep)
            keep(journal, path_print(other, "%s/%s", path, entry->d_name), true, true);
    }
    closedir(listing);

    if (whole)
        append(journal, (struct journal_record){WAS_WHOLE_FOLDER}, path);
}

static void begin_turn(struct journal *journal)
{
    scratch_lock(journal->scratch);
    if (scratch_is_shared(journal->scratch))
        read_new_entries(journal);
}

static void keep_in_turn(struct journal *journal, const char *path, bool goes, bool deep)
{
    if (journal_is_settled(journal, path))
        return;
    begin_turn(journal);
    keep(journal, path, goes, deep);
    scratch_unlock(journal->scratch);
}

void journal_keep(struct journal *journal, const char *path)
{
    keep_in_turn(journal, path, false, false);
}

void journal_keep_removed(struct journal *journal, const char *path)
{
    keep_in_turn(journal, path, true, false);
}

void journal_keep_whole(struct journal *journal, const char *path)
{
    keep_in_turn(journal, path, true, true);
}

void journal_keep_moved(struct journal *journal, const char *path)
{
    struct stat info;
    if (!journal_is_settled(journal, path) && !lstat(path, &info) && S_ISDIR(info.st_mode))
        scratch_note(journal->scratch, NOTE_MOVED_FOLDER, 0);
    journal_keep_whole(journal, path);
}

/* An overlay goes on the outermost folders that were kept, and nothing can move from one to
 * another. */
void journal_keep_common_folder(struct journal *journal, const char *from, const char *to)
{
    char common[PATH_MAX], parent[PATH_MAX];
    struct stat source, target;
    if (lstat(from, &source) || stat(path_to_parent(path_print(parent, "%s", to)), &target) ||
        source.st_dev != target.st_dev)
        return;
    for (path_to_parent(path_print(common, "%s", from)); !path_below(parent, common);)
        path_to_parent(common);
    begin_turn(journal);
    keep_folder(journal, common);
    scratch_unlock(journal->scratch);
}

char *journal_ipc_path(const struct journal *journal, const struct ipc_object *object,
                       char path[PATH_MAX])
{
    return path_print(path, "%s/earlier/%s-%d", journal->scratch->path, ipc_key_notes[object->kind],
                      object->id);
}

void journal_keep_ipc(struct journal *journal, enum ipc_kind kind, bool by_key, int number)
{
    char path[PATH_MAX];
    VEC_EACH (object, journal->ipc_objects) {
        if (object->kind != kind ||
            (by_key ? !number || object->key != number : object->id != number))
            continue;
        scratch_lock(journal->scratch);
        if (access(journal_ipc_path(journal, object, path), F_OK) &&
            (int64_t)object->size <= journal->room && ipc_object_save(object, path)) {
            FILE *list = fopen(path_print(path, "%s/earlier/ipc", journal->scratch->path), "ae");
            if (!list || fwrite(object, sizeof *object, 1, list) + !fclose(list) != 2)
                journal->failure = errno;
            journal->room -= (int64_t)object->size;
        }
        scratch_unlock(journal->scratch);
    }
}

ipc_object_list journal_ipc_objects(const struct journal *journal)
{
    char path[PATH_MAX];
    ipc_object_list kept = {0};
    FILE *list = fopen(path_print(path, "%s/earlier/ipc", journal->scratch->path), "re");
    for (struct ipc_object object; list && fread(&object, sizeof object, 1, list);)
        VEC_PUSH(kept, object);
    if (list)
        fclose(list);
    return kept;
}
