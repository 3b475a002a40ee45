/*
 * How far a profile's runs have got. A terminal has one line that is kept up to date. A log gets a
 * new line now and then, and none from a job that is soon over.
 */
#pragma once

#include "record/collector.h"

struct progress {
    bool on_terminal;
    double start, interval, due; /* the first and last by clock_seconds */
};

struct progress progress_begin(void);
/* To be called often. `run` is the `number`th, from 1, of `planned`, and began `seconds` ago.
 * `expected_seconds` is 0 if nobody knows how long it will take. */
void progress_show(struct progress *progress, const struct run *run, int number, int planned,
                   const struct child *child, double expected_seconds);
