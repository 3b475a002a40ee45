/* The code that writes a block's record. A record counts only once it is committed. */
#pragma once

#include "arch/x86_64/trace_format.h"
#include "arch/x86_64/writer.h"

/* Traps if the trace is full, and otherwise starts the record. */
void trace_record_begin(struct writer *writer, const struct decoded_block *block,
                        const struct record_plan *plan, struct tracing tracing, uint32_t number);
void trace_record_capture(struct writer *writer, const struct record_plan *plan, size_t step);
void trace_record_commit(struct writer *writer, const struct record_plan *plan);
struct address trace_record_word(const struct record_plan *plan, unsigned word);
