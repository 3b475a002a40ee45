#include "record/run/perf_rings.h"

#include "arch/registers.h"
#include "util/file.h"
#include "util/log.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A user may lock 516 KiB for each CPU, over all of their processes, such as the ranks of a job. */
#define RING_PAGES 32
/* A ring of that size holds under 100 ms of samples at this period, so faster clocks get two. */
#define SHORT_PERIOD_NANOSECONDS 250000
/* Beyond the user's share, each process has its own `ulimit -l`. Where both run out, rings
 * get smaller. */
#define MIN_RING_PAGES 2

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int open_clock(size_t pages, pid_t pid, int cpu, uint64_t period, bool reports_tasks)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD,
        .sample_id_all = 1,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = reports_tasks,
        .comm = reports_tasks,
        .comm_exec = reports_tasks,
        .task = reports_tasks,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(pages * page_bytes() / 4),
    };
    /* These make a sample six times as large, which would overflow a small ring. */
    if (registers_perf_mask && pages >= RING_PAGES) {
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = registers_perf_mask;
        attributes.sample_stack_user = SNAPSHOT_STACK_WORDS * sizeof(uint32_t);
    }
    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* An inherited event can be mapped only if it is tied to one CPU. */
static bool open_ring(struct perf_rings *rings, pid_t pid, int cpu)
{
    int fd = open_clock(rings->pages, pid, cpu, rings->steady_period, true);
    if (fd < 0)
        return errno == ENODEV; /* an offline CPU */
    VEC_PUSH(rings->steady, (struct pollfd){fd, POLLIN, 0});
    void *memory =
        mmap(NULL, (rings->pages + 1) * page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    rings->over_limit = memory == MAP_FAILED && errno == EPERM;
    if (memory == MAP_FAILED)
        return false;
    int fine_fd =
        rings->fine_period ? open_clock(rings->pages, pid, cpu, rings->fine_period, false) : -1;
    VEC_PUSH(rings->list, (struct perf_ring){memory, fine_fd});
    return !rings->fine_period || (fine_fd >= 0 && !ioctl(fine_fd, PERF_EVENT_IOC_SET_OUTPUT, fd));
}

static bool open_all(struct perf_rings *rings, pid_t pid)
{
    bool ok = true;
    for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); ok && cpu < cpus; cpu++)
        ok = open_ring(rings, pid, cpu);
    if (ok && rings->list.count)
        return true;
    int cause = errno;
    perf_rings_close(rings);
    errno = cause;
    return false;
}

bool perf_rings_are_permitted(void)
{
    int fd = open_clock(MIN_RING_PAGES, 0, -1, 1000000000 / SAMPLE_HZ, false);
    return fd >= 0 && !close(fd);
}

/* The limit is applied between the scheduler's ticks, which can come late. Half of it is safe. */
double perf_rings_max_hz(void)
{
    const char *limit = file_first_line("/proc/sys/kernel/perf_event_max_sample_rate");
    return limit ? strtod(limit, NULL) / 2 : INFINITY;
}

bool perf_rings_open(struct perf_rings *rings, pid_t pid, uint64_t steady_period,
                     uint64_t fine_period)
{
    size_t most = steady_period < SHORT_PERIOD_NANOSECONDS ? 2 * RING_PAGES : RING_PAGES;
    for (size_t pages = most; pages >= MIN_RING_PAGES; pages /= 2) {
        *rings = (struct perf_rings){
            .steady_period = steady_period, .fine_period = fine_period, .pages = pages};
        if (open_all(rings, pid))
            return true;
        if (!rings->over_limit)
            return false;
    }
    log_warning("There is too little locked memory for perf_event's buffers, so this run cannot "
                "use it for sampling or counters. Raise `ulimit -l`.");
    errno = EPERM;
    return false;
}

void perf_rings_close(struct perf_rings *rings)
{
    VEC_EACH (ring, rings->list) {
        munmap(ring->memory, (rings->pages + 1) * page_bytes());
        if (ring->fine_fd >= 0)
            close(ring->fine_fd);
    }
    VEC_EACH (steady, rings->steady)
        close(steady->fd);
    VEC_FREE(rings->list);
    VEC_FREE(rings->steady);
}

void perf_rings_switch_fine_clock(struct perf_rings *rings, bool on)
{
    VEC_EACH (ring, rings->list)
        ioctl(ring->fine_fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_rings_set_fine_period(struct perf_rings *rings, uint64_t nanoseconds)
{
    rings->fine_period = nanoseconds;
    VEC_EACH (ring, rings->list)
        ioctl(ring->fine_fd, PERF_EVENT_IOC_PERIOD, &nanoseconds);
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t position, void *to,
                     size_t bytes)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t at = position % ring->data_size, first = MIN(bytes, ring->data_size - at);
    memcpy(to, data + at, first);
    memcpy((char *)to + first, data, bytes - first);
}

struct perf_record *perf_rings_take(struct perf_rings *rings, size_t cpu, uint64_t *time)
{
    struct perf_event_mmap_page *ring = rings->list.items[cpu].memory;
    struct perf_event_header header;
    struct perf_identity identity;
    uint64_t tail = ring->data_tail;
    if (tail >= __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE))
        return NULL;
    copy_out(ring, tail, &header, sizeof header);
    struct perf_record *record = alloc_zeroed(1, MAX(header.size, sizeof *record));
    copy_out(ring, tail, record, header.size);
    __atomic_store_n(&ring->data_tail, tail + header.size, __ATOMIC_RELEASE);
    if (header.type != PERF_RECORD_SAMPLE) {
        memcpy(&identity, (char *)record + header.size - sizeof identity, sizeof identity);
        *time = identity.time;
        return record;
    }
    identity = record->sample.identity;
    *time = identity.time;
    /* A new period also holds for the event that we opened, but that goes on stating its first. */
    if (identity.event == identity.copy && record->sample.period != rings->steady_period)
        record->sample.period = rings->fine_period;
    return record;
}
