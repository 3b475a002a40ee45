/* Chooses among the batches of trace those that the model of a core is to see, and shows them to
 * it. */
#pragma once

#include "record/translator/replay.h"

/* NULL if the machine's core has not been measured. */
struct windows *windows_create(const struct machine *machine, const struct first_run *first);
/* `region_of` gives the region of a record. */
void windows_offer(struct windows *windows, struct space *space, const struct trace_batch *batch,
                   uint32_t (*region_of)(struct space *, const struct trace_batch *,
                                         const uint64_t *));
/* The tally is complete. */
void windows_conclude(struct windows *windows, const struct tally *tally, struct costs *costs);
void windows_destroy(struct windows *windows);
void windows_forget_space(struct space *space);
