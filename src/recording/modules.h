/*
 * The files that a program's code came from. A place in the code is a module and an offset in
 * its file, which stays the same from run to run while addresses and process numbers do not.
 */
#pragma once

#include "util/hashmap.h"

#include <sys/types.h>

/* The name of the memory file that roofline's own code is loaded into a program from. */
#define PROFILER_FILE_NAME "roofline-agent"
#define PROFILER_MODULE "[roofline]"
#define UNKNOWN_MODULE "[unknown]"
#define PAGE_SHIFT 12

enum module_kind {
    MODULE_FILE,
    MODULE_GENERATED, /* code made at run time by one process; its offsets are addresses */
    MODULE_SYSTEM,    /* the vDSO, and code of unknown origin */
};

struct module {
    enum module_kind kind;
    const char *path;
    pid_t pid; /* that generated it */
    int fd;    /* held open, since scripts delete what they have built and run; or -1 */
    const char *device_kernel; /* the OpenCL kernel that it is the code of, once `examined` */
    bool examined;
    bool installed;  /* by a package manager, so its user would not change it; once symbolised */
    bool is_program; /* the file that the command names, once symbolised */
};

/* For a run with a view of the file system of its own: turns a mapping's path into that of the
 * view, and says where we can open it. Both have room for PATH_MAX bytes. */
struct module_finder {
    void (*find)(void *context, char *path, char *host);
    void *context;
};

struct modules {
    struct module_finder finder; /* all zeros for the real file system */
    VEC(struct module) list;
    struct hashmap by_name;
};

struct place {
    uint64_t offset : 48, module : 16;
};

static inline uint64_t place_key(struct place place)
{
    return (uint64_t)place.module << 48 | place.offset;
}

/* `path` is as /proc/PID/maps or perf names a mapping. */
uint32_t modules_find(struct modules *modules, const char *path, pid_t pid);
/* Whether some file's name fits one of a NULL-terminated list of shell patterns. */
bool modules_include(const struct modules *modules, const char *const *patterns);
void modules_free(struct modules *modules);
