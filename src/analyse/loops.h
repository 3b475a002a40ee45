/* Splits a function into its loops. What lies outside them all stays with the function. */
#pragma once

#include "analyse/groups.h"

/* `chosen` holds the ids of the original functions to split. Adds the parts to the profile's
 * kernels. */
void loops_add_kernels(const struct groups *functions, const struct hashmap *chosen,
                       struct profile *profile);
