/* Only a translated run is shielded, so without a translator none of this is needed. */
#include "arch/clock_stub.h"
#include "arch/system_calls.h"

#ifndef __x86_64__
const struct system_call system_calls[1];
const size_t system_call_count = 0;
const uint32_t system_call_architecture = 0;

struct clock_stub clock_stub_of_host(void)
{
    return (struct clock_stub){0};
}
#endif
