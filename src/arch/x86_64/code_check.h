/* Writable code can change at any time, so each run compares it with what was translated. */
#pragma once

#include "arch/x86_64/block.h"
#include "arch/x86_64/writer.h"

/* The code falls through if the block is the same, and otherwise traps. */
void code_check_write(struct writer *writer, const struct decoded_block *block);
