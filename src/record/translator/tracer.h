/* The counted run: follows every thread and process of the program through the translator. */
#pragma once

#include "record/translator/run.h"

/* An interrupt ends the run early, and is no failure here. */
bool tracer_run(const struct launch *launch, struct counted_run *run, struct error *error);
