/* One address space of the program: its arena, its code cache, and its threads' areas. */
#pragma once

#include "record/mappings.h"
#include "record/translator/codecache.h"
#include "record/translator/run.h"

struct area {
    struct thread_area *memory;
    bool in_use; /* a later thread takes over a free one, and adds to its counters */
};

struct space {
    pid_t pid;

    int users;
    int arena_fd, memory_fd;
    uint8_t *arena;
    VEC(struct area) areas;
    struct codecache cache;
    struct counted_run *run;
    /* For replay.c. */
    VEC(struct replayed *) replayed, last_replayed; /* the latter by block */
    struct hashmap replayed_index, region_by_markers;
    uint64_t leader_region;      /* where its first thread's markers keep their region, or 0 */
    uint32_t first_region_block; /* those before it were translated before any marker ran */
    void *watch; /* the observer's state while it wants to see accesses, else NULL */
    uint64_t *trace_copy;
    mapping_list mappings;
    /* The program's memory as last read, good for one lookup. */
    uint64_t window_start;
    size_t window_length;
    uint8_t window[8192];
};

/* With one user, and as yet no arena. */
struct space *space_create(pid_t pid, struct counted_run *run);
/* The stopped thread `tid` maps the arena, or enlarges it, if no area is free. */
bool space_take_area(struct space *space, pid_t tid, size_t *index, struct error *error);
/* Tells all threads, present and to come, where the first thread's markers keep their region. */
void space_set_leader(struct space *space, uint64_t address);
/* From now on every block writes its region to the trace. */
void space_trace_regions(struct space *space);
/* When its last user has left, its counts go to the tally and it is freed. */
void space_leave(struct space *space);

struct lookup space_look_up(struct space *space, pid_t tid, uint64_t pc, bool indirect);
/* Drops translations of a range that is being unmapped or reprotected. True if it held code. */
bool space_forget(struct space *space, uint64_t start, uint64_t length);
size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t length);
