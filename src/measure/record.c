#include "measure/record.h"

#include "util/stats.h"
#include "util/text.h"

/* The clock moves within a window, so the best window's rate over its clock may be off by a tenth
 * either way. This is the most that two windows reached. */
static double confirmed_per_cycle(const struct probe *probe)
{
    number_list rates = {0};
    VEC_EACH (window, probe->windows)
        if (probe->trial.in_core && !window->disturbed)
            VEC_PUSH(rates, window->rate / window->clock_ghz);
    stats_median(rates.items, rates.count);
    const struct window *best = probe_best(probe);
    double rate = rates.count > 2 ? rates.items[rates.count - 2] : best->rate / best->clock_ghz;
    VEC_FREE(rates);
    return rate / (double)probe->team->scope.threads;
}

static struct rate rate_of(const struct probe *probe, double weight)
{
    number_list rates = {0};
    VEC_EACH (window, probe->windows)
        VEC_PUSH(rates, window->rate * weight);
    struct rate rate = rate_of_windows(rates.items, rates.count);
    rate.clock_ghz = probe_best(probe)->clock_ghz;
    rate.per_cycle = weight * confirmed_per_cycle(probe);
    VEC_FREE(rates);
    return rate;
}

static struct compute_ceiling compute_ceiling_of(const struct probe *probe)
{
    const struct compute_loop *loop = probe->trial.compute;
    return (struct compute_ceiling){loop->precision, loop->isa,
                                    loop->role == ROLE_IDEAL ? ABSENT : (int)loop->op,
                                    probe->team->scope, rate_of(probe, loop->flops)};
}

static struct memory_ceiling memory_ceiling_of(const struct probe *probe)
{
    const struct memory_loop *loop = probe->trial.memory;
    struct traffic traffic = pattern_traffic(loop->pattern, probe->level);
    struct traffic asked = pattern_traffic(loop->pattern, LEVEL_L1);
    double stream_rate = probe_best(probe)->rate;
    int64_t stream_bytes = (int64_t)harness_stream_bytes(loop->pattern, probe->trial.thread_bytes);
    return (struct memory_ceiling){
        .level = probe->level,
        .pattern = loop->pattern->name,
        .scope = probe->team->scope,
        .rate = rate_of(probe, probe_weight(probe)),
        .read = stream_rate * traffic.read,
        .written = stream_rate * traffic.written,
        .requested = stream_rate * (asked.read + asked.written),
        .access_bytes = loop->access_bytes,
        .working_set_bytes =
            stream_bytes * pattern_streams(loop->pattern) * probe->team->scope.threads,
    };
}

/* The ideal ceilings are the best of all register-only loops, whatever their role. */
static void record_ideals(const struct survey *survey, const struct team *team,
                          struct device *device)
{
    const struct probe *fastest[PRECISION_COUNT] = {0}, *busiest = NULL;
    double most_bytes = 0;
    VEC_EACH (probe, survey->probes) {
        const struct compute_loop *loop = probe->trial.compute;
        if (probe->team != team || !loop)
            continue;
        double rate = probe_best(probe)->rate;
        const struct probe *rival = fastest[loop->precision];
        if (!rival || rate * loop->flops > probe_best(rival)->rate * probe_weight(rival))
            fastest[loop->precision] = probe;
        if (rate * loop->register_bytes > most_bytes) {
            most_bytes = rate * loop->register_bytes;
            busiest = probe;
        }
    }
    ARRAY_EACH (probe, fastest)
        if (*probe)
            VEC_PUSH(device->ideal.compute, compute_ceiling_of(*probe));
    if (busiest)
        VEC_PUSH(device->ideal.memory,
                 (struct memory_ceiling){LEVEL_REGISTERS, NULL, team->scope,
                                         rate_of(busiest, busiest->trial.compute->register_bytes),
                                         NAN, NAN, NAN, ABSENT, ABSENT});
}

static void record_caches(const struct survey *survey, struct machine *machine,
                          struct device *device)
{
    for (size_t kind = 0; kind < survey->kinds.count; kind++) {
        for (int level = 0; level < CACHE_LEVELS; level++) {
            const struct plateau *plateau = &survey->kinds.items[kind].levels[level];
            struct cache cache = survey->topology->kinds.items[kind].caches[level];
            cache.usable_bytes = plateau->usable_bytes;
            if (cache.usable_bytes == ABSENT)
                continue;
            VEC_PUSH(device->caches, cache);
            if (plateau->indistinct)
                warnings_add(&machine->warnings, WARNING_CACHE_SIZE_GUESSED,
                             "%s was no faster for one core than the level below it, so "
                             "its usable size is a guess.",
                             level_names[level]);
        }
    }
}

static const char *label(const struct probe *probe)
{
    const struct compute_loop *loop = probe->trial.compute;
    const char *what = !loop ? level_names[probe->level]
                             : text_format("%s%s", loop->role == ROLE_IDEAL ? "ideal " : "",
                                           precision_names[loop->precision]);
    return text_format("%s on %s", what, text_count(probe->team->scope.threads, "core"));
}

static void record_noise(const struct survey *survey, struct machine *machine)
{
    string_list unsteady = {0};
    size_t windows = 0, disturbed = 0;
    VEC_EACH (probe, survey->probes) {
        VEC_EACH (window, probe->windows)
            disturbed += window->disturbed;
        windows += probe->windows.count;
        if (!probe_is_confirmed(survey, probe) && probe_is_main_roof(survey, probe))
            VEC_PUSH(unsteady, label(probe));
    }
    if (disturbed * 5 > windows)
        warnings_add(&machine->warnings, WARNING_BUSY_MACHINE,
                     "Other processes or a CPU quota took the cores in %zu of %zu windows, so "
                     "the ceilings may be too low. Measure again when the machine is idle.",
                     disturbed, windows);
    else if (unsteady.count)
        warnings_add(&machine->warnings, WARNING_NOISY_CEILINGS,
                     "These ceilings stayed noisy after retries and may be too low: %s. "
                     "Something else is using the cores or the memory, perhaps another guest.",
                     text_join(&unsteady, ", "));
    machine->noisy = unsteady.count || disturbed * 5 > windows;
    VEC_FREE(unsteady);
}

static void record_core(const struct survey *survey, struct core *core)
{
    number_list clocks = {0}, nops = {0};
    double shared = 0;
    VEC_EACH (probe, survey->probes) {
        if (probe->team != survey->plan->teams.items)
            continue;
        VEC_EACH (window, probe->windows) {
            bool is_shared = window_is_shared(survey, probe, window);
            shared += is_shared ? 1 : window->shared_share;
            VEC_PUSH(clocks, window->clock_ghz);
            if (!is_shared)
                VEC_PUSH(nops, window->nops_per_cycle);
        }
    }
    core->clock_ghz = stats_median(clocks.items, clocks.count);
    core->nops_per_cycle = stats_median(nops.items, nops.count);
    core->shared_share = shared / (double)clocks.count;
    VEC_FREE(clocks);
    VEC_FREE(nops);
    core_survey_record(&survey->core, core);
}

void record_survey(const struct survey *survey, struct machine *machine, struct device *device)
{
    VEC_EACH (probe, survey->probes) {
        const struct compute_loop *loop = probe->trial.compute;
        if (!loop) {
            VEC_PUSH(device->measured.memory, memory_ceiling_of(probe));
        } else if (loop->role == ROLE_CEILING) {
            VEC_PUSH(device->measured.compute, compute_ceiling_of(probe));
            if (isnan(device->clock_ghz) && probe_is_main_roof(survey, probe))
                device->clock_ghz = probe_best(probe)->clock_ghz;
        }
    }
    VEC_EACH (team, survey->plan->teams)
        record_ideals(survey, team, device);
    record_caches(survey, machine, device);
    record_core(survey, &device->core);
    record_noise(survey, machine);
}
