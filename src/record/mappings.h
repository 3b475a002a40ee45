/* Where modules lie in a process, which turns an address into a place. */
#pragma once

#include "recording/modules.h"

/* Executable memory of one process. */
struct mapping {
    uint64_t start, end, offset;
    uint32_t module;
    bool changeable; /* writable or shared: its code can change with no system call */
    bool shared;
};

typedef VEC(struct mapping) mapping_list;

struct mapping mapping_make(struct modules *modules, pid_t pid, const char *path, uint64_t start,
                            uint64_t end, uint64_t offset);
/* Replaces the list with what the kernel says now. `tid` is any live thread of process `pid`. */
bool mappings_read(mapping_list *mappings, struct modules *modules, pid_t pid, pid_t tid);
/* Later entries cover earlier ones. */
const struct mapping *mappings_find(const mapping_list *mappings, uint64_t address);
struct place mapping_place(const struct mapping *mapping, uint64_t address);
/* For an address that may lie in no mapping. */
struct place mappings_place(const mapping_list *mappings, struct modules *modules,
                            uint64_t address);
