/* Named pipes that were there before the program, and that it reads. Each opening is replayed in
 * turn. */
#pragma once

#include "record/run/relay.h"
#include "util/alloc.h"

#include <sys/types.h>

struct named_pipe {
    char *path;
    struct relay *relay;
    bool used;    /* by the run at hand */
    pid_t opener; /* the thread that is opening its replay, or 0 */
    int holder;   /* keeps that opening from blocking */
};

typedef VEC(struct named_pipe) named_pipe_list;

/* Whether the command or a variable names one, or one lies under the current folder. Only then is
 * it worth watching every file that the program opens. */
bool named_pipes_are_near(char *const *argv);

/* For a native run: what it is to read in place of the pipe, or -1. The caller closes it. */
int named_pipes_open(named_pipe_list *pipes, const char *path);
/* The next opening of this path that the run at hand has not had, or NULL. */
struct named_pipe *named_pipes_next(named_pipe_list *pipes, const char *path);
bool named_pipes_include(const named_pipe_list *pipes, const char *path);
void named_pipes_end_run(named_pipe_list *pipes);
void named_pipes_free(named_pipe_list *pipes);
