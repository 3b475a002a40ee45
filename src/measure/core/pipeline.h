/*
 * Measures a core's pipeline: each kind of instruction, the pipes that they share, the width, the
 * buffers and the cost of a misprediction. Its rounds take milliseconds and are spread over the
 * whole of `measure`, so that some of them find the core alone.
 */
#pragma once

#include "model/core.h"

/* NULL where it cannot be done. No vectors wider than `vector_bytes` are used. */
struct pipeline_survey *pipeline_open(int vector_bytes);
/* On the calling thread's core. */
void pipeline_run_round(struct pipeline_survey *survey);
void pipeline_record(const struct pipeline_survey *survey, struct core *core);
void pipeline_close(struct pipeline_survey *survey);
