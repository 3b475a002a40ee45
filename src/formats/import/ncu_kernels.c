#include "formats/import/ncu_kernels.h"

#include "formats/datasheet.h"
#include "formats/import/import.h"
#include "model/names.h"
#include "util/text.h"

#include <string.h>

#define VOLTA_TENSOR_FLOPS 512 /* of one warp instruction */
#define WARP_THREADS 32
#define CLEAR_TENSOR_PERCENT 5
#define ADVISED_COMMAND "ncu --csv --page raw --set roofline"

/* A figure that one of its launches lacks is NAN. */
struct ncu_kernel {
    const char *name;
    int64_t launches;
    double seconds, flops[PRECISION_COUNT][OP_COUNT], bytes[LEVEL_COUNT];
    bool tensor_worked_out, tensor_uncounted, tensor_doubtful, tensor_unwatched;
};

static bool is_named_for_tensor_cores(const char *name)
{
    static const char *const patterns[] = {"*tensorop*",  "*[sdhi]884*", "*[shi]1688*", "*16816*",
                                           "*[hwgi]mma*", "*nvjet*",     NULL};
    return text_matches_any(name, patterns);
}

/*
 * An A100 also sends half-precision FMAs down its tensor pipe, and compilers load constants with
 * those. Warps are not always full, so there may be twice as many as their threads suggest.
 */
static bool is_clearly_tensor_work(const struct ncu_launch *launch)
{
    double half_fmas = fmax(launch->flops[PRECISION_FP16][OP_FMA], 0) / 4 / WARP_THREADS;
    return launch->tensor_instructions > 2 * half_fmas ||
           (isnan(launch->tensor_instructions) && launch->tensor_percent >= CLEAR_TENSOR_PERCENT);
}

static void settle_tensor_work(struct ncu_kernel *kernel, struct ncu_launch *launch, bool volta)
{
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        if (launch->flops[precision][OP_TILE] > 0)
            return;
    if (volta && launch->tensor_instructions > 0) {
        launch->flops[PRECISION_FP16][OP_TILE] = VOLTA_TENSOR_FLOPS * launch->tensor_instructions;
        kernel->tensor_worked_out = true;
    } else if (isnan(launch->tensor_activity)) {
        kernel->tensor_unwatched = true;
        kernel->tensor_uncounted |= is_named_for_tensor_cores(kernel->name);
    } else if (launch->tensor_activity > 0) {
        kernel->tensor_doubtful = true;
        kernel->tensor_uncounted |=
            is_clearly_tensor_work(launch) || is_named_for_tensor_cores(kernel->name);
    }
}

void ncu_kernels_add(struct ncu_kernels *kernels, const char *name, struct ncu_launch *launch,
                     bool volta)
{
    name = text_valid_utf8(name);
    if (!kernels->list.count || launch->seconds > kernels->longest.seconds)
        kernels->longest = *launch;
    if (hashmap_get(&kernels->by_name, (uintptr_t)name) == NO_INDEX) {
        hashmap_put(&kernels->by_name, (uintptr_t)name, (uint32_t)kernels->list.count);
        VEC_PUSH(kernels->list, (struct ncu_kernel){name});
    }
    struct ncu_kernel *kernel =
        &kernels->list.items[hashmap_get(&kernels->by_name, (uintptr_t)name)];
    settle_tensor_work(kernel, launch, volta);
    kernel->launches++;
    kernel->seconds += launch->seconds;
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        for (int op = 0; op < OP_COUNT; op++)
            kernel->flops[precision][op] += op == OP_TILE ? fmax(launch->flops[precision][op], 0)
                                                          : launch->flops[precision][op];
    for (int level = 0; level < LEVEL_COUNT; level++)
        kernel->bytes[level] += launch->bytes[level];
}

static bool convert(const struct ncu_kernel *source, struct kernel *kernel)
{
    struct work *work = &kernel->work;
    double all = 0;
    kernel->name = source->name;
    kernel->device = "gpu";
    kernel->on_device.launches = source->launches;
    kernel->seconds = source->seconds;
    /* Without the bulk of its work, a verdict on the rest would mislead. */
    kernel->rates_withheld = source->tensor_uncounted;
    for (int precision = 0; precision < PRECISION_COUNT && !source->tensor_uncounted; precision++) {
        for (int op = 0; op < OP_COUNT; op++) {
            double flops = source->flops[precision][op];
            if (isnan(flops) || (op == OP_TILE && flops == 0))
                continue;
            if ((all += flops) >= 0x1p62)
                return false;
            work_add_count(&work->flops, 0);
            work_add_operations(work, (struct mix_entry){precision, NULL, op, llround(flops)});
        }
    }
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (!import_count(source->bytes[level], &work->bytes[level]))
            return false;
    return true;
}

/* Some kernels of which something is to be said. */
struct group {
    const char *first;
    int64_t count;
};

static void include(struct group *group, const struct ncu_kernel *kernel, bool belongs)
{
    if (belongs && !group->count++)
        group->first = kernel->name;
}

static void warn(struct profile *profile, const struct group *group, enum warning_code code,
                 const char *before, const char *after)
{
    const char *others = group->count > 1
                             ? text_format(" and %s", text_count(group->count - 1, "other kernel"))
                             : "";
    if (group->count)
        warnings_add(&profile->warnings, code, "%s %s%s%s", before,
                     names_abbreviate(group->first, 60), others, after);
}

static bool lacks_counts(const struct ncu_kernel *kernel, int precision)
{
    const double *flops = kernel->flops[precision];
    return isnan(flops[OP_FMA] + flops[OP_ADD] + flops[OP_MUL]);
}

static void add_warnings(const struct ncu_kernels *kernels, struct profile *profile)
{
    static const int precisions[] = {PRECISION_FP64, PRECISION_FP32, PRECISION_FP16};
    struct group worked_out = {0}, uncounted = {0}, doubtful = {0}, unwatched = {0};
    string_list lacking = {0};
    VEC_EACH (kernel, kernels->list) {
        include(&worked_out, kernel, kernel->tensor_worked_out);
        include(&uncounted, kernel, kernel->tensor_uncounted);
        include(&doubtful, kernel, kernel->tensor_doubtful && !kernel->tensor_uncounted);
        include(&unwatched, kernel, kernel->tensor_unwatched);
    }
    ARRAY_EACH (precision, precisions) {
        bool lacks = false;
        VEC_EACH (kernel, kernels->list)
            lacks |= lacks_counts(kernel, *precision);
        if (lacks)
            VEC_PUSH(lacking, precision_names[*precision]);
    }
    warn(profile, &worked_out, WARNING_TENSOR_FLOPS_ESTIMATED, "The tensor-core FLOPs of",
         " are worked out from their instructions, at Volta's 512 each.");
    warn(profile, &uncounted, WARNING_TENSOR_FLOPS_UNCOUNTED,
         "The file does not count the tensor-core work of",
         ", so no FLOPs or verdict are shown there. Collect the sm__ops_path_tensor_src_* metrics "
         "too.");
    warn(
        profile, &doubtful, WARNING_TENSOR_FLOPS_DOUBTFUL, "The tensor pipe did a little in",
        ", probably half-precision FMAs that load constants. Any matrix work there is missing from "
        "the FLOPs.");
    warn(profile, &unwatched, WARNING_NO_TENSOR_METRIC, "The file has no tensor-core metric for",
         ", so any work on tensor cores is missing from the FLOPs.");
    if (lacking.count)
        warnings_add(&profile->warnings, WARNING_FLOP_METRICS_MISSING,
                     "The file lacks the counts of some %s instructions, so those are "
                     "missing from the FLOPs. `" ADVISED_COMMAND "` collects them.",
                     text_join(&lacking, ", "));
    VEC_FREE(lacking);
}

static bool is_rate(double value)
{
    return isfinite(value) && value > 0;
}

static void add_roofs(const struct ncu_launch *launch, const char *gpu, struct document *document)
{
    struct ceilings roofs = {0};
    for (int precision = 0; precision < PRECISION_COUNT; precision++) {
        for (int op = 0; op < OP_COUNT; op++) {
            if (!is_rate(launch->peak_flops[precision][op]))
                continue;
            VEC_PUSH(roofs.compute,
                     compute_ceiling_of_rate(precision, launch->peak_flops[precision][op] / GIGA));
            VEC_LAST(roofs.compute).op = op;
        }
    }
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (is_rate(launch->peak_bytes[level]))
            VEC_PUSH(roofs.memory, memory_ceiling_of_rate(level, launch->peak_bytes[level] / GIGA));
    if (!roofs.compute.count || !roofs.memory.count) {
        VEC_FREE(roofs.compute);
        VEC_FREE(roofs.memory);
        if (!datasheet_for_device(gpu, &document->profile.machine))
            document->profile.machine.name = gpu;
        return;
    }
    struct device *device =
        import_add_device(document, "gpu", gpu ? gpu : "NVIDIA GPU",
                          "Nsight Compute's peaks, at the clocks of the profiled run");
    device->name = gpu;
    device->clock_ghz = launch->clock_hertz / GIGA;
    device->measured = roofs;
}

static bool has_figures(const struct kernel *kernel)
{
    return !isnan(kernel->seconds) || kernel->work.flops != ABSENT ||
           kernel->work.bytes[LEVEL_DRAM] != ABSENT;
}

bool ncu_kernels_finish(const struct ncu_kernels *kernels, const char *gpu,
                        struct document *document, struct error *error)
{
    struct profile *profile = &document->profile;
    struct method *method = &profile->method;
    bool any = false;
    VEC_EACH (source, kernels->list) {
        VEC_PUSH(profile->kernels, kernel_blank());
        struct kernel *kernel = &VEC_LAST(profile->kernels);
        if (!convert(source, kernel))
            return BAD_INPUT(error, "%s: a count of %s is too large to be true", document->path,
                             names_abbreviate(source->name, 60));
        any |= has_figures(kernel);
        method->time = isnan(kernel->seconds) ? method->time : PROVENANCE_COUNTED;
        method->flops = kernel->work.flops == ABSENT ? method->flops : PROVENANCE_COUNTED;
        for (int level = 0; level < LEVEL_COUNT; level++)
            method->bytes[level] =
                kernel->work.bytes[level] == ABSENT ? method->bytes[level] : PROVENANCE_COUNTED;
    }
    if (!any)
        return BAD_INPUT(error,
                         "%s is from Nsight Compute, but has no times, FLOPs or DRAM bytes. "
                         "`" ADVISED_COMMAND "` collects them.",
                         document->path);
    profile->total.device = "gpu";
    add_warnings(kernels, profile);
    add_roofs(&kernels->longest, gpu, document);
    return import_finish_profile(document, "ncu", error);
}

void ncu_kernels_free(struct ncu_kernels *kernels)
{
    VEC_FREE(kernels->list);
    hashmap_free(&kernels->by_name);
}
