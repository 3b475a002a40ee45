/*
 * Takes a window of a thread's run through the parts of a core that do not depend on time: the
 * branch predictor, L1, the TLB and the prefetchers. It keeps stretches of its second half.
 */
#pragma once

#include "core/trace.h"
#include "model/machine.h"

#define MAX_ELEMENTS 16

/* What one instruction touched: so many ranges of its access's size. */
struct touched {
    uint64_t addresses[MAX_ELEMENTS];
    uint8_t count; /* 0 if the address is not known, or follows from the code */
};

struct observer *observer_create(struct core_trace *trace, const struct device *device);
/* The window stands for `weight` others. */
void observer_begin_window(struct observer *observer, double weight);
/* What follows is counted, and some of it is kept. */
void observer_end_warming(struct observer *observer);
/* `touched` has an item for each of the block's instructions. */
void observer_see_block(struct observer *observer, uint32_t number, const struct touched *touched);
void observer_destroy(struct observer *observer);
