#include "chart/ladder.h"

#include "chart/boxes.h"
#include "chart/figure.h"
#include "chart/kernels.h"
#include "model/ladder.h"
#include "model/names.h"
#include "report/cells.h"
#include "util/text.h"

#define NAMED 4
#define OTHERS_OPACITY 0.55
#define UNMOVED_OPACITY 0.2

static kernel_list largest_kernels(const struct profile *profile)
{
    kernel_list kernels = kernels_by_time(profile);
    size_t kept = 0;
    VEC_EACH (kernel, kernels)
        if (kept < NAMED && !(*kernel)->region.parent && !((*kernel)->derived.time_share < 0.02) &&
            ladder_of_kernel(*kernel).seconds[RUNG_AS_IS] > 0)
            kernels.items[kept++] = *kernel;
    kernels.count = kept;
    return kernels;
}

static void paint_entry(struct drawing *drawing, struct spot *at, enum ink ink, double opacity,
                        const char *text)
{
    figure_box(drawing, (struct spot){at->x, at->y - 6}, 12, 12, ink, opacity);
    figure_text(drawing, text_fit(text, FIGURE_TEXT_SIZE, 680), (struct spot){at->x + 20, at->y},
                -1, INK_MUTED);
    at->y += FIGURE_LEGEND_ROW;
}

static void paint_rung(const struct scene *scene, struct drawing *drawing, const kernel_list *named,
                       const struct ladder *whole, double unmoved, int rung)
{
    double pitch = (scene->y.start - scene->y.end) / RUNG_COUNT, height = 0.7 * pitch,
           seconds = whole->seconds[rung],
           pixels = (scene->x.end - scene->x.start) / whole->seconds[RUNG_AS_IS],
           left = seconds - unmoved;
    struct spot at = {scene->x.start, scene->y.end + rung * pitch};
    figure_text(drawing, rung_titles[rung], (struct spot){at.x - 10, at.y + height / 2}, 1,
                INK_TEXT);
    VEC_EACH (kernel, *named) {
        double own = fmin(ladder_of_kernel(*kernel).seconds[rung], left);
        figure_box(drawing, at, own * pixels, height, ink_of_series((int)(kernel - named->items)),
                   1);
        at.x += own * pixels;
        left -= own;
    }
    figure_box(drawing, at, left * pixels, height, INK_MUTED, OTHERS_OPACITY);
    at.x += left * pixels;
    figure_box(drawing, at, unmoved * pixels, height, INK_MUTED, UNMOVED_OPACITY);
    figure_text(drawing,
                rung ? text_format("%s, %s", cell_time(seconds),
                                   cell_factor(whole->seconds[RUNG_AS_IS] / seconds))
                     : cell_time(seconds),
                (struct spot){at.x + unmoved * pixels + 8, at.y + height / 2}, -1, INK_TEXT);
}

bool ladder_paint(struct scene *scene, struct drawing *drawing, struct error *error)
{
    const struct profile *profile = &scene->documents->profile;
    double unmoved;
    struct ladder whole = ladder_of_program(profile, &unmoved);
    if (!isfinite(whole.seconds[RUNG_AS_IS]))
        return BAD_INPUT(error,
                         "%s has no causes, so it has no ladder. Profile again, with a machine "
                         "that `roofline measure` has measured since it gives those.",
                         scene->documents->path);
    kernel_list named = largest_kernels(profile);
    double legend = FIGURE_LEGEND_ROW * (double)(named.count + 2) + 14;
    figure_begin(scene, drawing,
                 text_format("%s on the way to ideal hardware",
                             text_shorten(profile->name ? profile->name : "The program", 50)),
                 290 + legend, 160, 110, legend);
    for (int rung = 0; rung < RUNG_COUNT; rung++)
        paint_rung(scene, drawing, &named, &whole, unmoved, rung);
    struct spot entry = {scene->x.start, scene->y.start + 8};
    VEC_EACH (kernel, named)
        paint_entry(drawing, &entry, ink_of_series((int)(kernel - named.items)), 1,
                    names_short((*kernel)->name, 90));
    paint_entry(drawing, &entry, INK_MUTED, OTHERS_OPACITY, "other kernels");
    paint_entry(drawing, &entry, INK_MUTED, UNMOVED_OPACITY,
                "not modelled, such as the system and waiting");
    VEC_FREE(named);
    return true;
}
