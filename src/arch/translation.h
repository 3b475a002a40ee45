/*
 * All that the translator needs of an instruction set. To fill it for another is to write these:
 *
 *   translate.h     decodes a block, and writes its translation with counters and marks
 *   trace_format.h  what a block writes to the trace, and the accesses that follow from it
 *   context.h       a stopped thread's registers, and its passage in and out of translated code
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/host/context.h"
#include "arch/x86_64/translate.h"
#else
#error "There is no translator for this architecture."
#endif
