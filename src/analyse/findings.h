/* Picks among a kernel's findings, and says where they are. */
#pragma once

#include "analyse/causes.h"

#define FINDING_BIT(kind) (1U << (kind))

/* The one of those kinds with most cycles at stake, or NULL. */
const struct code_finding *findings_largest(const struct cost_sums *sums, unsigned kinds);
struct source_position findings_position(const struct recording *recording,
                                         const struct code_finding *finding, uint64_t offset);
/* "solver.c:88", or an address where there is no line. */
const char *findings_where(const struct recording *recording, const struct code_finding *finding,
                           uint64_t offset);
/* Whether the user would change that function. */
bool findings_is_users(const struct recording *recording, const struct function *function);
