#include "model/roofs.h"

#include "util/text.h"

static int64_t threads_of(const struct scope *scope)
{
    return MAX(scope->threads, 1);
}

/* Whether count `a` is a better basis than `b` for scaling to `cores`: the nearest from below. */
static bool nearer_from_below(int64_t a, int64_t b, int64_t cores)
{
    return a <= cores ? b > cores || a > b : a < b;
}

static bool nearer_from_above(int64_t a, int64_t b, int64_t cores)
{
    return nearer_from_below(-a, -b, -cores);
}

static bool has_better_basis(const compute_ceilings *ceilings,
                             const struct compute_ceiling *ceiling, int64_t cores)
{
    VEC_EACH (other, *ceilings)
        if (other->precision == ceiling->precision && other->op == ceiling->op &&
            text_equal(other->isa, ceiling->isa) &&
            nearer_from_below(threads_of(&other->scope), threads_of(&ceiling->scope), cores))
            return true;
    return false;
}

/* The ceiling of the same precision that one core runs fastest, or NULL. */
static const struct compute_ceiling *pacesetter(const compute_ceilings *ceilings, int precision,
                                                int64_t threads)
{
    const struct compute_ceiling *best = NULL;
    VEC_EACH (ceiling, *ceilings)
        if (ceiling->precision == precision && threads_of(&ceiling->scope) == threads &&
            (!best || ceiling->rate.best > best->rate.best))
            best = ceiling;
    return best;
}

struct compute_roof roofs_compute(const compute_ceilings *ceilings, int precision, const char *isa,
                                  int op, int64_t cores)
{
    struct compute_roof roof = {NAN, NULL};
    VEC_EACH (ceiling, *ceilings) {
        if ((precision != ABSENT && ceiling->precision != precision) ||
            (precision == ABSENT && ceiling->precision != PRECISION_FP64 &&
             ceiling->precision != PRECISION_FP32) ||
            (op != ABSENT && ceiling->op != op) || (isa && !text_equal(ceiling->isa, isa)))
            continue;
        double gflops = ceiling->rate.best * (double)cores / (double)threads_of(&ceiling->scope);
        /* A scaled estimate never outranks the peak that these very cores were seen to reach. */
        if (gflops <= roof.gflops || has_better_basis(ceilings, ceiling, cores))
            continue;
        const struct compute_ceiling *peak = pacesetter(ceilings, ceiling->precision, cores);
        if (peak && peak->rate.best <= gflops)
            roof = (struct compute_roof){peak->rate.best, isa || op != ABSENT ? ceiling : peak};
        else
            roof = (struct compute_roof){gflops, ceiling};
    }
    return roof;
}

bool roofs_level_is_private(const struct device *device, int level)
{
    VEC_EACH (cache, device->caches)
        if (cache->level == level && cache->shared_by_cores != ABSENT)
            return cache->shared_by_cores == 1;
    return level == LEVEL_L1 || level == LEVEL_L2 || level == LEVEL_REGISTERS;
}

/* ABSENT, which stands for every width, if no ceiling is that wide. */
static int64_t measured_width(const memory_ceilings *ceilings, int level, int64_t access_bytes)
{
    int64_t width = ABSENT;
    VEC_EACH (ceiling, *ceilings)
        if (access_bytes != ABSENT && ceiling->level == level &&
            ceiling->access_bytes >= access_bytes &&
            (width == ABSENT || ceiling->access_bytes < width))
            width = ceiling->access_bytes;
    return width;
}

static bool fits(const struct memory_ceiling *ceiling, int level, int64_t width)
{
    return ceiling->level == level && (width == ABSENT || ceiling->access_bytes == width);
}

static struct memory_roof best_patterns(const memory_ceilings *ceilings, int level, int64_t width,
                                        int64_t cores, bool scales)
{
    int64_t basis = ABSENT;
    VEC_EACH (ceiling, *ceilings) {
        int64_t threads = threads_of(&ceiling->scope);
        if (fits(ceiling, level, width) &&
            (basis == ABSENT ||
             (scales ? nearer_from_below : nearer_from_above)(threads, basis, cores)))
            basis = threads;
    }
    struct memory_roof roof = {NAN, NAN, NAN};
    double scale = scales ? (double)cores / (double)basis : 1;
    VEC_EACH (ceiling, *ceilings) {
        /* More cores can always do what fewer did, so a shared roof never falls as they grow. */
        int64_t threads = threads_of(&ceiling->scope);
        if (!fits(ceiling, level, width) || threads > basis || (scales && threads != basis))
            continue;
        roof.both = fmax(roof.both, ceiling->rate.best * scale);
        if (ceiling->read > 0)
            roof.read = fmax(roof.read, ceiling->read * scale);
        if (ceiling->written > 0)
            roof.written = fmax(roof.written, ceiling->written * scale);
    }
    return roof;
}

struct memory_roof roofs_memory(const struct device *device, int level, int64_t access_bytes,
                                int64_t cores)
{
    const memory_ceilings *ceilings = &device->measured.memory;
    return best_patterns(ceilings, level, measured_width(ceilings, level, access_bytes), cores,
                         roofs_level_is_private(device, level));
}

double roofs_registers(const struct device *device, int64_t cores)
{
    return best_patterns(&device->ideal.memory, LEVEL_REGISTERS, ABSENT, cores, true).both;
}

int64_t roofs_most_threads(const struct device *device)
{
    int64_t most = 1;
    VEC_EACH (ceiling, device->measured.compute)
        most = MAX(most, ceiling->scope.threads);
    VEC_EACH (ceiling, device->measured.memory)
        most = MAX(most, ceiling->scope.threads);
    return most;
}

int64_t roofs_cores_used(const struct profile *profile, const struct kernel *kernel)
{
    const struct machine *machine = &profile->machine;
    const struct device *device = profile_device_of(profile, kernel);
    if (device && device_is_offload(device))
        return 1;
    double threads = kernel->threads / (double)MAX(profile->nodes, 1);
    /* A helper thread that took a few samples does not make a second core. */
    int64_t cores = threads > 1 ? (int64_t)ceil(fmin(threads, 1e6) - 0.05) : 1;
    return machine->topology.cores > 0 ? MIN(cores, machine->topology.cores) : cores;
}

static double unlikeness(const struct memory_ceiling *ceiling, struct stream_mix mix)
{
    static const char *const by_streams[][5] = {
        {"load", "store*", "update"}, {"load2", "copy*", "axpy"}, {"triad*"}, {"load4"}};
    const char *pattern = ceiling->pattern ? ceiling->pattern : "load";
    double streams = 1,
           written_share = ceiling->written > 0 ? ceiling->written / ceiling->rate.best : 0;
    for (size_t i = 0; i < COUNT_OF(by_streams); i++)
        streams = text_matches_any(pattern, by_streams[i]) ? (double)i + 1 : streams;

    bool updates = text_equal(pattern, "update") || text_equal(pattern, "axpy");
    return 4 * fabs(written_share - mix.written_share) +
           0.4 * fabs(log2(streams / fmin(fmax(mix.streams, 1), 4))) +
           10 * (text_ends_with(pattern, "_nt") != mix.non_temporal) +
           (updates != mix.updates) * 0.3;
}

double roofs_typical(const struct device *device, int level, int64_t cores, struct stream_mix mix)
{
    bool scales = roofs_level_is_private(device, level);
    const struct memory_ceiling *nearest = NULL;
    VEC_EACH (ceiling, device->measured.memory) {
        if (ceiling->level != level)
            continue;
        int64_t threads = threads_of(&ceiling->scope),
                basis = nearest ? threads_of(&nearest->scope) : 0;
        if (!nearest || (scales ? nearer_from_below : nearer_from_above)(threads, basis, cores) ||
            (threads == basis && unlikeness(ceiling, mix) < unlikeness(nearest, mix)))
            nearest = ceiling;
    }
    if (!nearest)
        return NAN;
    /* One core's goes with the witness's quietest reading. Most patterns have so few windows that
     * one disturbed one can be their median. */
    double rate = cores > 1 && nearest->rate.median > 0
                      ? (nearest->rate.median + nearest->rate.best) / 2
                      : nearest->rate.best,
           share = (double)cores / (double)threads_of(&nearest->scope);
    if (scales)
        return rate * share;
    return cores > 1 && share < 1 ? fmin(rate, (double)cores * roofs_typical(device, level, 1, mix))
                                  : rate;
}
