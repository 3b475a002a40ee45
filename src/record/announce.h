/* Tells the person, before it starts, how often the program will run and what that will cost. */
#pragma once

#include "record/profiler.h"

void announce_plan(const struct profiler *profiler);
/* Before a later run. Returns how long it is expected to take. */
double announce_run(const struct profiler *profiler, bool counted, const struct first_run *first);
