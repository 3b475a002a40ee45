/* Elsewhere only perf_event_open gives samples. */
#include "arch/registers.h"

bool registers_user_address(pid_t tid, uint64_t *address)
{
    (void)tid;
    *address = 0;
    return false;
}
