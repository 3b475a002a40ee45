/*
 * Programs read the clock through the vDSO, with no system call that could be intercepted. This
 * code goes into the unused end of a process's vDSO, in front of the kernel's own functions.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A prctl option that the kernel does not have. Its argument is a clock, its result nanoseconds. */
#define CLOCK_STUB_REQUEST 0x524f4f54

enum clock_function { STUB_CLOCK_GETTIME, STUB_GETTIMEOFDAY, STUB_TIME, STUB_FUNCTIONS };
enum clock_mode { CLOCK_AS_IT_IS, CLOCK_SHIFTED, CLOCK_ASKS };

/* Clock ids below this have a mode. Those of CPU time must stay as they are. */
#define STUB_CLOCKS 12

/* The start of the stub. Each mode is one byte, so it can change while threads run. */
struct clock_stub_data {
    int64_t shift[STUB_CLOCKS];       /* nanoseconds that are taken off a shifted clock */
    int32_t original[STUB_FUNCTIONS]; /* the kernel's functions, from the start of the stub */
    uint8_t mode[STUB_CLOCKS];
};

struct clock_stub {
    const uint8_t *bytes;
    size_t length; /* 0 where there is no stub */
    size_t entry[STUB_FUNCTIONS];
    const char *symbol[STUB_FUNCTIONS];
    /* Every C library, and Go, makes one of these calls before it looks into the vDSO. */
    struct {
        int number;
        uint32_t first_argument;
    } early_calls[2];
};

struct clock_stub clock_stub_of_host(void);
