/* Sorts x86-64's instructions into the kinds that `measure` times, and finds their operands. */
#pragma once

#include "arch/dataflow.h"

bool x86_64_dataflow(const uint8_t *bytes, size_t available, struct dataflow *flow);
