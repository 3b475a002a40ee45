/* Which functions are the program's work, and which are not. */
#pragma once

#include "analyse/groups.h"

enum role {
    ROLE_WORK,
    ROLE_WAITING,  /* threads that spin in a runtime: they add time and bytes, but do nothing */
    ROLE_PROFILER, /* our own code in the program, and counts that fell nowhere */
    ROLE_OPENCL,   /* a device's kernels, which are listed by their launches, and its driver */
};

enum role role_of(const struct groups *functions, const struct group *group);
