/*
 * The earlier state of all that the native runs change. A path is entered just before the first
 * call that could change it, so it does not matter whether that call succeeds. The entries and the
 * copies lie in the scratch folder, where ranks add to one journal.
 *
 * Paths are absolute, and have no link in them but perhaps the last component.
 */
#pragma once

#include "record/shield/ipc_objects.h"
#include "record/shield/scratch.h"
#include "util/hashmap.h"

enum earlier {
    WAS_ABSENT,
    WAS_NODE,         /* anything but a folder */
    WAS_FOLDER,       /* its entries are as they are now, unless the journal has them */
    WAS_WHOLE_FOLDER, /* it had no entries but those that the journal has */
};

struct journal_record {
    enum earlier was;
    bool lacks_content; /* there was no room for it */
    struct stat info;
    uint64_t copy; /* the number of its copy, which all the links to one file share */
    int64_t bytes; /* of the limit that it took */
    size_t path_bytes;
};

struct journal_entry {
    struct journal_record record;
    char *path;
};

struct journal {
    const struct scratch *scratch;
    int fd;
    off_t read_to;
    int64_t room;
    VEC(struct journal_entry) entries;
    struct hashmap by_path, by_copy;
    ipc_object_list ipc_objects; /* those that were there before the run */
    const char *left_out;        /* a folder whose contents are not kept, or NULL */
    int failure;                 /* an errno: changes have been missed */
};

/* Takes in the entries that are there. `limit` is in bytes. */
bool journal_open(struct journal *journal, const struct scratch *scratch, int64_t limit,
                  struct error *error);
void journal_close(struct journal *journal);

/* Whether it has been kept already, or lies where there was nothing before. */
bool journal_is_settled(const struct journal *journal, const char *path);

/* Before a change to the node itself, or its creation. */
void journal_keep(struct journal *journal, const char *path);
/* Before it is removed or replaced. */
void journal_keep_removed(struct journal *journal, const char *path);
/* Before it is renamed. */
void journal_keep_moved(struct journal *journal, const char *path);
/* Before a folder is closed to us: it is kept with all that is in it. */
void journal_keep_whole(struct journal *journal, const char *path);
/* Before a rename or a link from one path to another. */
void journal_keep_common_folder(struct journal *journal, const char *from, const char *to);
/* Before a System V object, given by its key or its id, is used. */
void journal_keep_ipc(struct journal *journal, enum ipc_kind kind, bool by_key, int number);

char *journal_copy_path(const char *scratch, uint64_t copy, char path[PATH_MAX]);
/* The System V objects that were kept, and where each one's content is. */
ipc_object_list journal_ipc_objects(const struct journal *journal);
char *journal_ipc_path(const struct journal *journal, const struct ipc_object *object,
                       char path[PATH_MAX]);

/* Left when a folder that was there before is renamed, which an overlay does not allow. */
#define NOTE_MOVED_FOLDER "movedfolder"
