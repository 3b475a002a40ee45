/*
 * A private view of the file system, for where the kernel will not give us an overlay. The real
 * files are only ever read. Whatever is to change gets a node in a tree of our own, where the
 * kernel then does the program's call as it would have on the real one.
 *
 * A folder in that tree has an origin: the real folder in which a name is looked up until it has
 * been pinned. From then on only our tree says whether the name exists. A pinned file starts as a
 * placeholder, which holds the real file's path and can be renamed or removed at no cost.
 *
 * Paths are those of the view: absolute, with no link in them but perhaps the last component.
 */
#pragma once

#include "record/shield/scratch.h"

struct mirror {
    const struct scratch *scratch;
    const char *base, *root;
    int64_t largest_copy;
    /* Real nodes in temporary folders that were made since then are the launcher's; or 0. */
    struct timespec launched;
    VEC(struct moved_folder) moved;
};

/* Where a path of the view leads. */
struct mirror_node {
    char host[PATH_MAX];
    struct stat info;
    bool exists;
    bool is_private; /* it is in our tree */
    bool is_exempt;  /* it is real, and the program may change it */
};

/* `base` is a new folder, unless another rank has made it. */
bool mirror_open(struct mirror *mirror, const struct scratch *scratch, const char *base,
                 int64_t largest_copy);
void mirror_close(struct mirror *mirror);

void mirror_start(const struct mirror *mirror, struct mirror_node *node);
/* From a folder to one of its entries. */
void mirror_step(const struct mirror *mirror, struct mirror_node *node, const char *name);
/* Turns the path that the kernel gives for an open file or folder into that of the view. */
void mirror_to_view(const struct mirror *mirror, char path[PATH_MAX]);

/* These set `host` to the place in our tree, and fail with errno. */

/* For a name that is to be made, or a file that is to be removed or replaced. */
bool mirror_pin(const struct mirror *mirror, const char *path, char host[PATH_MAX]);
/* For a node that is to change. Without `content` a file gets only its size. */
bool mirror_copy(const struct mirror *mirror, const char *path, bool content, char host[PATH_MAX]);
/* For a folder that is to be listed, or anything that is to be removed or replaced. */
bool mirror_pin_entries(const struct mirror *mirror, const char *path, char host[PATH_MAX]);
/* For a node that is to be renamed. */
bool mirror_pin_moved(struct mirror *mirror, const char *path, char host[PATH_MAX]);
/* Leaves nothing there. */
bool mirror_clear(const struct mirror *mirror, const char *path, char host[PATH_MAX]);

/* The file that stands for a real one with several names, under all of them. */
char *mirror_alias_path(const struct mirror *mirror, const struct stat *real, char path[PATH_MAX]);
