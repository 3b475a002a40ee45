/* What the charts that are no rooflines share. They have a scene only for its frame and its title.
 */
#pragma once

#include "chart/drawing.h"

#define FIGURE_TITLE_SIZE 17
#define FIGURE_TEXT_SIZE 12.5
#define FIGURE_LEGEND_ROW 19

/* Gives the scene its size, and its axes their place, within these margins in pixels. */
void figure_begin(struct scene *scene, struct drawing *drawing, const char *title, double height,
                  double left, double right, double bottom);
/* `anchor` says which end of the text lies at the spot: -1 its left, 1 its right. */
void figure_text(struct drawing *drawing, const char *text, struct spot at, int anchor,
                 enum ink ink);
void figure_box(struct drawing *drawing, struct spot corner, double width, double height,
                enum ink ink, double opacity);
