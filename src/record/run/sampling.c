#include "record/run/sampling.h"

#include "record/run/trace.h"
#include "recording/samples.h"
#include "util/clock.h"

#include <math.h>
#include <string.h>

#define MAX_SAMPLES_A_STOP 32
#define STAT_FIELDS_FROM_STATE_TO_CPU 36

void sampling_interrupt(struct sampling *sampling, pid_t tid)
{
    char text[1024];
    const char *field = !sampling->pending && trace_read_proc(tid, "stat", text, sizeof text)
                            ? strrchr(text, ')')
                            : NULL;
    if (!field || field[2] != 'R')
        return;
    for (int i = 0; field && i <= STAT_FIELDS_FROM_STATE_TO_CPU; i++)
        field = strchr(field + 1, ' ');
    sampling->cpu = field ? (uint32_t)strtoul(field, NULL, 10) : 0;
    sampling->pending = trace_request(PTRACE_INTERRUPT, tid, 0);
}

int sampling_due(struct sampling *sampling, pid_t tid)
{
    double used = trace_cpu_seconds(tid);
    double due = used > 0 ? floor((used - sampling->credited_seconds) * SAMPLE_HZ) : 1;
    sampling->credited_seconds += due / SAMPLE_HZ;
    return (int)fmin(due, MAX_SAMPLES_A_STOP);
}

double sampling_next_tick(double tick)
{
    return fmax(tick + 1.0 / SAMPLE_HZ, clock_seconds() + 0.5 / SAMPLE_HZ);
}
