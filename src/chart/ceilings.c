#include "chart/ceilings.h"

#include "chart/precisions.h"
#include "chart/sites.h"
#include "util/text.h"

struct builder {
    struct scene *scene;
    const struct site *site;
    int index;
};

static void add_roof(const struct builder *builder, struct roof roof)
{
    struct scene *scene = builder->scene;
    if (!(roof.rate > 0))
        return;
    roof.series = builder->site->series;
    roof.ink = scene->sites_drawn > 1                               ? ink_of_series(roof.series)
               : roof.stroke == STROKE_MAIN || roof.level != ABSENT ? ink_of_level(roof.level)
                                                                    : INK_MUTED;
    VEC_EACH (other, scene->roofs) {
        double apart = fabs(log(other->rate / roof.rate));
        if (other->series != roof.series || other->level != roof.level)
            continue;
        if (roof.stroke == STROKE_LESSER && apart < 0.08)
            return;
        if (other->stroke != roof.stroke || apart > 0.005 ||
            precision_is_integer(text_find(roof.name, precision_names)))
            continue;
        /* Two precisions at one rate share a line. */
        other->name = text_format("%s%s, %s", other->name,
                                  text_equal(other->how, roof.how) ? "" : other->how, roof.name);
        other->how = roof.how;
        return;
    }
    VEC_PUSH(scene->roofs, roof);
}

static void add_compute(const struct builder *builder, struct compute_roof found,
                        enum stroke stroke)
{
    const struct compute_ceiling *source = found.source;
    if (!source)
        return;
    const char *how = "";
    if (stroke != STROKE_IDEAL && source->isa)
        how = text_format(" %s", text_shorten(source->isa, 12));
    if (stroke != STROKE_IDEAL && source->op != ABSENT)
        how = text_format("%s %s", how, source->op == OP_FMA ? "FMA" : operation_names[source->op]);
    add_roof(builder, (struct roof){ABSENT, found.gflops, stroke,
                                    .name = precision_names[source->precision], .how = how});
}

static void add_lesser(const struct builder *builder, int precision, const char *isa, int op)
{
    const struct site *site = builder->site;
    if (precision != ABSENT)
        add_compute(builder,
                    roofs_compute(&site->device->measured.compute, precision, isa, op, site->cores),
                    STROKE_LESSER);
}

static void add_peaks(const struct builder *builder, const compute_ceilings *ceilings,
                      unsigned precisions, int64_t cores, enum stroke stroke)
{
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        if (precisions & BIT(precision))
            add_compute(builder, roofs_compute(ceilings, precision, NULL, ABSENT, cores), stroke);
}

static void add_slopes(const struct builder *builder, const struct device *device, unsigned levels,
                       int64_t cores, enum stroke stroke)
{
    for (int level = 0; level_names[level]; level++)
        if (levels & BIT(level))
            add_roof(builder, (struct roof){level, roofs_memory(device, level, ABSENT, cores).both,
                                            stroke, .name = level_names[level], .how = ""});
}

static unsigned levels_wanted(const struct builder *builder)
{
    const struct scene *scene = builder->scene;
    int only = scene->options->level;
    if (only != ABSENT && (only != LEVEL_L1 || scene->sites_drawn > 1))
        return BIT(only);
    if (scene->options->all_roofs || (!builder->site->has_points && scene->sites_drawn == 1))
        return EVERY_BIT;
    unsigned levels = 0;
    VEC_EACH (point, scene->points)
        if (point->site == builder->index || !builder->site->has_points)
            MARK_EACH (mark, point)
                levels |= BIT(mark->level);
    /* Placed by L1's bytes alone, a kernel may be under any level's roof: the cache-aware view. */
    return levels == BIT(LEVEL_L1) && scene->sites_drawn == 1 ? BIT(LEVEL_COUNT) - 1
                                                              : levels | BIT(LEVEL_DRAM);
}

/* The roof of the instructions that make up most of a kernel's work, if it is the nearest. */
static void add_own_roof(const struct builder *builder, const struct kernel *kernel,
                         unsigned precisions)
{
    const struct mix_entry *most = NULL;
    VEC_EACH (entry, kernel->work.mix)
        if (entry->precision != ABSENT && (!most || entry->flops > most->flops))
            most = entry;
    if (most && (precisions & BIT(most->precision)) &&
        (kernel->derived.bound == ABSENT || kernel->derived.nearest == BOUND_COMPUTE))
        add_lesser(builder, most->precision, most->isa, most->op);
}

static void add_lesser_roofs(const struct builder *builder, unsigned precisions)
{
    const struct site *site = builder->site;
    VEC_EACH (point, builder->scene->points)
        if (point->site == builder->index && !point->dot)
            add_own_roof(builder, point->kernel, precisions);
    if (!builder->scene->options->all_roofs &&
        (builder->site->has_points || builder->scene->sites_drawn > 1))
        return;
    for (int precision = 0; precision <= PRECISION_FP32; precision++)
        if (precisions & BIT(precision)) /* where the peak is a matrix unit's */
            add_lesser(builder, precision, NULL, OP_FMA);
    if (site->precision == ABSENT || device_is_offload(site->device))
        return;
    const struct compute_ceiling *peak = site_peak(site, site->precision).source;
    if (peak->isa)
        add_lesser(builder, site->precision, peak->isa, OP_ADD);
    add_lesser(builder, site->precision, "scalar", OP_FMA);
    add_lesser(builder, site->precision, "scalar", OP_ADD);
}

/* The maker's figures are those of the whole device, and say nothing of a part of it. */
static void add_datasheet(const struct builder *builder, unsigned precisions, unsigned levels)
{
    const struct site *site = builder->site;
    struct device sheet = {.measured = site->device->datasheet};
    int64_t cores = roofs_most_threads(&sheet);
    if (!site_is_whole(site) && site->cores < roofs_most_threads(site->device))
        return;
    if ((precisions & BIT(PRECISION_FP32)) && !builder->scene->options->precisions)
        precisions |= BIT(PRECISION_TF32);
    add_peaks(builder, &sheet.measured.compute, precisions, cores, STROKE_DATASHEET);
    add_slopes(builder, &sheet, levels, cores, STROKE_DATASHEET);
}

/* Where each memory roof meets the peak of the precision that matters most. */
static void add_ridges(const struct builder *builder, unsigned precisions)
{
    struct scene *scene = builder->scene;
    int main = builder->site->precision;
    double peak =
        main != ABSENT && (precisions & BIT(main)) ? site_peak(builder->site, main).gflops : NAN;
    for (int precision = 0; precision < PRECISION_COUNT && isnan(peak); precision++)
        if (precisions & BIT(precision))
            peak = site_peak(builder->site, precision).gflops;
    VEC_EACH (roof, scene->roofs) {
        if (isnan(peak) || roof->series != builder->site->series || roof->level == ABSENT ||
            roof->stroke != STROKE_MAIN)
            continue;
        double intensity = peak / roof->rate;
        VEC_PUSH(
            scene->ridges,
            (struct ridge){(int)(roof - scene->roofs.items),
                           intensity,
                           peak,
                           {.text = text_format(intensity < 9.95 ? "%.2g" : "%.0f", intensity)}});
    }
}

static void add_site(const struct builder *builder)
{
    const struct scene *scene = builder->scene;
    const struct site *site = builder->site;
    const struct device *device = site->device;
    unsigned levels = levels_wanted(builder), precisions = precisions_wanted(scene, site);
    add_slopes(builder, device, levels, site->cores, STROKE_MAIN);
    add_peaks(builder, &device->measured.compute, precisions, site->cores, STROKE_MAIN);
    add_lesser_roofs(builder, precisions);
    add_ridges(builder, precisions);
    if (scene->sites_drawn > 1 && !scene->options->all_roofs)
        return;
    add_datasheet(builder, precisions, levels);
    bool every_ideal =
        !builder->site->has_points || scene->options->all_roofs || site->precision == ABSENT;
    add_peaks(builder, &device->ideal.compute,
              precisions & (every_ideal ? USUAL_PRECISIONS | scene->options->precisions
                                        : BIT(site->precision)),
              site->cores, STROKE_IDEAL);
    if (levels & BIT(LEVEL_REGISTERS))
        add_roof(builder, (struct roof){LEVEL_REGISTERS, roofs_registers(device, site->cores),
                                        STROKE_IDEAL, .name = "registers", .how = ""});
}

const char *ceilings_rate(const struct roof *roof)
{
    if (roof->level != ABSENT)
        return text_format("%s GB/s", text_number(roof->rate));
    bool tera = roof->rate >= 1e4 - 0.5;
    return text_format(
        "%s %s%s", text_number(tera ? roof->rate / 1e3 : roof->rate), tera ? "T" : "G",
        precision_is_integer(text_find(roof->name, precision_names)) ? "op/s" : "FLOP/s");
}

void ceilings_add(struct scene *scene)
{
    static const char *const kinds[] = {"", "", "ideal ", "datasheet "};
    VEC_EACH (site, scene->sites) {
        struct builder builder = {scene, site, (int)(site - scene->sites.items)};
        if (!site->drawn)
            continue;
        add_site(&builder);
        VEC_EACH (roof, scene->roofs)
            if (roof->series == site->series)
                roof->label.text =
                    text_format("%s%s%s%s%s  %s", site->tag ? site->tag : "", site->tag ? ": " : "",
                                kinds[roof->stroke], roof->name, roof->how, ceilings_rate(roof));
    }
}
