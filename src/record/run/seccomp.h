/* Writes seccomp filters. Each rule ends the filter with an action if it fits, and else falls
 * through. */
#pragma once

#include "util/alloc.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

typedef VEC(struct sock_filter) seccomp_filter;

/* Offsets in struct seccomp_data. A filter loads 32 bits at a time, and the low ones come first. */
#define SECCOMP_FIELD(member) offsetof(struct seccomp_data, member)
#define SECCOMP_ARGUMENT(number) (SECCOMP_FIELD(args) + ((size_t)(number)-1) * sizeof(uint64_t))

void seccomp_load(seccomp_filter *filter, size_t field);
/* Tests what was loaded last with BPF_JEQ, BPF_JGE or BPF_JSET. */
void seccomp_return_if(seccomp_filter *filter, unsigned test, uint32_t value, bool holds,
                       uint32_t action);
/* Tests a field of one system call, whose number must have been loaded, and is again after. */
void seccomp_return_if_field(seccomp_filter *filter, int call, size_t field, unsigned test,
                             uint32_t value, bool holds, uint32_t action);
/* Runs `rules`, of at most 255 statements, only if what was loaded last is `value`. */
void seccomp_add_if_equal(seccomp_filter *filter, uint32_t value, const seccomp_filter *rules);
void seccomp_return(seccomp_filter *filter, uint32_t action);

/* For the calling thread and all that it starts. Returns what seccomp(2) does. */
int seccomp_install(const seccomp_filter *filter, unsigned flags);
