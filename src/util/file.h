/* Reading files whole, and replacing them so that an earlier version survives any failure. */
#pragma once

#include "util/error.h"

#include <stdio.h>

/* Text gathered in memory through stdio. `bytes` and `length` are valid once it is closed. */
struct buffer {
    FILE *stream;
    char *bytes;
    size_t length;
};

FILE *buffer_open(struct buffer *buffer);
void buffer_close(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Fills a closed buffer, NUL-terminated. A file of more than `limit` bytes is refused. */
bool file_read(const char *path, size_t limit, struct buffer *content, struct error *error);
bool file_read_fd(int fd, const char *name, size_t limit, struct buffer *content,
                  struct error *error);
/* The start of a file as a string, with nothing allocated. False if it is empty or unreadable. */
bool file_read_start(const char *path, char *text, size_t size);
/* The first line of a small system file, or NULL. */
const char *file_first_line(const char *path);

/* Closes `*fd` unless it is -1, which it then becomes. */
void file_close(int *fd);
bool file_write_all(int fd, const void *bytes, size_t length);
/* Writes under a temporary name and renames. Devices and pipes are written directly. */
bool file_replace(const char *path, const struct buffer *content, struct error *error);
/* Whether file_replace can be expected to work, without touching `path`. */
bool file_check_writable(const char *path, struct error *error);
bool file_is_regular(const char *path);
/* Whether `path` exists as a device or a pipe, such as /dev/stdout. */
bool file_is_stream(const char *path);
bool file_same(const char *a, const char *b);
bool file_make_directories(const char *path);
/* An unnamed private file in $TMPDIR, or -1. */
int file_open_scratch(void);

/* A file that lives in memory and holds these bytes, or -1. */
int file_in_memory(const char *name, const void *bytes, size_t length);
/* Zeroed memory that other processes can map through `*fd`, which is to be closed. NULL with errno.
 */
void *file_share_memory(const char *name, size_t length, int *fd);

const char *path_base(const char *path);
/* From the last dot of the last component on, or "". */
const char *path_extension(const char *path);
const char *path_with_extension(const char *path, const char *extension);
