/*
 * Standard input, for a program that runs more than once. A file is read again from the same
 * position. What comes from a pipe or a keyboard is recorded on its way to the first run.
 */
#pragma once

#include "util/error.h"

#include <stdint.h>

struct input;

struct input *input_create(void);
/* Sets `*fd` to what the next run is to read, or to -1 for our own standard input. */
bool input_begin_run(struct input *input, int *fd, struct error *error);
void input_end_run(struct input *input);
/* All that relaying has written so far, which is none of the program's doing. */
int64_t input_relayed_bytes(void);
/* Leaves a file at the position where the first run stopped reading. */
void input_destroy(struct input *input);
