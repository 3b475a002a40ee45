/* For a forked process that only keeps something open on roofline's behalf. */
#pragma once

#include <stdbool.h>

/* Blocks signals, and closes all descriptors but `kept` and perhaps those of memory files, so that
 * no reader of a pipe waits for it and no lock outlives roofline. */
void detach_from_roofline(int kept, bool keeps_memory_files);
