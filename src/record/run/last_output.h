/* The output of a run that is not shown. Its end is kept, to say why the run failed. */
#pragma once

struct last_output;

/* Sets `*fd` to what the program is to write to. NULL with errno. */
struct last_output *last_output_open(int *fd);
/* Closes `*fd` too. Returns the last few lines. */
const char *last_output_close(struct last_output *output);
