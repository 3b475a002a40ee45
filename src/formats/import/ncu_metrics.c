#include "formats/import/ncu_metrics.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_NAME 160
#define MAX_COUNTERS 1000

/* A metric's name is that of a counter, and then one of these. */
enum form {
    FORM_SUM,
    FORM_PER_SECOND,
    FORM_PER_CYCLE,
    FORM_PEAK_PER_CYCLE,
    FORM_PEAK,
    FORM_PERCENT
};

static const struct {
    const char *suffix;
    enum form form;
} suffixes[] = {
    {".sum", FORM_SUM},
    {".sum.per_second", FORM_PER_SECOND},
    {".sum.per_cycle_elapsed", FORM_PER_CYCLE},
    {".sum.peak_sustained", FORM_PEAK_PER_CYCLE},
    {".sum.peak_sustained_elapsed.per_second", FORM_PEAK},
};

struct ncu_counter {
    const char *name; /* with "sm__" for "smsp__", since their sums are the same */
    double values[FORM_PERCENT + 1];
};

struct ncu_meaning {
    uint32_t counter; /* NO_INDEX for none */
    enum form form;
};

#define INSTRUCTIONS(name) "sm__sass_thread_inst_executed_op_" name "_pred_on"

/* The details page shows labels in place of names. */
static const struct {
    const char *label, *name;
} labels[] = {
    {"Duration", "gpu__time_duration.sum"},
    {"SM Frequency", "sm__cycles_elapsed.avg.per_second"},
    {"DRAM Frequency", "dram__cycles_elapsed.avg.per_second"},
    {"Memory Throughput", "dram__bytes.sum.per_second"},
    {"DRAM Bandwidth", "dram__bytes.sum.per_second"},
    {"Theoretical DRAM Bytes Accessible", "dram__bytes.sum.peak_sustained"},
    {"Predicated-On FADD Thread Instructions Executed Per Cycle",
     INSTRUCTIONS("fadd") ".sum.per_cycle_elapsed"},
    {"Predicated-On FMUL Thread Instructions Executed Per Cycle",
     INSTRUCTIONS("fmul") ".sum.per_cycle_elapsed"},
    {"Predicated-On FFMA Thread Instructions Executed Per Cycle",
     INSTRUCTIONS("ffma") ".sum.per_cycle_elapsed"},
    {"Predicated-On DADD Thread Instructions Executed Per Cycle",
     INSTRUCTIONS("dadd") ".sum.per_cycle_elapsed"},
    {"Predicated-On DMUL Thread Instructions Executed Per Cycle",
     INSTRUCTIONS("dmul") ".sum.per_cycle_elapsed"},
    {"Predicated-On DFMA Thread Instructions Executed Per Cycle",
     INSTRUCTIONS("dfma") ".sum.per_cycle_elapsed"},
    {"Predicated-On FFMA Operations Per Cycle", INSTRUCTIONS("ffma") "_x2.sum.per_cycle_elapsed"},
    {"Predicated-On DFMA Operations Per Cycle", INSTRUCTIONS("dfma") "_x2.sum.per_cycle_elapsed"},
    {"Theoretical Predicated-On FFMA Operations", INSTRUCTIONS("ffma") "_x2.sum.peak_sustained"},
    {"Theoretical Predicated-On DFMA Operations", INSTRUCTIONS("dfma") "_x2.sum.peak_sustained"},
};

/* Half-precision instructions work on pairs, as Nsight Compute's own roofline takes them. */
static const struct arithmetic {
    const char *counter;
    int precision, op;
    double flops;
} arithmetic[] = {
    {INSTRUCTIONS("dadd"), PRECISION_FP64, OP_ADD, 1},
    {INSTRUCTIONS("dmul"), PRECISION_FP64, OP_MUL, 1},
    {INSTRUCTIONS("dfma"), PRECISION_FP64, OP_FMA, 2},
    {INSTRUCTIONS("dfma") "_x2", PRECISION_FP64, OP_FMA, 1},
    {INSTRUCTIONS("fadd"), PRECISION_FP32, OP_ADD, 1},
    {INSTRUCTIONS("fmul"), PRECISION_FP32, OP_MUL, 1},
    {INSTRUCTIONS("ffma"), PRECISION_FP32, OP_FMA, 2},
    {INSTRUCTIONS("ffma") "_x2", PRECISION_FP32, OP_FMA, 1},
    {INSTRUCTIONS("hadd"), PRECISION_FP16, OP_ADD, 2},
    {INSTRUCTIONS("hmul"), PRECISION_FP16, OP_MUL, 2},
    {INSTRUCTIONS("hfma"), PRECISION_FP16, OP_FMA, 4},
};

/* A level takes its bytes, and its roof too, from the first of these that the file has. */
static const struct traffic {
    int level;
    const char *counter, *plus, *clock;
    double bytes;
} traffic[] = {
    {LEVEL_DRAM, "dram__bytes", NULL, "dram__cycles_elapsed", 1},
    {LEVEL_DRAM, "dram__bytes_read", "dram__bytes_write", "dram__cycles_elapsed", 1},
    {LEVEL_DRAM, "dram__bytes_op_read", "dram__bytes_op_write", "dram__cycles_elapsed", 1},
    {LEVEL_L2, "lts__t_bytes", NULL, "lts__cycles_elapsed", 1},
    {LEVEL_L2, "l1tex__m_xbar2l1tex_read_bytes", NULL, "lts__cycles_elapsed", 1},
    {LEVEL_L2, "lts__t_sectors", NULL, "lts__cycles_elapsed", 32},
    {LEVEL_L1, "l1tex__t_bytes", NULL, "sm__cycles_elapsed", 1},
    {LEVEL_L1, "l1tex__lsu_writeback_active_mem_lg", NULL, "sm__cycles_elapsed", 128},
    {LEVEL_L1, "l1tex__lsu_writeback_active", NULL, "sm__cycles_elapsed", 128},
};

static bool is_tensor(const char *counter)
{
    return text_starts_with(counter, "sm__") && strstr(counter, "_tensor");
}

static bool is_wanted(const char *counter)
{
    bool wanted = is_tensor(counter) || text_equal(counter, "gpu__time_duration") ||
                  text_equal(counter, "sm__cycles_elapsed");
    ARRAY_EACH (entry, arithmetic)
        wanted |= text_equal(counter, entry->counter);
    ARRAY_EACH (entry, traffic)
        wanted |= text_equal(counter, entry->counter) || text_equal(counter, entry->plus) ||
                  text_equal(counter, entry->clock);
    return wanted;
}

static int form_of(const char *counter, const char *suffix)
{
    /* Cycles are the one figure that is taken as a mean over the GPU's units. */
    if (text_ends_with(counter, "__cycles_elapsed"))
        return text_equal(suffix, ".avg")              ? FORM_SUM
               : text_equal(suffix, ".avg.per_second") ? FORM_PER_SECOND
                                                       : ABSENT;
    ARRAY_EACH (entry, suffixes)
        if (text_equal(suffix, entry->suffix))
            return (int)entry->form;
    return is_tensor(counter) && strstr(suffix, ".pct_of_peak") ? FORM_PERCENT : ABSENT;
}

static struct ncu_meaning meaning_of(struct ncu_metrics *metrics, const char *name)
{
    struct ncu_meaning none = {NO_INDEX};
    char lower[LONGEST_NAME] = "";
    ARRAY_EACH (entry, labels)
        name = strcasecmp(name, entry->label) ? name : entry->name;
    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    name = text_starts_with(lower, "smsp__") ? text_format("sm%s", lower + 4) : lower;
    const char *suffix = strchrnul(name, '.'), *counter = text_slice(name, (size_t)(suffix - name));
    int form = is_wanted(counter) ? form_of(counter, suffix) : ABSENT;
    if (form == ABSENT)
        return none;
    VEC_EACH (known, metrics->counters)
        if (known->name == counter)
            return (struct ncu_meaning){(uint32_t)(known - metrics->counters.items), form};
    if (metrics->counters.count == MAX_COUNTERS)
        return none;
    VEC_PUSH(metrics->counters, (struct ncu_counter){counter, {NAN, NAN, NAN, NAN, NAN, NAN}});
    return (struct ncu_meaning){(uint32_t)metrics->counters.count - 1, form};
}

double *ncu_metrics_place(struct ncu_metrics *metrics, const char *name, const char *unit)
{
    uint64_t key = hash_bytes(name, strlen(name));
    uint32_t index = hashmap_get(&metrics->meaning_by_name, key);
    if (index == NO_INDEX) {
        index = (uint32_t)metrics->meanings.count;
        VEC_PUSH(metrics->meanings, meaning_of(metrics, name));
        hashmap_put(&metrics->meaning_by_name, key, index);
    }
    struct ncu_meaning meaning = metrics->meanings.items[index];
    /* One label stands both for a rate and for its share of the peak. */
    if (meaning.counter == NO_INDEX || (*unit == '%' && meaning.form != FORM_PERCENT))
        return NULL;
    return &metrics->counters.items[meaning.counter].values[meaning.form];
}

static double simple_unit_scale(const char *unit)
{
    static const char *const counts[] = {"", "%", "inst", "cycle", "sector", "op", NULL};
    static const enum quantity kinds[] = {QUANTITY_SECONDS, QUANTITY_BYTES, QUANTITY_HERTZ};
    double scale = text_find(unit, counts) >= 0 ? 1 : NAN;
    ARRAY_EACH (kind, kinds)
        scale = isnan(scale) ? quantity_scale(unit, *kind) : scale;
    return scale;
}

double ncu_unit_scale(const char *unit)
{
    const char *slash = strchr(unit, '/');
    return slash ? simple_unit_scale(text_slice(unit, (size_t)(slash - unit))) /
                       simple_unit_scale(slash + 1)
                 : simple_unit_scale(unit);
}

void ncu_metrics_clear(struct ncu_metrics *metrics)
{
    VEC_EACH (counter, metrics->counters)
        ARRAY_EACH (value, counter->values)
            *value = NAN;
}

void ncu_metrics_free(struct ncu_metrics *metrics)
{
    VEC_FREE(metrics->counters);
    VEC_FREE(metrics->meanings);
    hashmap_free(&metrics->meaning_by_name);
}

static double value_of(const struct ncu_metrics *metrics, const char *counter, enum form form)
{
    VEC_EACH (known, metrics->counters)
        if (text_equal(known->name, counter))
            return known->values[form];
    return NAN;
}

static double first_known(double a, double b)
{
    return isnan(a) ? b : a;
}

static double total_of(const struct ncu_metrics *metrics, const char *counter, double seconds,
                       double hertz)
{
    double rate = first_known(value_of(metrics, counter, FORM_PER_SECOND),
                              value_of(metrics, counter, FORM_PER_CYCLE) * hertz);
    return first_known(value_of(metrics, counter, FORM_SUM), rate * seconds);
}

static double peak_of(const struct ncu_metrics *metrics, const char *counter, double hertz)
{
    return first_known(value_of(metrics, counter, FORM_PEAK),
                       value_of(metrics, counter, FORM_PEAK_PER_CYCLE) * hertz);
}

/* The precision in "sm__ops_path_tensor_src_bf16_dst_fp32", if it names one alone. */
static int tensor_precision(const char *counter)
{
    const char *source = strstr(counter, "_src_");
    if (!source || !text_starts_with(counter, "sm__ops_path_tensor"))
        return ABSENT;
    source += strlen("_src_");
    const char *end = strchrnul(source, '_');
    if (*end && !text_starts_with(end, "_dst_") && !text_starts_with(end, "_sparsity_"))
        return ABSENT;
    return text_find(text_slice(source, (size_t)(end - source)), precision_names);
}

/*
 * The same operations are counted whole, and split by instruction, by result type and by sparsity.
 * Each way of splitting is summed apart, and the fullest sum is kept.
 */
static void add_tensor_work(const struct ncu_metrics *metrics, struct ncu_launch *launch)
{
    double sums[PRECISION_COUNT][8] = {0};
    VEC_EACH (counter, metrics->counters) {
        const char *name = counter->name;
        if (!is_tensor(name))
            continue;
        for (int form = 0; form <= FORM_PERCENT; form++)
            if (form != FORM_PEAK && form != FORM_PEAK_PER_CYCLE)
                launch->tensor_activity = fmax(launch->tensor_activity, counter->values[form]);
        launch->tensor_percent = fmax(launch->tensor_percent, counter->values[FORM_PERCENT]);
        int precision = tensor_precision(name);
        double operations = total_of(metrics, name, launch->seconds, launch->clock_hertz);
        if (precision == ABSENT || isnan(operations))
            continue;
        double *sum = &sums[precision][!strstr(name, "_op_") + 2 * !strstr(name, "_dst_") +
                                       4 * !strstr(name, "_sparsity_")];
        *sum += operations;
        launch->flops[precision][OP_TILE] = fmax(launch->flops[precision][OP_TILE], *sum);
        if (strstr(name, "_sparsity_off") || precision == PRECISION_FP64)
            launch->peak_flops[precision][OP_TILE] =
                fmax(launch->peak_flops[precision][OP_TILE],
                     peak_of(metrics, name, launch->clock_hertz));
    }
    launch->tensor_instructions =
        total_of(metrics, "sm__inst_executed_pipe_tensor", launch->seconds, launch->clock_hertz);
}

struct ncu_launch ncu_metrics_launch(const struct ncu_metrics *metrics)
{
    double hertz = value_of(metrics, "sm__cycles_elapsed", FORM_PER_SECOND);
    double seconds = first_known(value_of(metrics, "gpu__time_duration", FORM_SUM),
                                 value_of(metrics, "sm__cycles_elapsed", FORM_SUM) / hertz);
    struct ncu_launch launch = {isfinite(seconds) ? seconds : NAN, hertz, .tensor_percent = NAN,
                                .tensor_activity = NAN};
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        for (int op = 0; op < OP_COUNT; op++)
            launch.flops[precision][op] = launch.peak_flops[precision][op] = NAN;
    for (int level = 0; level < LEVEL_COUNT; level++)
        launch.bytes[level] = launch.peak_bytes[level] = NAN;
    ARRAY_EACH (entry, arithmetic) {
        double *flops = &launch.flops[entry->precision][entry->op];
        double *peak = &launch.peak_flops[entry->precision][entry->op];
        *flops =
            first_known(*flops, entry->flops * total_of(metrics, entry->counter, seconds, hertz));
        *peak = first_known(*peak, entry->flops * peak_of(metrics, entry->counter, hertz));
    }
    ARRAY_EACH (entry, traffic) {
        if (!isnan(launch.bytes[entry->level]))
            continue;
        double clock = value_of(metrics, entry->clock, FORM_PER_SECOND);
        double plus = entry->plus ? total_of(metrics, entry->plus, seconds, clock) : 0;
        launch.bytes[entry->level] =
            entry->bytes * (total_of(metrics, entry->counter, seconds, clock) + plus);
        launch.peak_bytes[entry->level] =
            entry->bytes * peak_of(metrics, entry->plus ? "dram__bytes" : entry->counter, clock);
    }
    add_tensor_work(metrics, &launch);
    return launch;
}
