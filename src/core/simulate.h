/*
 * An out-of-order core, run over a stretch under all scenarios at once. It goes through the
 * instructions in order, and works out for each when it is issued, has its operands, is done and
 * retires. The time from one retirement to the next is charged to the later instruction.
 */
#pragma once

#include "core/prices.h"

struct simulator *simulator_create(struct study *study, struct price_list *prices);
/* Adds to the `simulated` and `cycles` of the study's sites, and to the weight of each block. */
void simulator_run(struct simulator *simulator, const struct stretch *stretch,
                   double *block_weights);
void simulator_destroy(struct simulator *simulator);
