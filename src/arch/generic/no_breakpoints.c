/* There are none here, so only regions can open and close a window. */
#include "arch/breakpoint.h"

#ifndef __x86_64__
const int breakpoint_byte = -1;

uint64_t breakpoint_before(uint64_t pc)
{
    return pc;
}

void breakpoint_go_back(pid_t tid)
{
    (void)tid;
}

void breakpoint_return(pid_t tid)
{
    (void)tid;
}
#endif
