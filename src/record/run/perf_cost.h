/*
 * What a perf sample costs the thread that it interrupts. That time is charged to the code that was
 * running, and in a virtual machine it is many times what it is on bare hardware.
 */
#pragma once

/* Measures it on the calling thread, in a few milliseconds. 0 if that cannot be done. */
double perf_cost_seconds(void);
