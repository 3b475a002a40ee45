#include "chart/precisions.h"

#include "chart/sites.h"
#include "util/text.h"

#define FEW_SITES 3
/* Of a kernel's operations, for a precision to get its roof. */
#define MIN_PRECISION_SHARE 0.2

static unsigned precisions_in(const compute_ceilings *ceilings)
{
    unsigned precisions = 0;
    VEC_EACH (ceiling, *ceilings)
        precisions |= BIT(ceiling->precision);
    return precisions;
}

static int main_precision(const struct scene *scene, const struct site *site)
{
    double seconds[PRECISION_COUNT] = {0};
    unsigned offered = precisions_in(&site->device->measured.compute);
    VEC_EACH (point, scene->points) {
        int precision = work_main_precision(&point->kernel->work);
        if (point->site == site - scene->sites.items && precision != ABSENT)
            seconds[precision] += point->kernel->seconds;
    }
    if (scene->options->precisions)
        offered &= scene->options->precisions;
    /* With nothing to go by, a GPU is taken for what GPUs are built for. */
    int best = device_is_offload(site->device) && (offered & BIT(PRECISION_FP32)) ? PRECISION_FP32
                                                                                  : ABSENT;
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        if ((offered & BIT(precision)) && (best == ABSENT || seconds[precision] > seconds[best]))
            best = precision;
    return best;
}

bool precisions_choose(struct scene *scene, struct error *error)
{
    unsigned offered = 0;
    VEC_EACH (site, scene->sites) {
        if (!site->drawn)
            continue;
        site->precision = main_precision(scene, site);
        offered |= precisions_in(&site->device->measured.compute) |
                   precisions_in(&site->device->datasheet.compute);
    }
    const char *names[PRECISION_COUNT + 1] = {0}, **next = names, *missing = NULL;
    for (int precision = 0; precision < PRECISION_COUNT; precision++) {
        if (offered & BIT(precision))
            *next++ = precision_names[precision];
        else if (scene->options->precisions & BIT(precision))
            missing = precision_names[precision];
    }
    return !missing ||
           BAD_INPUT(error, "--precision: no machine on this chart has a roof for %s. %s %s.",
                     missing, offered ? "Choose" : "Add",
                     offered ? text_choices(names) : "a machine file");
}

/* Where no kernel says which matter. Many machines are compared in one. */
static unsigned usual_precisions(const struct scene *scene, bool gpu)
{
    bool any_gpu = false;
    VEC_EACH (site, scene->sites)
        any_gpu |= site->drawn && device_is_offload(site->device);
    if (scene->sites_drawn > FEW_SITES)
        return BIT(any_gpu ? PRECISION_FP32 : PRECISION_FP64);
    return USUAL_PRECISIONS | (gpu && !scene->points.count ? BIT(PRECISION_FP16) : 0);
}

unsigned precisions_wanted(const struct scene *scene, const struct site *site)
{
    unsigned offered = precisions_in(&site->device->measured.compute), used = 0;
    if (scene->options->precisions || scene->options->all_roofs)
        return scene->options->precisions ? scene->options->precisions : EVERY_BIT;
    double fastest_unknown = 0, highest = 0;
    VEC_EACH (point, scene->points) {
        const struct work *work = &point->kernel->work;
        int main = work_main_precision(work);
        if (point->site != site - scene->sites.items && site->has_points)
            continue;
        if (main == ABSENT)
            fastest_unknown = fmax(fastest_unknown, point->marks[0].gflops);
        VEC_EACH (entry, work->mix)
            if (entry->precision != ABSENT &&
                (entry->precision == main ||
                 (double)entry->flops > MIN_PRECISION_SHARE * (double)work_operations(work)))
                used |= BIT(entry->precision);
    }
    if (!(used & offered)) {
        bool gpu = device_is_offload(site->device);
        used |= usual_precisions(scene, gpu);
        if (!(used & offered) || (gpu && !site->has_points && scene->sites_drawn == 1))
            return EVERY_BIT;
    }
    /* A kernel of unknown precision that outruns these must be using a faster one. */
    for (int precision = 0; precision < PRECISION_COUNT; precision++) {
        if (used & BIT(precision))
            highest = fmax(highest, site_peak(site, precision).gflops);
    }
    for (int precision = 0; precision < PRECISION_COUNT && fastest_unknown > highest; precision++) {
        used |= BIT(precision);
        highest = fmax(highest, site_peak(site, precision).gflops);
    }
    return used;
}
