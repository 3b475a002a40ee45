#include "chart/figure.h"

#include "chart/boxes.h"

#define WIDTH 900
#define TOP 56

void figure_begin(struct scene *scene, struct drawing *drawing, const char *title, double height,
                  double left, double right, double bottom)
{
    const struct chart_size *size = &scene->options->size;
    scene->title = scene->options->title ? scene->options->title : title;
    scene->width = WIDTH;
    scene->scale = size->width ? size->width / WIDTH : 1;
    scene->height = size->width ? fmax(size->height / scene->scale, TOP + bottom + 100) : height;
    scene->x = (struct axis){1, 10, left, WIDTH - right};
    scene->y = (struct axis){1, 10, scene->height - bottom, TOP};
    drawing_text(drawing,
                 &(struct label){text_fit(scene->title, FIGURE_TITLE_SIZE, WIDTH - 40),
                                 {WIDTH / 2.0, 26},
                                 0,
                                 FIGURE_TITLE_SIZE},
                 INK_TEXT, NO_OWNER);
}

void figure_text(struct drawing *drawing, const char *text, struct spot at, int anchor,
                 enum ink ink)
{
    at.x -= anchor * text_width(text, FIGURE_TEXT_SIZE) / 2;
    drawing_text(drawing, &(struct label){text, at, 0, FIGURE_TEXT_SIZE, anchor}, ink, NO_OWNER);
}

void figure_box(struct drawing *drawing, struct spot corner, double width, double height,
                enum ink ink, double opacity)
{
    double x = corner.x, y = corner.y;
    VEC_PUSH(drawing->polygons,
             (struct polygon){{corner, {x + width, y}, {x + width, y + height}, {x, y + height}},
                              4,
                              ink,
                              INK_PAPER,
                              opacity,
                              0.6,
                              NO_OWNER});
}
