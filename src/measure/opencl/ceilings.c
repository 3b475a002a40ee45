#include "measure/opencl/devices.h"

#include "measure/opencl/tests.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"

#include <string.h>
#include <unistd.h>

#define MAX_HANGS 2
#define NOISY_SPREAD 0.2

static const struct test {
    const char *name;
    device_test *run;
    int precision;
} tests[] = {
    {"fp64", test_compute, PRECISION_FP64}, {"fp32", test_compute, PRECISION_FP32},
    {"fp16", test_compute, PRECISION_FP16}, {"cache", test_caches},
    {"global memory", test_global_memory},  {"local memory", test_local_memory},
    {"host link", test_host_link},          {"launch", test_launch},
};

struct test_job {
    const struct test *test;
    const struct topology *host;
    size_t number;
    struct findings findings;
};

static bool run_in_child(void *context, struct error *error)
{
    struct test_job *job = context;
    struct device_runner runner;
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a driver prints is no part of our result */
    return device_runner_open(&runner, job->number, error) &&
           job->test->run(&runner, &(struct test_request){job->test->precision, job->host},
                          &job->findings);
}

static void take_findings(struct findings *findings, struct device *device)
{
    const char *tuning = findings->tuning[0] ? text_intern(findings->tuning) : NULL;
    for (size_t i = 0; i < findings->compute_count; i++) {
        findings->compute[i].scope.tuning = tuning;
        VEC_PUSH(device->measured.compute, findings->compute[i]);
    }
    for (size_t i = 0; i < findings->memory_count; i++) {
        findings->memory[i].scope.tuning = tuning;
        VEC_PUSH(device->measured.memory, findings->memory[i]);
    }
    for (size_t i = 0; i < findings->sweep_count; i++)
        VEC_PUSH(device->sweep, findings->sweep[i]);
    for (int level = 0; level < CACHE_LEVELS; level++)
        if (findings->usable_bytes[level] > 0)
            VEC_PUSH(device->caches,
                     (struct cache){level, NULL, ABSENT, findings->usable_bytes[level], ABSENT,
                                    ABSENT, ABSENT});
    if (findings->compute_count) {
        VEC_PUSH(device->ideal.compute, findings->ideal);
        if (!device->ideal.memory.count)
            VEC_PUSH(device->ideal.memory, findings->registers);
        struct rate *registers = &device->ideal.memory.items[0].rate;
        registers->best = fmax(registers->best, findings->registers.rate.best);
    }
    if (findings->fma_latency_seconds > 0)
        device->fma_latency_seconds = findings->fma_latency_seconds;
    if (findings->launch_seconds > 0)
        device->launch_seconds = findings->launch_seconds;
}

static void warn_of_noise(const struct device *device, warning_list *warnings)
{
    string_list unsteady = {0};
    VEC_EACH (ceiling, device->measured.compute)
        if (ceiling->rate.spread > NOISY_SPREAD)
            VEC_PUSH(unsteady, precision_names[ceiling->precision]);
    VEC_EACH (ceiling, device->measured.memory)
        if (ceiling->level == LEVEL_DRAM && text_equal(ceiling->pattern, "load") &&
            ceiling->rate.spread > NOISY_SPREAD)
            VEC_PUSH(unsteady, level_names[LEVEL_DRAM]);
    if (unsteady.count)
        warnings_add(warnings, WARNING_NOISY_CEILINGS,
                     "These ceilings of %s were noisy and may be too low: %s. "
                     "Something else is using the device.",
                     device->id, text_join(&unsteady, ", "));
    VEC_FREE(unsteady);
}

void devices_measure(const struct topology *host, struct device *device, warning_list *warnings)
{
    int hangs = 0;
    ARRAY_EACH (test, tests) {
        struct test_job job = {test, host, strtoul(strchr(device->id, ':') + 1, NULL, 10)};
        struct error why;
        log_progress("Measuring %s, %s: %s", device->id, text_shorten(device->name, 40),
                     test->name);
        enum isolation result = process_isolate_within(devices_patience_seconds(), run_in_child,
                                                       &job, sizeof job, &why);
        if (result == ISOLATED_OK) {
            take_findings(&job.findings, device);
            continue;
        }
        hangs += result == ISOLATED_HUNG;
        warnings_add(warnings, WARNING_DEVICE_TEST_FAILED,
                     "The %s test of %s (%s) gave no result: %s%s%s", test->name, device->id,
                     device->name, why.message, text_ends_with(why.message, ".") ? "" : ".",
                     hangs == MAX_HANGS ? " Its other tests were left out." : "");
        if (hangs == MAX_HANGS)
            break;
    }
    log_progress_end();
    warn_of_noise(device, warnings);
}
