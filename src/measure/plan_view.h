/* What `roofline measure` would do on a machine's CPUs. */
#pragma once

#include "measure/plan.h"
#include "report/report.h"

void plan_view_print(const struct topology *topology, const struct plan *plan,
                     enum report_format format, FILE *out);
