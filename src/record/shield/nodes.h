/* Copying and removing what a path names: a file, a folder, a link, a pipe or a socket. */
#pragma once

#include "util/alloc.h"

#include <limits.h>
#include <sys/stat.h>

/* For paths, which are never interned here. One that does not fit becomes empty, which names
 * nothing. */
char *path_print(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);
/* What follows `folder` in `path`: "" or "/...". NULL if the path lies elsewhere. */
const char *path_below(const char *path, const char *folder);
/* Cuts the last component off. */
char *path_to_parent(char *path);
bool node_read_link(const char *path, char target[PATH_MAX]);

/* `info` with the mode under which a copy that we own allows us just what the original does. */
struct stat node_as_copy(const char *path, struct stat info);
/* A folder is copied without its entries. Holes stay holes, and without `content` all is one. The
 * copy is ours to read and write. */
bool node_copy(const char *from, const struct stat *info, const char *to, bool content);
bool node_copy_content(int from, int to, off_t size);
/* Those of users, which replace the ones that `to` had. */
void node_copy_extended_attributes(const char *from, const char *to);
/* Mode and times, and for root the owner. */
bool node_set_attributes(const char *path, const struct stat *info);
/* With all that is in it, whatever its modes. True if it is gone. */
bool node_remove_all(const char *path);
