/*
 * Region markers for `roofline profile --by region`, `--start-at` and `--stop-at`. Include this
 * header; there is nothing to link.
 *
 *     roofline_begin("solve");
 *     ...
 *     roofline_end("solve");
 *
 * Regions nest, and each thread has its own. When nobody is profiling, a marker is one test.
 * Names ending in an underscore are private, but their layout is fixed: programs built with this
 * header work with every later roofline.
 */
#ifndef ROOFLINE_H
#define ROOFLINE_H

#include <stdint.h>

#define ROOFLINE_VARIABLE_ "ROOFLINE_REGIONS_1"
#define ROOFLINE_ANNOUNCE_ 0x524f4f46 /* a prctl option that the kernel does not have */
enum { ROOFLINE_THREADS_ = 4096, ROOFLINE_NODES_ = 256, ROOFLINE_NAME_BYTES_ = 96 };

/* One region under one parent. Node 0 is the root. Times are in nanoseconds. */
struct roofline_node_ {
    uint8_t parent, child, sibling;
    uint64_t calls, elapsed, entered, first_entered;
    char name[ROOFLINE_NAME_BYTES_];
};

struct roofline_thread_ {
    int32_t pid, tid;
    uint32_t current; /* the thread's position times ROOFLINE_NODES_ plus its node, or 0 */
    uint32_t nodes, mismatches;
    uint32_t dropped, dropped_open; /* regions for which there was no node left */
    struct roofline_node_ node[ROOFLINE_NODES_];
};

struct roofline_edge_ {
    char name[ROOFLINE_NAME_BYTES_];
    uint32_t signals; /* that threads have sent themselves on entering it */
};

struct roofline_file_ {
    uint32_t threads;
    uint32_t awaited; /* 1 or 2 for the edge of a window that waits for a region. Only then is there
                         `edge`. */
    struct roofline_thread_ thread[ROOFLINE_THREADS_];
    struct roofline_edge_ edge[2];
};

#ifndef ROOFLINE_LAYOUT_ONLY_
#ifndef ROOFLINE_LINKAGE_
#define ROOFLINE_LINKAGE_ static __inline__
#endif

#if defined(__linux__) && defined(__GNUC__) && defined(__LP64__)
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Declared under names of our own, so that no feature macro or other header is needed. */
long roofline_syscall_(long number, ...) __asm__("syscall");
int roofline_clock_(int clock, long *seconds_and_nanoseconds) __asm__("clock_gettime");
int roofline_at_fork_(void (*before)(void), void (*parent)(void),
                      void (*child)(void)) __asm__("pthread_atfork");
int *roofline_errno_(void) __asm__("__errno_location");

extern int roofline_off_;
extern struct roofline_file_ *roofline_shared_;
extern __thread struct roofline_thread_ *roofline_own_;
__attribute__((weak)) int roofline_off_;
__attribute__((weak)) struct roofline_file_ *roofline_shared_;
__attribute__((weak)) __thread struct roofline_thread_ *roofline_own_;

#ifdef __cplusplus
}
#endif

static __inline__ void roofline_forked_(void)
{
    roofline_own_ = NULL;
}

static __inline__ struct roofline_file_ *roofline_map_(void)
{
    const long current_directory = -100, read_write = 2, protection = 3, shared = 1;
    const char *path = getenv(ROOFLINE_VARIABLE_);
    long fd = path ? roofline_syscall_(SYS_openat, current_directory, path, read_write) : -1;
    long address = fd < 0 ? -1
                          : roofline_syscall_(SYS_mmap, 0L, sizeof(struct roofline_file_),
                                              protection, shared, fd, 0L);
    if (fd >= 0)
        roofline_syscall_(SYS_close, fd);
    if (address == -1)
        return NULL;
    roofline_at_fork_(NULL, NULL, roofline_forked_);
    return (struct roofline_file_ *)address;
}

/* Another copy of this code, in another library, may have made this thread's record already. */
static __inline__ struct roofline_thread_ *roofline_claim_(struct roofline_file_ *file)
{
    int32_t pid = (int32_t)roofline_syscall_(SYS_getpid),
            tid = (int32_t)roofline_syscall_(SYS_gettid);
    uint32_t used = __atomic_load_n(&file->threads, __ATOMIC_ACQUIRE), at = 0;
    while (at < used && at < ROOFLINE_THREADS_ &&
           (file->thread[at].tid != tid || file->thread[at].pid != pid))
        at++;
    if (at == used)
        at = __atomic_fetch_add(&file->threads, 1, __ATOMIC_ACQ_REL);
    if (at >= ROOFLINE_THREADS_)
        return NULL;
    file->thread[at].pid = pid;
    __atomic_store_n(&file->thread[at].tid, tid, __ATOMIC_RELEASE);
    roofline_syscall_(SYS_prctl, (long)ROOFLINE_ANNOUNCE_, &file->thread[at].current);
    return &file->thread[at];
}

static __inline__ uint64_t roofline_now_(void)
{
    const int monotonic = 1;
    long now[2];
    roofline_clock_(monotonic, now);
    return (uint64_t)now[0] * 1000000000U + (uint64_t)now[1];
}

static __inline__ int roofline_is_named_(const struct roofline_node_ *node, const char *name)
{
    return !strncmp(node->name, name, ROOFLINE_NAME_BYTES_ - 1);
}

static __inline__ void roofline_push_(struct roofline_thread_ *own, const char *name)
{
    uint32_t parent = own->current % ROOFLINE_NODES_, at = own->node[parent].child;
    while (at && !roofline_is_named_(&own->node[at], name))
        at = own->node[at].sibling;
    if (own->dropped_open || (!at && own->nodes == ROOFLINE_NODES_ - 1)) {
        own->dropped++;
        own->dropped_open++;
        return;
    }
    if (!at) {
        size_t length = strlen(name);
        at = ++own->nodes;
        memcpy(own->node[at].name, name,
               length < ROOFLINE_NAME_BYTES_ ? length : ROOFLINE_NAME_BYTES_ - 1);
        own->node[at].parent = (uint8_t)parent;
        own->node[at].sibling = own->node[parent].child;
        own->node[at].first_entered = roofline_now_();
        own->node[parent].child = (uint8_t)at;
    }
    own->node[at].calls++;
    own->node[at].entered = roofline_now_();
    __atomic_store_n(&own->current,
                     (uint32_t)(own - roofline_shared_->thread) * ROOFLINE_NODES_ + at,
                     __ATOMIC_RELEASE);
}

static __inline__ void roofline_pop_(struct roofline_thread_ *own, const char *name)
{
    uint32_t current = own->current, at = current % ROOFLINE_NODES_;
    struct roofline_node_ *node = &own->node[at];
    if (own->dropped_open) {
        own->dropped_open--;
    } else if (!at) {
        own->mismatches++;
    } else {
        __atomic_store_n(&own->current, node->parent ? current - at + node->parent : 0,
                         __ATOMIC_RELEASE);
        node->elapsed += roofline_now_() - node->entered;
        own->mismatches += !roofline_is_named_(node, name);
    }
}

/* SIGURG does nothing, but stops the thread until the profiler has seen it. */
static __inline__ void roofline_meet_edge_(struct roofline_file_ *file, const char *name)
{
    const long urgent = 23, unblock = 1, set_mask = 2;
    uint32_t awaited = __atomic_load_n(&file->awaited, __ATOMIC_ACQUIRE);
    uint64_t just_it = (uint64_t)1 << (urgent - 1), mask = 0;
    if (!awaited || strncmp(file->edge[awaited - 1].name, name, ROOFLINE_NAME_BYTES_ - 1) != 0)
        return;
    __atomic_fetch_add(&file->edge[awaited - 1].signals, 1, __ATOMIC_ACQ_REL);
    roofline_syscall_(SYS_rt_sigprocmask, unblock, &just_it, &mask, sizeof mask);
    roofline_syscall_(SYS_tgkill, (long)roofline_own_->pid, (long)roofline_own_->tid, urgent);
    roofline_syscall_(SYS_rt_sigprocmask, set_mask, &mask, 0L, sizeof mask);
}

__attribute__((noinline, unused)) static void roofline_mark_(const char *name, int begins)
{
    if (!roofline_own_) {
        int saved = *roofline_errno_();
        struct roofline_file_ *none = NULL,
                              *file = __atomic_load_n(&roofline_shared_, __ATOMIC_ACQUIRE);
        if (!file && (file = roofline_map_()) != NULL)
            __atomic_compare_exchange_n(&roofline_shared_, &none, file, 0, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE);
        if (file)
            roofline_own_ = roofline_claim_(roofline_shared_);
        else
            __atomic_store_n(&roofline_off_, 1, __ATOMIC_RELAXED);
        *roofline_errno_() = saved;
    }
    if (roofline_own_ && name && begins)
        roofline_meet_edge_(roofline_shared_, name);
    if (roofline_own_ && name)
        (begins ? roofline_push_ : roofline_pop_)(roofline_own_, name);
}

/* The barrier keeps the compiler from moving work across a marker. */
#define ROOFLINE_MARK_(name, begins)                                                 \
    do {                                                                             \
        __asm__ __volatile__("" ::: "memory");                                       \
        if (__builtin_expect(!__atomic_load_n(&roofline_off_, __ATOMIC_RELAXED), 0)) \
            roofline_mark_(name, begins);                                            \
    } while (0)
#else
#define ROOFLINE_MARK_(name, begins) (void)(name)
#endif

/* Starts a region in this thread. A name has up to 95 bytes, and is copied. */
ROOFLINE_LINKAGE_ void roofline_begin(const char *name)
{
    ROOFLINE_MARK_(name, 1);
}

/* Ends this thread's innermost region, which should be the one named. */
ROOFLINE_LINKAGE_ void roofline_end(const char *name)
{
    ROOFLINE_MARK_(name, 0);
}
#endif
#endif
