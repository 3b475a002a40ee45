#include "chart/latency.h"

#include "chart/boxes.h"
#include "chart/figure.h"
#include "chart/ranges.h"
#include "util/text.h"

#define MOST_MACHINES 4

typedef VEC(const struct document *) machine_list;

static const struct device *cpu_of(const struct document *document)
{
    return machine_device(&document->profile.machine, "cpu");
}

static double within(double value)
{
    return fmin(fmax(value, 1e-3), 1e15);
}

static void fit_axes(struct scene *scene, const machine_list *machines)
{
    struct axis *x = &scene->x, *y = &scene->y;
    x->low = y->low = INFINITY;
    x->high = y->high = 0;
    VEC_EACH (document, *machines) {
        VEC_EACH (point, cpu_of(*document)->core.latency_sweep) {
            x->low = fmin(x->low, within((double)point->working_set_bytes) / 1.5);
            x->high = fmax(x->high, within((double)point->working_set_bytes) * 1.5);
            y->low =
                fmin(y->low, within(fmin(point->seconds, point->small_page_seconds) * GIGA) / 1.5);
            y->high =
                fmax(y->high, within(fmax(point->seconds, point->small_page_seconds) * GIGA) * 1.5);
        }
    }
}

static void paint_axes(const struct scene *scene, struct drawing *drawing)
{
    const struct axis *x = &scene->x, *y = &scene->y;
    tick_list ticks = ranges_ticks(y, 45);
    VEC_EACH (tick, ticks) {
        double at = axis_pixel(y, tick->value);
        if (!tick->text)
            continue;
        drawing_line(drawing, (struct spot){x->start, at}, (struct spot){x->end, at}, INK_GRID, 0.8,
                     NO_OWNER);
        figure_text(drawing, tick->text, (struct spot){x->start - 8, at}, 1, INK_TEXT);
    }
    VEC_FREE(ticks);
    for (int power = 2 * (int)ceil(log2(x->low) / 2); ldexp(1, power) < x->high; power += 2) {
        double at = axis_pixel(x, ldexp(1, power));
        drawing_line(drawing, (struct spot){at, y->start}, (struct spot){at, y->end}, INK_GRID, 0.8,
                     NO_OWNER);
        figure_text(drawing, text_bytes(ldexp(1, power)), (struct spot){at, y->start + 15}, 0,
                    INK_TEXT);
    }
    drawing_line(drawing, (struct spot){x->start, y->start}, (struct spot){x->end, y->start},
                 INK_MUTED, 0.9, NO_OWNER);
    drawing_line(drawing, (struct spot){x->start, y->start}, (struct spot){x->start, y->end},
                 INK_MUTED, 0.9, NO_OWNER);
    figure_text(drawing, "Working set", (struct spot){(x->start + x->end) / 2, y->start + 38}, 0,
                INK_TEXT);
    drawing_text(
        drawing,
        &(struct label){"Latency (ns)", {22, (y->start + y->end) / 2}, 90, FIGURE_TEXT_SIZE},
        INK_TEXT, NO_OWNER);
}

static void paint_caches(const struct scene *scene, struct drawing *drawing,
                         const struct device *device)
{
    VEC_EACH (cache, device->caches) {
        double bytes = (double)cache->usable_bytes, at = axis_pixel(&scene->x, bytes);
        if (!(bytes > scene->x.low && bytes < scene->x.high) ||
            !text_equal(cache->core_kind, device->caches.items[0].core_kind))
            continue;
        drawing_roof(drawing, (struct spot){at, scene->y.start}, (struct spot){at, scene->y.end},
                     ink_of_level(cache->level), STROKE_IDEAL, 0, NO_OWNER);
        figure_text(drawing, text_format("%s: %s", level_names[cache->level], text_bytes(bytes)),
                    (struct spot){at - 6, scene->y.end + 10}, 1, ink_of_level(cache->level));
    }
}

/* Returns whether it has any point. */
static bool paint_curve(const struct scene *scene, struct drawing *drawing, const struct core *core,
                        bool small_pages, enum ink ink)
{
    struct spot last = {NAN, NAN};
    VEC_EACH (point, core->latency_sweep) {
        double seconds = small_pages ? point->small_page_seconds : point->seconds;
        if (isnan(seconds))
            continue;
        struct spot spot =
            scene_spot(scene, within((double)point->working_set_bytes), within(seconds * GIGA));
        if (!isnan(last.x))
            drawing_roof(drawing, last, spot, ink, small_pages ? STROKE_DATASHEET : STROKE_MAIN, 0,
                         NO_OWNER);
        if (!small_pages)
            drawing_mark(drawing, spot, 3.4, LEVEL_L1, ink, FILL_SOLID, NO_OWNER);
        last = spot;
    }
    return !isnan(last.x);
}

static void paint_entry(struct drawing *drawing, struct spot *at, enum ink ink, enum stroke stroke,
                        const char *text)
{
    drawing_roof(drawing, *at, (struct spot){at->x + 26, at->y}, ink, stroke, 0, NO_OWNER);
    figure_text(drawing, text_fit(text, FIGURE_TEXT_SIZE, 760), (struct spot){at->x + 34, at->y},
                -1, INK_MUTED);
    at->y += FIGURE_LEGEND_ROW;
}

bool latency_paint(struct scene *scene, struct drawing *drawing, struct error *error)
{
    machine_list machines = {0};
    DOCUMENT_EACH (document, scene) {
        if (!cpu_of(document) || !cpu_of(document)->core.latency_sweep.count ||
            machines.count == MOST_MACHINES) {
            bool is_full = machines.count == MOST_MACHINES;
            VEC_FREE(machines);
            return is_full
                       ? BAD_INPUT(error, "--latency draws at most %d machines.", MOST_MACHINES)
                       : BAD_INPUT(
                             error,
                             "%s has no latencies. `roofline measure` now finds them, on a CPU.",
                             document->path);
        }
        VEC_PUSH(machines, document);
    }
    double legend = FIGURE_LEGEND_ROW * (double)(machines.count + 1);
    figure_begin(scene, drawing, "Latency of a load at random", 520 + legend, 70, 30, 62 + legend);
    fit_axes(scene, &machines);
    paint_axes(scene, drawing);
    struct spot entry = {scene->x.start, scene->y.start + 62};
    bool has_small_pages = false;
    VEC_EACH (document, machines) {
        const struct machine *machine = &(*document)->profile.machine;
        enum ink ink =
            machines.count > 1 ? ink_of_series((int)(document - machines.items)) : INK_TEXT;
        if (machines.count == 1)
            paint_caches(scene, drawing, cpu_of(*document));
        has_small_pages |= paint_curve(scene, drawing, &cpu_of(*document)->core, true, ink);
        paint_curve(scene, drawing, &cpu_of(*document)->core, false, ink);
        paint_entry(drawing, &entry, ink, STROKE_MAIN,
                    text_format("%s%s", machine->name ? machine->name : (*document)->path,
                                text_equal(machine->huge_pages, "never") ? "" : ", in huge pages"));
    }
    if (has_small_pages)
        paint_entry(drawing, &entry, INK_MUTED, STROKE_DATASHEET, "in pages of 4 KiB");
    VEC_FREE(machines);
    return true;
}
