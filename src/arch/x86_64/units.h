/* Code that counts what is known only at run time: active lanes, rounds of a rep, tile shapes. */
#pragma once

#include "arch/x86_64/block.h"
#include "arch/x86_64/writer.h"

/* These go around the instruction. Masks are read before it, since a gather clears its own. */
/* Unless it is NULL, `copy` gets the mask, or else the number of units. */
void units_count_before(struct writer *writer, const struct step *step, uint32_t counter,
                        const struct address *copy);
void units_count_after(struct writer *writer, const struct step *step, uint32_t counter);
