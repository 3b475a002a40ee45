/*
 * A look at the state of the core that the calling thread is on. It takes about 8 microseconds, too
 * few for the clock to change. A guest cannot see that its virtual CPU is one hardware thread of a
 * core whose other thread is busy, except that it then issues half as many instructions a cycle.
 */
#pragma once

struct witness {
    double clock_ghz, nops_per_cycle;
};

double witness_clock_ghz(void);
struct witness witness_read(void);

/* The memory system has neighbours too. This is the time of a load that no cache has, or NAN where
 * a program cannot empty a line. It takes as long as a reading, and only one thread may call it. */
double witness_memory_seconds(void);
