/* Sampling by perf_event_open. An inherited event can be mapped only if it is tied to one CPU. */
#include "record/time/sampler.h"


#include "record/run/interrupt.h"
#include "util/clock.h"

#include <errno.h>
#include <linux/perf_event.h>

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define RING_PAGES 32
/* A sample's region is the one that its thread is in when we get to it, so then we hurry. */
#define DRAIN_SECONDS_FOR_REGIONS 0.002
#define DRAIN_SECONDS 0.01

/* The fields that SAMPLE_TYPE puts into a sample, and at the end of every other record. */
#define SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
struct record_id {
    uint32_t pid, tid;
    uint64_t time;
};

struct record {
    struct perf_event_header header;
    union {
        struct {
            uint64_t address;
            struct record_id id;
        } sample;
        struct {
            uint32_t pid, tid;
            uint64_t start, length, offset; /* then the path */
        } map;
        struct {
            uint32_t pid, parent_pid, tid;
        } task;
        struct {
            uint64_t id, count;
        } lost;
    };
};

struct pending {
    uint64_t time, arrival;
    uint32_t cpu;
    struct record *record; /* NULL for a report from the events */
    struct event report;
};

struct process {
    mapping_list mappings;
    int threads;
};

struct perf {
    struct child *child;
    struct modules *modules;
    const struct event_source *events;
 const struct region_lookup *regions;
    struct timing *timing;
    size_t page_bytes;
    VEC(struct pollfd) fds;
    VEC(struct perf_event_mmap_page *) rings;
    VEC(struct pending) pending;
    uint64_t arrivals;
    VEC(struct process) processes;
    struct hashmap by_pid;
};

static void release(struct perf *perf)
{
    VEC_EACH (ring, perf->rings)
        munmap(*ring, (RING_PAGES + 1) * perf->page_bytes);
    VEC_EACH (fd, perf->fds)
        close(fd->fd);
    VEC_EACH (process, perf->processes)
        VEC_FREE(process->mappings);
    VEC_FREE(perf->rings);
    VEC_FREE(perf->fds);
    VEC_FREE(perf->pending);
    VEC_FREE(perf->processes);
    hashmap_free(&perf->by_pid);
    free(perf);
}

static bool open_ring(struct perf *perf, int cpu)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / SAMPLE_HZ,
        .sample_type = SAMPLE_TYPE,
        .sample_id_all = 1,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(RING_PAGES / 4 * perf->page_bytes),
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, perf->child->pid, cpu, -1,
                          PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ENODEV; /* an offline CPU */
    VEC_PUSH(perf->fds, (struct pollfd){fd, POLLIN, 0});
    void *ring =
        mmap(NULL, (RING_PAGES + 1) * perf->page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring != MAP_FAILED)
        VEC_PUSH(perf->rings, ring);
    return ring != MAP_FAILED;
}

static struct process *process_of(struct perf *perf, uint32_t pid)
{
    uint32_t index = hashmap_get(&perf->by_pid, pid);
    if (index != NO_INDEX)
        return &perf->processes.items[index];
    hashmap_put(&perf->by_pid, pid, (uint32_t)perf->processes.count);
    return VEC_GROW(perf->processes, 1);
}

static void *attach(struct child *child, struct run *run)
{
    struct perf *perf = alloc_zeroed(1, sizeof *perf);
    *perf = (struct perf){child, &run->recording->modules, run->events, run->regions, &run->timing, .page_bytes = (size_t)sysconf(_SC_PAGESIZE)};
    process_of(perf, (uint32_t)child->pid)->threads = 1;
    bool ok = true;
    for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); ok && cpu < cpus; cpu++)
        ok = open_ring(perf, cpu);
    if (ok && perf->rings.count)
        return perf;
    int cause = errno;
    release(perf);
    errno = cause;
    return NULL;
}

static void on_fork(struct perf *perf, const struct record *record)
{
    perf->timing->outcome.threads++;
    process_of(perf, record->task.pid)->threads++;
    if (record->task.pid == record->task.parent_pid)
        return;
    perf->timing->outcome.processes++;
    mapping_list inherited = process_of(perf, record->task.parent_pid)->mappings;
    struct process *child = process_of(perf, record->task.pid);
    child->mappings.count = 0;
    VEC_EACH (mapping, inherited)
        VEC_PUSH(child->mappings, *mapping);
}

static void on_map(struct perf *perf, const struct record *record)
{
    struct mapping added =
        mapping_make(perf->modules, (pid_t)record->map.pid, (const char *)(&record->map + 1),
                     record->map.start, record->map.start + record->map.length, record->map.offset);
    mapping_list *mappings = &process_of(perf, record->map.pid)->mappings;
    size_t kept = 0;
    VEC_EACH (mapping, *mappings)
        if (mapping->start < added.start || mapping->end > added.end)
            mappings->items[kept++] = *mapping;
    mappings->count = kept;
    VEC_PUSH(*mappings, added);
}

static bool is_in_window(const struct perf *perf, uint64_t time)
{
    const struct child *child = perf->child;
    return child->window_start && (double)time * 1e-9 >= child->window_start &&
           (!child->end || (double)time * 1e-9 <= child->end);
}

static void apply(struct perf *perf, const struct record *record, uint32_t cpu)
{
    switch (record->header.type) {
    case PERF_RECORD_SAMPLE: {
        const mapping_list *mappings = &process_of(perf, record->sample.id.pid)->mappings;
        struct place place = mappings_place(mappings, perf->modules, record->sample.address);
        const struct record_id *id = &record->sample.id;
        uint32_t region =
            region_of_thread(perf->regions, (pid_t)id->pid, (pid_t)id->tid);
        if (is_in_window(perf, id->time))
            samples_add(&perf->timing->samples,
                        (struct sample){place, id->tid, id->pid, cpu, region,
                                        (float)((double)id->time * 1e-9 - perf->child->start)});
        break;
    }
    case PERF_RECORD_MMAP:
        on_map(perf, record);
        break;
    case PERF_RECORD_COMM:
        if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
            process_of(perf, record->task.pid)->mappings.count = 0;
        break;
    case PERF_RECORD_FORK:
        on_fork(perf, record);
        break;
    case PERF_RECORD_EXIT: {
        struct process *process = process_of(perf, record->task.pid);
        if (!--process->threads)
            VEC_FREE(process->mappings);
        break;
    }
    case PERF_RECORD_LOST:
        perf->timing->samples.lost += record->lost.count;
        break;
    default:
        break;
    }
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t position, void *to,
                     size_t bytes)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t at = position % ring->data_size, first = MIN(bytes, ring->data_size - at);
    memcpy(to, data + at, first);
    memcpy((char *)to + first, data, bytes - first);
}

static void empty_ring(struct perf *perf, uint32_t cpu)
{
    struct perf_event_mmap_page *ring = perf->rings.items[cpu];
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), tail = ring->data_tail;
    while (tail < head) {
        struct perf_event_header header;
        struct record_id id;
        copy_out(ring, tail, &header, sizeof header);
        copy_out(ring, tail + header.size - sizeof id, &id, sizeof id);
        struct record *record = alloc_zeroed(1, MAX(header.size, sizeof *record));
        copy_out(ring, tail, record, header.size);
        VEC_PUSH(perf->pending, (struct pending){id.time, perf->arrivals++, cpu, .record = record});
        tail += header.size;
    }
    __atomic_store_n(&ring->data_tail, tail, __ATOMIC_RELEASE);
}

static int by_time(const void *a, const void *b)
{
    const struct pending *x = a, *y = b;
    return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->arrival, y->arrival);
}

/* A sample may depend on a mapping that another CPU recorded, so the newest records wait. */
static void drain(struct perf *perf, bool all)
{
    uint64_t horizon = all ? UINT64_MAX : (uint64_t)(clock_seconds() * 1e9);
    for (uint32_t cpu = 0; cpu < perf->rings.count; cpu++)
        empty_ring(perf, cpu);
    for (struct event report = {.last_call = all};
         perf->events && perf->events->next(perf->events->context, &report);)
        VEC_PUSH(perf->pending, (struct pending){report.time, perf->arrivals++, .report = report});
    VEC_SORT(perf->pending, by_time);
    size_t kept = 0;
    VEC_EACH (pending, perf->pending) {
        if (pending->time > horizon) {
            perf->pending.items[kept++] = *pending;
            continue;
        }
        if (pending->record)
            apply(perf, pending->record, pending->cpu);
        else if (perf->events && (!pending->report.amount || is_in_window(perf, pending->time)))
            perf->events->take(
                perf->events->context, &pending->report,
                mappings_place(&process_of(perf, (uint32_t)pending->report.pid)->mappings,
                               perf->modules, pending->report.address));
        free(pending->record);
    }
    perf->pending.count = kept;
}

static void reap(struct perf *perf)
{
    int status;
    struct rusage usage;
    for (pid_t pid; !perf->child->reaped && (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;)
        if (pid == perf->child->pid) /* any other is an orphan of the program */
            launch_reaped(perf->child, status, &usage, &perf->timing->outcome);
}

static void follow(void *state)
{
    struct perf *perf = state;
    for (reap(perf); !perf->child->reaped && launch_tick(perf->child) != WINDOW_AFTER; reap(perf)) {
        drain(perf, false);
        /* Once the first thread has gone the events report a hang-up, and would never block. */
        bool marked = perf->regions && perf->regions->in_use(perf->regions->context);
 bool hung_up = perf->fds.items[0].revents & POLLHUP;
        interrupt_wait(perf->fds.items, hung_up ? 0 : perf->fds.count,
                       marked ? DRAIN_SECONDS_FOR_REGIONS : DRAIN_SECONDS);
    }
    drain(perf, true);
    release(perf);
}

const struct sampler perf_sampler = {"perf_event", attach, follow};
