/* Chooses among the batches of trace those that the model of a core is to see, and shows them to
 * it. */
#pragma once

#include "record/translator/replay.h"

/* NULL if the machine's core has not been measured. */
struct windows *windows_create(const struct machine *machine, const struct first_run *first);
typedef uint32_t region_finder(struct space *space, const struct trace_batch *batch,
                               const uint64_t *record);
/* The first block of the batch has been replayed `runs` times. */
void windows_offer(struct windows *windows, struct space *space, const struct trace_batch *batch,
                   int64_t runs, region_finder *region_of);
/* The tally is complete. */
void windows_conclude(struct windows *windows, const struct tally *tally, struct costs *costs);
void windows_destroy(struct windows *windows);
void windows_forget_space(struct space *space);
