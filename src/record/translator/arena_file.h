/* The memory file that holds a space's arena, and how it gets into the program. */
#pragma once

#include "record/translator/space.h"

/* The stopped thread `tid` maps one more area, and with the first the code. False, with errno, if
 * it cannot. The code that the space already has is copied in. */
bool arena_file_add_area(struct space *space, pid_t tid);
/* For a process that has ended. The code stays readable here. */
void arena_file_close(struct space *space);
