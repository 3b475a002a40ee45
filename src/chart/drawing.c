#include "chart/drawing.h"

#include "chart/boxes.h"

#include <string.h>

void drawing_line(struct drawing *drawing, struct spot from, struct spot to, enum ink ink,
                  double width, struct owner owner)
{
    VEC_PUSH(drawing->lines, (struct line){from, to, ink, width, .owner = owner});
}

/* Each machine has its own dashes as well as its own colour, for grey print. */
void drawing_roof(struct drawing *drawing, struct spot from, struct spot to, enum ink ink,
                  enum stroke stroke, int series, struct owner owner)
{
    static const double widths[] = {2.2, 1, 1.3, 1.7};
    static const double ideal[4] = {6, 4}, datasheet[4] = {1.7, 3.3};
    static const double of_series[][4] = {{0}, {13, 4}, {11, 3, 2.5, 3}, {4, 3}};
    drawing_line(drawing, from, to, ink, widths[stroke], owner);
    memcpy(VEC_LAST(drawing->lines).dashes,
           stroke == STROKE_IDEAL       ? ideal
           : stroke == STROKE_DATASHEET ? datasheet
                                        : of_series[(size_t)series % COUNT_OF(of_series)],
           sizeof ideal);
}

void drawing_arrow(struct drawing *drawing, struct spot from, struct spot to, struct owner owner)
{
    double degrees = spot_degrees(from, to), head = fmin(9, spot_distance(from, to));
    drawing_line(drawing, from, spot_offset(to, degrees, -head / 2, 0), INK_TEXT, 1.2, owner);
    VEC_PUSH(drawing->polygons, (struct polygon){{to, spot_offset(to, degrees, -head, head * 0.38),
                                                  spot_offset(to, degrees, -head, -head * 0.38)},
                                                 3,
                                                 INK_TEXT,
                                                 INK_TEXT,
                                                 1,
                                                 0,
                                                 owner});
}

static void add_regular(struct drawing *drawing, struct polygon polygon, struct spot centre,
                        double radius, double first_degrees)
{
    for (int i = 0; i < polygon.corner_count; i++)
        polygon.corners[i] =
            spot_offset(centre, first_degrees + 360.0 * i / polygon.corner_count, radius, 0);
    VEC_PUSH(drawing->polygons, polygon);
}

void drawing_ring(struct drawing *drawing, struct spot centre, enum ink ink, struct owner owner)
{
    add_regular(drawing, (struct polygon){{{0}}, 12, INK_PAPER, ink, 1, 1.3, owner}, centre, 2.9,
                0);
}

/* Each level has a shape as well as a colour, for grey print. All have about the same area. */
void drawing_mark(struct drawing *drawing, struct spot centre, double radius, int level,
                  enum ink ink, enum fill fill, struct owner owner)
{
    static const struct {
        int corners;
        double first_degrees, stretch;
    } shapes[] = {
        [LEVEL_L1] = {MAX_CORNERS, 0, 1},  [LEVEL_L2] = {3, 90, 1.3},
        [LEVEL_L3] = {4, 0, 1.2},          [LEVEL_DRAM] = {4, 45, 1.2},
        [LEVEL_HOST_LINK] = {3, 270, 1.3},
    };
    struct polygon polygon = {{{0}}, shapes[level].corners, ink, INK_PAPER, 1, 0.6, owner};
    if (fill != FILL_SOLID) {
        polygon.fill = fill == FILL_EARLIER ? ink : INK_PAPER;
        polygon.opacity = fill == FILL_EARLIER ? 0.25 : 0.75;
        polygon.border = ink;
        polygon.border_width = fill == FILL_EARLIER ? 0.9 : 1.5;
    }
    add_regular(drawing, polygon, centre, radius * shapes[level].stretch,
                shapes[level].first_degrees);
    if (fill == FILL_BOUND)
        add_regular(drawing, (struct polygon){{{0}}, 8, ink, ink, 1, 0, owner}, centre, 1.6, 0);
}

void drawing_text(struct drawing *drawing, const struct label *label, enum ink ink,
                  struct owner owner)
{
    if (!label->size || !*label->text)
        return;
    VEC_PUSH(drawing->texts, (struct text){*label, ink, owner});
    if (!label->covers_lines)
        return;
    struct box box = box_of_label(label);
    struct polygon backdrop = {{{0}}, 4, INK_PAPER, INK_PAPER, 0.88, 0, owner};
    for (int i = 0; i < 4; i++)
        backdrop.corners[i] =
            spot_offset(label->centre, label->degrees, (i / 2 ? 1 : -1) * box.width / 2,
                        (i % 3 ? 1 : -1) * (box.height / 2 - 0.5));
    VEC_PUSH(drawing->polygons, backdrop);
}

struct spot drawing_text_origin(const struct label *label)
{
    return spot_offset(label->centre, label->degrees,
                       label->anchor * text_width(label->text, label->size) / 2, 0);
}

void drawing_free(struct drawing *drawing)
{
    VEC_FREE(drawing->lines);
    VEC_FREE(drawing->dots);
    VEC_FREE(drawing->polygons);
    VEC_FREE(drawing->texts);
}
