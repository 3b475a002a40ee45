#include "formats/keys.h"

#include "model/machine.h"

static const struct field scope_fields[] = {
    FIELD("threads", FIELD_COUNT, struct scope, threads, .flags = FIELD_POSITIVE),
    FIELD("placement", FIELD_STRING, struct scope, placement),
    FIELD("core_kind", FIELD_STRING, struct scope, core_kind),
    FIELD("tuning", FIELD_STRING, struct scope, tuning),
    {0},
};

static const struct field rate_fields[] = {
    FIELD("median", FIELD_NUMBER, struct rate, median),
    FIELD("spread", FIELD_NUMBER, struct rate, spread),
    FIELD("windows", FIELD_COUNT, struct rate, windows),
    FIELD("per_cycle", FIELD_NUMBER, struct rate, per_cycle),
    FIELD("clock_ghz", FIELD_NUMBER, struct rate, clock_ghz),
    {0},
};

static const struct field compute_fields[] = {
    FIELD("precision", FIELD_NAME, struct compute_ceiling, precision, .names = precision_names,
          .flags = FIELD_REQUIRED),
    FIELD("isa", FIELD_STRING, struct compute_ceiling, isa),
    FIELD("op", FIELD_NAME, struct compute_ceiling, op, .names = operation_names),
    FIELD("", FIELD_INLINE, struct compute_ceiling, scope, .fields = scope_fields),
    FIELD("gflops", FIELD_NUMBER, struct compute_ceiling, rate.best,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("", FIELD_INLINE, struct compute_ceiling, rate, .fields = rate_fields),
    {0},
};

static const struct field memory_fields[] = {
    FIELD("level", FIELD_NAME, struct memory_ceiling, level, .names = level_names,
          .flags = FIELD_REQUIRED),
    FIELD("pattern", FIELD_STRING, struct memory_ceiling, pattern),
    FIELD("", FIELD_INLINE, struct memory_ceiling, scope, .fields = scope_fields),
    FIELD("gbytes_per_s", FIELD_NUMBER, struct memory_ceiling, rate.best,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("", FIELD_INLINE, struct memory_ceiling, rate, .fields = rate_fields),
    FIELD("read_gbytes_per_s", FIELD_NUMBER, struct memory_ceiling, read),
    FIELD("written_gbytes_per_s", FIELD_NUMBER, struct memory_ceiling, written),
    FIELD("requested_gbytes_per_s", FIELD_NUMBER, struct memory_ceiling, requested),
    FIELD("access_bytes", FIELD_COUNT, struct memory_ceiling, access_bytes),
    FIELD("working_set_bytes", FIELD_COUNT, struct memory_ceiling, working_set_bytes),
    {0},
};

static const struct field ceilings_fields[] = {
    FIELD_LIST("compute", struct ceilings, compute, compute_fields),
    FIELD_LIST("memory", struct ceilings, memory, memory_fields),
    {0},
};

static const struct field cache_fields[] = {
    FIELD("level", FIELD_NAME, struct cache, level, .names = level_names, .flags = FIELD_REQUIRED),
    FIELD("core_kind", FIELD_STRING, struct cache, core_kind),
    FIELD("size_bytes", FIELD_COUNT, struct cache, size_bytes),
    FIELD("usable_bytes", FIELD_COUNT, struct cache, usable_bytes),
    FIELD("line_bytes", FIELD_COUNT, struct cache, line_bytes),
    FIELD("ways", FIELD_COUNT, struct cache, ways),
    FIELD("shared_by_cores", FIELD_COUNT, struct cache, shared_by_cores),
    {0},
};

static const struct field sweep_fields[] = {
    FIELD("core_kind", FIELD_STRING, struct sweep_point, core_kind),
    FIELD("working_set_bytes", FIELD_COUNT, struct sweep_point, working_set_bytes),
    FIELD("gbytes_per_s", FIELD_NUMBER, struct sweep_point, gbytes_per_s),
    {0},
};

static const struct field sustain_fields[] = {
    FIELD("seconds", FIELD_NUMBER, struct sustain_point, seconds, .flags = FIELD_REQUIRED),
    FIELD("gflops", FIELD_NUMBER, struct sustain_point, gflops, .flags = FIELD_REQUIRED),
    FIELD("clock_ghz", FIELD_NUMBER, struct sustain_point, clock_ghz),
    {0},
};

static const struct field timing_fields[] = {
    FIELD("kind", FIELD_STRING, struct instruction_timing, kind, .flags = FIELD_REQUIRED),
    FIELD("vector_bytes", FIELD_COUNT, struct instruction_timing, vector_bytes),
    FIELD("latency_cycles", FIELD_NUMBER, struct instruction_timing, latency_cycles),
    FIELD("per_cycle", FIELD_NUMBER, struct instruction_timing, per_cycle,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    {0},
};

static const struct field pipe_fields[] = {
    FIELD("kinds", FIELD_STRINGS, struct pipe_group, kinds),
    FIELD("vector_bytes", FIELD_COUNT, struct pipe_group, vector_bytes),
    FIELD("per_cycle", FIELD_NUMBER, struct pipe_group, per_cycle,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    {0},
};

static const struct field latency_fields[] = {
    FIELD("level", FIELD_NAME, struct level_latency, level, .names = level_names,
          .flags = FIELD_REQUIRED),
    FIELD("seconds", FIELD_NUMBER, struct level_latency, seconds,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("cycles", FIELD_NUMBER, struct level_latency, cycles),
    {0},
};

static const struct field latency_sweep_fields[] = {
    FIELD("working_set_bytes", FIELD_COUNT, struct latency_point, working_set_bytes,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("seconds", FIELD_NUMBER, struct latency_point, seconds,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("small_page_seconds", FIELD_NUMBER, struct latency_point, small_page_seconds,
          .flags = FIELD_POSITIVE),
    {0},
};

static const struct field random_access_fields[] = {
    FIELD("level", FIELD_NAME, struct random_access, level, .names = level_names,
          .flags = FIELD_REQUIRED),
    FIELD("in_flight", FIELD_COUNT, struct random_access, in_flight, .flags = FIELD_REQUIRED),
    FIELD("gloads_per_s", FIELD_NUMBER, struct random_access, gloads_per_s,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("small_page_gloads_per_s", FIELD_NUMBER, struct random_access, small_page_gloads_per_s,
          .flags = FIELD_POSITIVE),
    {0},
};

static const struct field core_fields[] = {
    FIELD("clock_ghz", FIELD_NUMBER, struct core, clock_ghz),
    FIELD("nops_per_cycle", FIELD_NUMBER, struct core, nops_per_cycle),
    FIELD("shared_share", FIELD_NUMBER, struct core, shared_share),
    FIELD("issue_width", FIELD_NUMBER, struct core, issue_width),
    FIELD("window_instructions", FIELD_NUMBER, struct core, window_instructions),
    FIELD("scheduler_instructions", FIELD_NUMBER, struct core, scheduler_instructions),
    FIELD("misprediction_cycles", FIELD_NUMBER, struct core, misprediction_cycles),
    FIELD("code_miss_cycles", FIELD_NUMBER, struct core, code_miss_cycles),
    FIELD("tlb_pages", FIELD_COUNT, struct core, tlb_pages),
    FIELD("page_walk_seconds", FIELD_NUMBER, struct core, page_walk_seconds),
    FIELD("aged_line_loss", FIELD_NUMBER, struct core, aged_line_loss),
    FIELD("memory_witness_seconds", FIELD_NUMBER, struct core, memory_witness_seconds),
    FIELD_LIST("instructions", struct core, instructions, timing_fields),
    FIELD_LIST("pipes", struct core, pipes, pipe_fields),
    FIELD_LIST("latency", struct core, latencies, latency_fields),
    FIELD_LIST("latency_sweep", struct core, latency_sweep, latency_sweep_fields),
    FIELD_LIST("random_access", struct core, random_access, random_access_fields),
    {0},
};

static const struct field device_fields[] = {
    FIELD("id", FIELD_STRING, struct device, id, .flags = FIELD_REQUIRED),
    FIELD("name", FIELD_STRING, struct device, name),
    FIELD("kind", FIELD_STRING, struct device, kind),
    FIELD("driver", FIELD_STRING, struct device, driver),
    FIELD("compute_units", FIELD_COUNT, struct device, compute_units),
    FIELD("memory_bytes", FIELD_COUNT, struct device, memory_bytes),
    FIELD("clock_ghz", FIELD_NUMBER, struct device, clock_ghz),
    FIELD("fma_latency_seconds", FIELD_NUMBER, struct device, fma_latency_seconds),
    FIELD("launch_seconds", FIELD_NUMBER, struct device, launch_seconds),
    FIELD_LIST("caches", struct device, caches, cache_fields),
    FIELD("", FIELD_INLINE, struct device, measured, .fields = ceilings_fields),
    FIELD("ideal", FIELD_RECORD, struct device, ideal, .fields = ceilings_fields),
    FIELD("datasheet_name", FIELD_STRING, struct device, datasheet_name),
    FIELD("datasheet", FIELD_RECORD, struct device, datasheet, .fields = ceilings_fields),
    FIELD("core", FIELD_RECORD, struct device, core, .fields = core_fields),
    FIELD_LIST("sweep", struct device, sweep, sweep_fields),
    FIELD_LIST("sustained", struct device, sustained, sustain_fields),
    {0},
};

static const struct field topology_fields[] = {
    FIELD("packages", FIELD_COUNT, struct machine_topology, packages),
    FIELD("numa_nodes", FIELD_COUNT, struct machine_topology, numa_nodes),
    FIELD("cores", FIELD_COUNT, struct machine_topology, cores),
    FIELD("hardware_threads", FIELD_COUNT, struct machine_topology, hardware_threads),
    FIELD("cpu_set", FIELD_STRING, struct machine_topology, cpu_set),
    FIELD("cpu_quota", FIELD_NUMBER, struct machine_topology, cpu_quota),
    FIELD("measured_cpu_set", FIELD_STRING, struct machine_topology, measured_cpu_set),
    {0},
};

static const char *const format[] = {MACHINE_FORMAT "/" FORMAT_MAJOR};

const struct field machine_fields[] = {
    {.key = "format", .type = FIELD_CONSTANT, .names = format},
    FIELD("name", FIELD_STRING, struct machine, name),
    FIELD("tool_version", FIELD_STRING, struct machine, tool_version),
    FIELD_ENUM("source", struct machine, source, unknown_source, machine_source_names),
    FIELD("reference", FIELD_STRING, struct machine, reference),
    FIELD("host", FIELD_STRING, struct machine, host),
    FIELD("cpu", FIELD_STRING, struct machine, cpu),
    FIELD("hardware_id", FIELD_STRING, struct machine, hardware_id),
    FIELD("date", FIELD_STRING, struct machine, date),
    FIELD("topology", FIELD_RECORD, struct machine, topology, .fields = topology_fields),
    FIELD("governor", FIELD_STRING, struct machine, governor),
    FIELD("huge_pages", FIELD_STRING, struct machine, huge_pages),
    FIELD("noisy", FIELD_FLAG, struct machine, noisy),
    FIELD("seconds", FIELD_NUMBER, struct machine, seconds),
    FIELD_LIST("devices", struct machine, devices, device_fields, .flags = FIELD_REQUIRED),
    FIELD("warnings", FIELD_WARNINGS, struct machine, warnings),
    {0},
};
