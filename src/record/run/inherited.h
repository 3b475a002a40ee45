/* The descriptors that roofline was started with, which its program gets too. */
#pragma once

#include "util/alloc.h"

#include <sys/stat.h>

struct inherited {
    int fd, flags;
    off_t offset; /* -1 if it has none */
    struct stat info;
};

typedef VEC(struct inherited) inherited_list;

/* In order, without standard output and error. */
inherited_list inherited_survey(void);

static inline bool same_node(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
