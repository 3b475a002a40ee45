/* Elsewhere only perf_event_open gives samples. */
#include "arch/registers.h"

bool registers_user_address(pid_t tid, uint64_t *address)
{
    (void)tid;
    *address = 0;
    return false;
}

bool registers_snapshot(pid_t tid, uint32_t *words, size_t count)
{
    (void)tid;
    (void)words;
    (void)count;
    return false;
}

const uint64_t registers_perf_mask = 0;

void registers_from_perf(const uint64_t *values, uint32_t *words)
{
    (void)values;
    (void)words;
}
