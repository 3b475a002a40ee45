#include "measure/opencl/walk.h"

#include "measure/harness.h"
#include "util/clock.h"
#include "util/hashmap.h"
#include "util/stats.h"

#include <string.h>
#include <sys/mman.h>

#define LINK_BYTES ((size_t)256 << 20)
#define WINDOWS 10
#define LAUNCHES 301

struct link {
    struct device_runner *runner;
    cl_mem buffer;
    size_t bytes;
};

static double copy_seconds(const struct link *link, void *host, bool to_device)
{
    const struct device_runner *runner = link->runner;
    cl_event event;
    cl_int status = to_device
                        ? runner->cl->clEnqueueWriteBuffer(runner->queue, link->buffer, CL_TRUE, 0,
                                                           link->bytes, host, 0, NULL, &event)
                        : runner->cl->clEnqueueReadBuffer(runner->queue, link->buffer, CL_TRUE, 0,
                                                          link->bytes, host, 0, NULL, &event);
    return device_runner_check(runner, status, "copying")
               ? device_runner_event_seconds(runner, event)
               : NAN;
}

static bool record_copies(const struct link *link, void *host, bool to_device, const char *pattern,
                          struct findings *findings)
{
    double rates[WINDOWS], warm_up = copy_seconds(link, host, to_device);
    if (!(warm_up > 0))
        return isnan(warm_up) ? false
                              : FAIL(link->runner->error, "the device's timer stands still");
    ARRAY_EACH (rate, rates) {
        double seconds = 0, bytes = 0;
        for (; seconds < WINDOW_SECONDS; bytes += (double)link->bytes)
            seconds += copy_seconds(link, host, to_device);
        if (isnan(*rate = bytes / seconds / GIGA))
            return false;
    }
    struct memory_ceiling ceiling = memory_ceiling_of_rate(LEVEL_HOST_LINK, NAN);
    ceiling.pattern = pattern;
    ceiling.rate = rate_of_windows(rates, WINDOWS);
    ceiling.working_set_bytes = (int64_t)link->bytes;
    findings->memory[findings->memory_count++] = ceiling;
    return true;
}

static bool record_both_ways(const struct link *link, uint64_t *host, const char *there,
                             const char *back, struct findings *findings)
{
    size_t words = link->bytes / sizeof *host, salt = findings->memory_count;
    for (size_t i = 0; i < words; i++)
        host[i] = hash_mix(i + salt);
    if (!record_copies(link, host, true, there, findings))
        return false;
    memset(host, 0, link->bytes);
    if (!record_copies(link, host, false, back, findings))
        return false;
    for (size_t i = 0; i < words; i++)
        if (host[i] != hash_mix(i + salt))
            return FAIL(link->runner->error, "data came back changed");
    return true;
}

bool test_host_link(struct device_runner *runner, const struct test_request *request,
                    struct findings *findings)
{
    size_t room = (size_t)fmin(LINK_BYTES, request->host->limits.memory_bytes / 6);
    struct link link = {runner, .bytes = test_buffer_bytes(runner, request, room, 3)};
    cl_int status;
    if (!(link.buffer = device_runner_buffer(runner, link.bytes, CL_MEM_READ_WRITE, NULL)))
        return false;
    uint64_t *pageable = aligned_alloc(HUGE_PAGE_BYTES, link.bytes);
    if (!pageable)
        return FAIL(runner->error, "the host has no memory to copy from");
    madvise(pageable, link.bytes, MADV_HUGEPAGE);
    bool ok =
        record_both_ways(&link, pageable, "to-device pageable", "from-device pageable", findings);
    free(pageable);
    /* Drivers pin the memory that they allocate for the host to map. */
    cl_mem staging =
        ok ? device_runner_buffer(runner, link.bytes, CL_MEM_ALLOC_HOST_PTR, NULL) : NULL;
    if (!staging)
        return false;
    uint64_t *pinned =
        runner->cl->clEnqueueMapBuffer(runner->queue, staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                       0, link.bytes, 0, NULL, NULL, &status);
    return device_runner_check(runner, status, "mapping pinned memory") &&
           record_both_ways(&link, pinned, "to-device pinned", "from-device pinned", findings);
}

/* This is what the host waits, so the host's clock takes it. */
bool test_launch(struct device_runner *runner, const struct test_request *request,
                 struct findings *findings)
{
    struct walk walk;
    double seconds[LAUNCHES];
    (void)request;
    if (!walk_open(&walk, runner, 1 << 20, false) || !walk_once(&walk, "nothing", walk.bytes, 1))
        return false;
    walk.launch.groups = 1;
    ARRAY_EACH (one, seconds) {
        double start = clock_seconds();
        if (isnan(device_runner_launch_seconds(runner, &walk.launch)))
            return false;
        *one = clock_seconds() - start;
    }
    findings->launch_seconds = stats_median(seconds, LAUNCHES);
    return true;
}
