#include "record/run/perf_cost.h"

#include "util/alloc.h"
#include "util/clock.h"
#include "util/stats.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NANOSECONDS 200000
#define INTERRUPTIONS 41
/* Between two readings of the clock, a shorter gap is no interrupt. */
#define SHORTEST_GAP_SECONDS 0.7e-6
#define MAX_SECONDS 0.03

/* Reads the clock in a loop while a sampling clock ticks. Most gaps are then its interrupts, so
 * their median is not moved by the odd wait for a CPU. */
double perf_cost_seconds(void)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NANOSECONDS,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return 0;
    double gaps[INTERRUPTIONS], last = clock_seconds(), end = last + MAX_SECONDS;
    size_t count = 0;
    while (count < COUNT_OF(gaps) && last < end) {
        double now = clock_seconds();
        if (now - last > SHORTEST_GAP_SECONDS && now - last < PERIOD_NANOSECONDS * 1e-9)
            gaps[count++] = now - last;
        last = now;
    }
    close(fd);
    return count ? stats_median(gaps, count) : 0;
}
