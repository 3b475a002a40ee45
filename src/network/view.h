/* A network's work and least latencies. */
#pragma once

#include "network/estimate.h"
#include "report/report.h"

void view_network(const struct estimate *estimate, bool everything, enum table_style style,
                  FILE *out);
/* As JSON, YAML or CSV. */
void view_network_data(const struct estimate *estimate, enum report_format format, FILE *out);
