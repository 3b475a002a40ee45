/* Reads the markers of roofline.h from inside the program, at the very moment of a sample. */
#pragma once

#include <stdint.h>

/* How far the search for one thread's record has got. All zeros to begin with. */
struct marker_search {
    uint32_t next;
};

void markers_open(void);
/* The `current` of thread `tid`, or 0. Safe in a signal handler. */
uint32_t markers_current(struct marker_search *search, int32_t tid);
