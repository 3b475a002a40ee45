/* The latency of a load at random, against the size of the set that it is from. */
#pragma once

#include "chart/drawing.h"

/* The scene has its documents and options. */
bool latency_paint(struct scene *scene, struct drawing *drawing, struct error *error);
