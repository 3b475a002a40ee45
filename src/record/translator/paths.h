/* The system calls that name files, turned aside to scratch copies where need be. */
#pragma once

#include "record/translator/thread.h"

enum path_verdict {
    PATH_NOT_ONE, /* it is another kind of call */
    PATH_UNTOUCHED,
    PATH_REDIRECTED, /* the registers are changed, and must be put back when it returns */
    PATH_ANSWERED,   /* `*result` stands for it */
};

/* The numbers of the calls, one for each `index` from 0 on, then -1. */
int paths_call_number(size_t index);
enum path_verdict paths_on_entry(struct thread *thread, long *result);
