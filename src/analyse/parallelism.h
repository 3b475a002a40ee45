/* What the order of time samples says about threads and processes that ran side by side. */
#pragma once

#include "recording/samples.h"

/*
 * How many samples long a kernel was, from its own samples in order: over windows of at least 100,
 * the longest chain of threads that took turns, or the busiest CPU if that is more.
 */
size_t samples_span(const struct sample *samples, size_t count);

/*
 * How many processes run the hottest module, which a launcher does not, and have at least a tenth
 * of the busiest one's samples.
 */
size_t samples_busy_processes(const struct sample *samples, size_t count);
/* The busiest process's samples over the mean of the `ranks` busiest. */
double samples_imbalance(const struct sample *samples, size_t count, size_t ranks);
