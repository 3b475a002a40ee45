/* The ladder to ideal hardware, as one bar for each rung, divided among the kernels. */
#pragma once

#include "chart/drawing.h"

/* The scene has its one document and its options. */
bool ladder_paint(struct scene *scene, struct drawing *drawing, struct error *error);
