/* A chart as plain shapes, which every format draws in the order of these lists. */
#pragma once

#include "chart/scene.h"

#define MAX_CORNERS 24

/* What a shape belongs to, so that a web page can hide it or bring it out. */
struct owner {
    const struct roof *roof;
    const struct point *point;
    int level;        /* or ABSENT */
    const char *role; /* "label" or "link" for those parts of a point, or NULL */
};

#define NO_OWNER ((struct owner){.level = ABSENT})

struct line {
    struct spot from, to;
    enum ink ink;
    double width;
    double dashes[4]; /* in pixels, drawn and blank in turn; all 0 for a solid line */
    struct owner owner;
};

struct dot {
    struct spot centre;
    enum ink ink;
    struct owner owner;
};

struct polygon {
    struct spot corners[MAX_CORNERS];
    int corner_count;
    enum ink fill, border;
    double opacity, border_width;
    struct owner owner;
};

struct text {
    struct label label;
    enum ink ink;
    struct owner owner;
};

struct drawing {
    VEC(struct line) lines;
    VEC(struct dot) dots;
    VEC(struct polygon) polygons;
    VEC(struct text) texts;
};

#define DOT_OPACITY 0.55

void drawing_line(struct drawing *drawing, struct spot from, struct spot to, enum ink ink,
                  double width, struct owner owner);
void drawing_roof(struct drawing *drawing, struct spot from, struct spot to, enum ink ink,
                  enum stroke stroke, int series, struct owner owner);
void drawing_arrow(struct drawing *drawing, struct spot from, struct spot to, struct owner owner);
void drawing_ring(struct drawing *drawing, struct spot centre, enum ink ink, struct owner owner);
/* In the shape of a level. */
void drawing_mark(struct drawing *drawing, struct spot centre, double radius, int level,
                  enum ink ink, enum fill fill, struct owner owner);
/* A label with no size is left out. */
void drawing_text(struct drawing *drawing, const struct label *label, enum ink ink,
                  struct owner owner);
/* Where the anchored end of a label lies, or its centre. */
struct spot drawing_text_origin(const struct label *label);
void drawing_free(struct drawing *drawing);
