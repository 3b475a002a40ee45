/* A profile's kernels on other hardware. */
#pragma once

#include "model/projection.h"
#include "report/report.h"

void view_projection(const struct projection *projection, bool everything, enum table_style style,
                     FILE *out);
/* As JSON, YAML or CSV. */
void view_projection_data(const struct projection *projection, enum report_format format,
                          FILE *out);
/* Nothing for a profile without causes. */
void view_ladder(const struct profile *profile, bool everything, enum table_style style, FILE *out);
