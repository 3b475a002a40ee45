/*
 * Keeps a repeated run from damaging what an earlier one left. A file that was there before is
 * never written, deleted or replaced: the run gets a scratch copy under that name instead. What the
 * run creates is removed afterwards. All state lives in the scratch folder, so ranks can share it.
 *
 * Paths are absolute. A function that returns a path gives the one to use instead, or NULL.
 */
#pragma once

#include "util/error.h"

#include <limits.h>
#include <time.h>

/* In place of a result: the call is harmless, and the kernel is to do it. */
#define SHADOW_PASS 1

struct shadow {
    const char *directory;
    struct timespec earlier_start, earlier_end; /* of the first run */
    double earlier_cpu_seconds;                 /* 0 if it is not known */
    bool shared; /* a launcher runs beside us, and its own new files are not to be copied */
    const char *read_back; /* a file of the first run's that this one read before writing it */
    pid_t caller;          /* the thread that is opening a file */
    int watcher;           /* inotify, for those that it has opened; 0 until there is one */
    string_list watched;   /* by watch number */
    const char *uncopied;  /* a file for whose copy there was no room */
    char redirected[PATH_MAX];
};

/* A private folder in $TMPDIR, or in `parent`; NULL with errno. */
const char *shadow_make_directory(const char *parent);
/* Removes the folder, and all that the runs which used it created. */
void shadow_clean_up(const char *directory);

/* Ranks that share a folder learn the first run's times from stamps in it. */
#define SHADOW_EARLIER_START "started"
#define SHADOW_EARLIER_END "ended"
void shadow_stamp(const char *directory, const char *stamp);
struct shadow shadow_shared(const char *directory);

/* Completes `read_back` and stops watching for reads. It must be called once the run is over. */
void shadow_finish(struct shadow *shadow);

const char *shadow_look(struct shadow *shadow, const char *path, bool follow);
const char *shadow_open(struct shadow *shadow, const char *path, int flags);
/* For a change to a file's size, mode or times. */
const char *shadow_change(struct shadow *shadow, const char *path);
/* For a new link or special file. */
const char *shadow_create(struct shadow *shadow, const char *path);

/* These return the call's result, 0 or minus an errno, or SHADOW_PASS. */
int shadow_make_folder(struct shadow *shadow, const char *path);
int shadow_remove(struct shadow *shadow, const char *path, bool folder);
int shadow_rename(struct shadow *shadow, const char *from, const char *to, unsigned flags);
