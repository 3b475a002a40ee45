/* Puts the stub of arch/clock_stub.h into a process's vDSO, and sets what it does. */
#pragma once

#include "arch/clock_stub.h"

#include <stdbool.h>
#include <sys/types.h>

/* The clocks of one family move together, so they share a mode and a shift. */
enum clock_family { WALL_CLOCKS, STEADY_CLOCKS, CLOCK_FAMILIES };

struct vdso {
    const uint8_t *original; /* our own, which is the same as every process's */
    uint8_t *patched;        /* NULL if the stub does not fit */
    size_t length, stub_offset;
};

void vdso_open(struct vdso *vdso);
void vdso_close(struct vdso *vdso);
/* Only before the process has looked the functions up. Every family then asks. `memory` is its
 * /proc/PID/mem. */
void vdso_patch(const struct vdso *vdso, pid_t tid, int memory);
/* Has a family stop asking. `shift` is taken off its time from then on. */
void vdso_release(const struct vdso *vdso, pid_t tid, int memory, enum clock_family family,
                  int64_t shift);
/* CLOCK_FAMILIES for a clock of CPU time, and for one that does not exist. */
enum clock_family clock_family_of(uint64_t clock);
