/*
 * Preloaded, it turns requests for hardware events into page-fault counters, so that shipped
 * recipes run through the real PAPI. A group holds FAKE_COUNTERS events at most.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...);

long syscall(long number, ...)
{
    static __thread long group_size;
    long (*next)(long, ...), a[6];
    *(void **)&next = dlsym(RTLD_NEXT, "syscall");
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    struct perf_event_attr attributes;
    if (number == SYS_perf_event_open &&
        ((struct perf_event_attr *)a[0])->type != PERF_TYPE_SOFTWARE) {
        const char *counters = getenv("FAKE_COUNTERS"), *log_name = getenv("FAKE_LOG");
        attributes = *(struct perf_event_attr *)a[0];
        FILE *log = log_name ? fopen(log_name, "a") : NULL;
        if (log) {
            fprintf(log, "%llx %llx\n", attributes.config, attributes.config1);
            fclose(log);
        }
        group_size = (int)a[3] < 0 ? 1 : group_size + 1;
        if (counters && group_size > strtol(counters, NULL, 10)) {
            errno = EINVAL;
            return -1;
        }
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
        attributes.config1 = attributes.precise_ip = 0;
        a[0] = (long)&attributes;
    }
    return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
