#include "measure/opencl/walk.h"

#include "measure/cache_sizes.h"
#include "util/text.h"

#define MIB ((size_t)1 << 20)
#define FIRST_SWEEP_BYTES ((size_t)16 << 10)

/* Far beyond the caches, as far as the device has room. A GPU's driver may report only its L1. */
static size_t bytes_beyond_caches(const struct device_runner *runner,
                                  const struct test_request *request, int count)
{
    size_t cache = device_runner_property(runner, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    size_t wanted = runner->is_cpu ? MAX(512 * MIB, cache * MAX(runner->units, 16)) : 2048 * MIB;
    return test_buffer_bytes(runner, request, MIN(wanted, 4096 * MIB), count);
}

static double try_global(void *context)
{
    struct walk *walk = context;
    return walk_once(walk, "load", walk->bytes, 1)
               ? device_runner_rate(walk->runner, &walk->launch, 2).best
               : NAN;
}

static bool record_global(struct walk *walk, const char *pattern, size_t stream_bytes, int read,
                          int written, struct findings *findings)
{
    int streams = read + written;
    size_t working_set = stream_bytes * (size_t)(text_equal(pattern, "update") ? 1 : streams);
    return walk_once(walk, pattern, stream_bytes, streams) &&
           walk_record(walk, LEVEL_DRAM, pattern, working_set, (double)written / streams, findings);
}

bool test_global_memory(struct device_runner *runner, const struct test_request *request,
                        struct findings *findings)
{
    struct walk walk;
    size_t bytes = bytes_beyond_caches(runner, request, 2);
    if (!walk_open(&walk, runner, bytes, true) ||
        !walk_search(&walk, try_global, runner->is_cpu ? 3 : 12))
        return false;
    uint32_t sum = walk_sum(&walk, bytes);
    return record_global(&walk, "store", bytes, 0, 1, findings) &&
           record_global(&walk, "load", bytes, 1, 0, findings) &&
           device_runner_verify(runner, &walk.launch, walk.sums, sum) &&
           record_global(&walk, "load4", bytes / 4, 4, 0, findings) &&
           device_runner_verify(runner, &walk.launch, walk.sums, sum) &&
           record_global(&walk, "triad", bytes / 2, 2, 1, findings) &&
           walk_verify(&walk, walk.b, bytes / 2, sum) &&
           record_global(&walk, "copy", bytes, 1, 1, findings) &&
           record_global(&walk, "update", bytes, 1, 1, findings) &&
           walk_verify(&walk, walk.b, bytes,
                       sum + (uint32_t)(bytes / sizeof(uint32_t) * (size_t)walk.launch.count));
}

static double rate_of_loads(struct walk *walk, const char *kernel, size_t bytes)
{
    return walk_repeatedly(walk, kernel, bytes)
               ? device_runner_rate(walk->runner, &walk->launch, 2).best
               : NAN;
}

static double try_nearest_cache(void *walk)
{
    return rate_of_loads(walk, "load", FIRST_SWEEP_BYTES);
}

/* A CPU device has the host's caches, whose plateaus can lie too close to tell apart. */
static void cache_sizes_of_host(const struct topology *host, struct cache_size *sizes)
{
    for (int level = 0; level < CACHE_LEVELS; level++) {
        int64_t size = host->kinds.items[0].caches[level].size_bytes,
                inner = level ? sizes[level - 1].usable_bytes : 0;
        sizes[level] = (struct cache_size){
            size, size > 0 ? MIN(size / 2, inner > 0 ? 8 * inner : size) : ABSENT};
    }
}

bool test_caches(struct device_runner *runner, const struct test_request *request,
                 struct findings *findings)
{
    struct walk walk;
    struct cache_size sizes[CACHE_LEVELS];
    bool sizes_known =
        runner->is_cpu && request->host->kinds.items[0].caches[LEVEL_L1].size_bytes > 0;
    if (!walk_open(&walk, runner, MIN(bytes_beyond_caches(runner, request, 1), 1024 * MIB),
                   false) ||
        !walk_search(&walk, try_nearest_cache, runner->is_cpu ? 3 : 8))
        return false;
    for (size_t bytes = FIRST_SWEEP_BYTES; bytes <= walk.bytes; bytes *= sizes_known ? 4 : 2) {
        double rate = rate_of_loads(&walk, "load", bytes);
        if (isnan(rate))
            return false;
        findings->sweep[findings->sweep_count++] = (struct sweep_point){NULL, (int64_t)bytes, rate};
    }
    if (sizes_known)
        cache_sizes_of_host(request->host, sizes);
    else
        cache_sizes_find(findings->sweep, findings->sweep_count, sizes);
    for (int level = 0; level < CACHE_LEVELS; level++) {
        if (sizes[level].best_bytes == ABSENT)
            continue;
        size_t bytes =
            MIN(MAX((size_t)1 << (int)log2((double)sizes[level].best_bytes), FIRST_SWEEP_BYTES),
                walk.bytes);
        if (!walk_repeatedly(&walk, "load", bytes) ||
            !walk_record(&walk, level, "load", bytes, 0, findings))
            return false;
        findings->usable_bytes[level] = sizes[level].usable_bytes;
    }
    return true;
}

static double try_local(void *walk)
{
    return rate_of_loads(walk, "load_local", WALK_LOCAL_BYTES);
}

bool test_local_memory(struct device_runner *runner, const struct test_request *request,
                       struct findings *findings)
{
    struct walk walk;
    (void)request;
    return device_runner_property(runner, CL_DEVICE_LOCAL_MEM_SIZE) < WALK_LOCAL_BYTES ||
           (walk_open(&walk, runner, MIB, false) &&
            walk_search(&walk, try_local, runner->is_cpu ? 2 : 8) &&
            walk_repeatedly(&walk, "load_local", WALK_LOCAL_BYTES) &&
            walk_record(&walk, LEVEL_LOCAL, "load", WALK_LOCAL_BYTES, 0, findings));
}
