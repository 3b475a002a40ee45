/* Breakpoints at the entries of the functions that open and close the window. */
#pragma once

#include "record/hooks.h"

/* What a breakpoint is for: an edge, or this. The dynamic loader calls an empty function once it
 * has mapped new libraries, before any of their code runs. */
#define AT_NEW_LIBRARIES EDGE_COUNT
#define NO_BREAKPOINT (-1)

struct breakpoints {
    struct modules *modules;
    const char *const *names; /* by edge */
    struct hashmap searched;  /* modules */
    VEC(struct breakpoint) list;
    /* Told of each byte of code that is changed. May be NULL. */
    void (*on_change)(void *context, pid_t tid, uint64_t address);
    void *context;
};

/* Leaves the process of thread `tid` with those that it takes to notice the edge `awaited`, or with
 * none for NO_BREAKPOINT. */
void breakpoints_set(struct breakpoints *breakpoints, pid_t tid, int awaited);
/* A bit for each thing that one at this address is or was for. */
int breakpoints_at(struct breakpoints *breakpoints, pid_t tid, uint64_t address);
bool breakpoints_have_found(const struct breakpoints *breakpoints, enum edge edge);
void breakpoints_free(struct breakpoints *breakpoints);
