/* A sample lands a little after its cause, so the whole loop around it is read. */
#pragma once

#include "arch/instruction_set.h"
#include "recording/modules.h"

typedef VEC(struct instruction_summary) instruction_list;

/*
 * Adds the instructions from `offset` onward, taking backward branches, until the start comes round
 * again. It adds none if the code cannot be read, as generated code can only while it is `running`.
 */
void neighbours_read(const struct module *module, uint64_t offset, bool running,
                     instruction_list *found);
