#include "measure/measure.h"

#include "latency.h"
#include "measure/record.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/stats.h"
#include "util/text.h"
#include "util/version.h"

#include <string.h>
#include <sys/utsname.h>

#define SUSTAIN_POINTS 60

static const char *huge_page_setting(void)
{
    const char *line = file_first_line("/sys/kernel/mm/transparent_hugepage/enabled");
    const char *chosen = line ? strchr(line, '[') : NULL;
    return chosen ? text_slice(chosen + 1, strcspn(chosen + 1, "]")) : NULL;
}

struct machine measure_describe_host(const struct topology *topology)
{
    struct utsname system;
    return (struct machine){
        .name = text_format("%s, %s", topology->cpu_name, text_count(topology->cores, "core")),
        .host = uname(&system) ? NULL : text_valid_utf8(system.nodename),
        .cpu = topology->cpu_name,
        .hardware_id = topology->hardware_id,
        .date = clock_date(),
        .tool_version = ROOFLINE_VERSION,
        .source = MACHINE_MEASURED,
        .governor = topology_governor(topology),
        .huge_pages = huge_page_setting(),
        .topology = {MAX(topology->packages, 1), topology->nodes, topology->cores,
                     (int64_t)topology->cpus.count, topology->cpu_set, topology->limits.cpus},
    };
}

void measure_warn_of_quota(const struct topology *topology, struct machine *machine)
{
    if (topology->limits.cpus < 0.99)
        warnings_add(&machine->warnings, WARNING_CPU_QUOTA,
                     "The CPU quota is %.2g of a core. The ceilings are those of a whole "
                     "core, which programs here get only in bursts.",
                     topology->limits.cpus);
}

static void warn_of_limits(const struct survey *survey, struct machine *machine)
{
    const struct limits *limits = &survey->topology->limits;
    measure_warn_of_quota(survey->topology, machine);
    if (survey->plan->dram_scale < 0.5)
        warnings_add(&machine->warnings, WARNING_LITTLE_MEMORY,
                     "Only %s of memory is available, so the DRAM working set is small and "
                     "caches may have raised the DRAM ceiling.",
                     text_bytes(limits->memory_bytes));
    if (!thread_pool_all_pinned(survey->harness->pool))
        warnings_add(&machine->warnings, WARNING_THREADS_NOT_PINNED,
                     "Threads could not be pinned to cores, so they may have shared one or moved.");
}

static double median_gflops(const struct sustain_point *points, size_t count)
{
    double gflops[SUSTAIN_POINTS];
    for (size_t i = 0; i < count; i++)
        gflops[i] = points[i].gflops;
    return stats_median(gflops, count);
}

/* Holds the largest team at its fp64 peak. */
static bool sustain(const struct survey *survey, double seconds, struct machine *machine,
                    struct device *device, struct error *error)
{
    const struct probe *peak = NULL;
    VEC_EACH (probe, survey->probes) {
        const struct compute_loop *loop = probe->trial.compute;
        if (loop && loop->role == ROLE_CEILING && loop->precision == PRECISION_FP64 &&
            probe_is_main_roof(survey, probe) &&
            (!peak || probe->team->scope.threads > peak->team->scope.threads))
            peak = probe;
    }
    if (!peak)
        return FAIL(error, "no fp64 loop ran, so there is nothing to sustain");
    size_t points = (size_t)fmax(1, fmin(SUSTAIN_POINTS, seconds / 0.1));
    struct trial trial = {.compute = peak->trial.compute, .seconds = seconds / (double)points};
    double start = clock_seconds();
    for (size_t i = 0; i < points; i++) {
        struct window window;
        log_progress("Sustaining the peak: %s left",
                     text_duration(trial.seconds * (double)(points - i)));
        if (!harness_time(survey->harness, peak->team, &trial, &window, error))
            return false;
        VEC_PUSH(device->sustained,
                 (struct sustain_point){clock_seconds() - start, window.rate * trial.compute->flops,
                                        window.clock_ghz});
    }
    size_t tail = MAX(points / 5, 1);
    double kept = median_gflops(device->sustained.items + points - tail, tail) /
                  (probe_best(peak)->rate * probe_weight(peak));
    if (kept < 0.9)
        warnings_add(&machine->warnings, WARNING_THROTTLING,
                     "After %s at full load the cores hold only %.0f%% of the fp64 "
                     "ceiling: they throttle, or are shared. Long runs will not reach it.",
                     text_duration(seconds), 100 * kept);
    return true;
}

/* Whatever disturbs the chain makes it slower, so the fastest of many short runs is right. */
static double fma_latency_seconds(void)
{
    enum { RUNS = 40, ITERATIONS = 4000 };
    double least = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = clock_seconds();
        microbench_latency_chain(ITERATIONS);
        least = fmin(least, clock_seconds() - start);
    }
    return least / ITERATIONS / LATENCY_CHAIN_STEPS;
}

bool measure_machine(const struct topology *topology, const struct measure_options *options,
                     struct machine *machine, struct error *error)
{
    double start = clock_seconds();
    *machine = measure_describe_host(topology);
    if (!topology_is_this_machine(topology))
        return BAD_INPUT(
            error,
            "hwloc describes another machine, which cannot be measured from "
            "here. Unset HWLOC_XMLFILE and HWLOC_SYNTHETIC, or add --dry-run to see its plan.");
    struct microbenchmarks loops;
    if (!microbench_select(options->widest_isa, &loops))
        return BAD_INPUT(error, "--isa must be %s, not \"%s\"",
                         text_choices(microbench_isa_names()), options->widest_isa);

    struct plan plan;
    struct harness harness = {0};
    struct survey survey = {topology, &plan, &loops, .harness = &harness};
    struct device *device = VEC_GROW(machine->devices, 1);
    *device = device_blank("cpu");
    log_progress("Preparing the buffers");
    bool ok = plan_make(topology, &options->threads, &plan, error) &&
              harness_open(&harness, topology, &plan, error) &&
              survey_run(&survey, device, start + survey_budget_seconds(&plan), error);
    if (ok) {
        record_survey(&survey, machine, device);
        warn_of_limits(&survey, machine);
        device->fma_latency_seconds = fma_latency_seconds();
    }
    if (ok && options->sustain_seconds > 0)
        ok = sustain(&survey, options->sustain_seconds, machine, device, error);
    log_progress_end();
    survey_free(&survey);
    harness_close(&harness);
    plan_free(&plan);
    microbench_free(&loops);
    machine->seconds = clock_seconds() - start;
    return ok;
}
