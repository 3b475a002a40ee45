/*
 * The descriptors of a program that runs more than once, standard input among them. A file is read
 * again from the same position, and what comes from a pipe or a keyboard is replayed. Only the
 * first run writes to the files and pipes that the shell opened for writing.
 */
#pragma once

#include "record/run/launch.h"

struct input;

struct input *input_create(bool with_standard_input);
/* Adds what the next run is to have in place of our own descriptors. */
bool input_begin_run(struct input *input, replacement_list *replacements, struct error *error);
void input_end_run(struct input *input);
/* Leaves each file at the position where the first run stopped reading. */
void input_destroy(struct input *input);
