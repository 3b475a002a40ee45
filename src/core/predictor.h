/*
 * A branch predictor after TAGE (Seznec and Michaud, 2006): tables that are tagged by ever longer
 * histories of the path, of which the longest that knows the path decides. It predicts the next
 * block, so it serves indirect jumps too.
 */
#pragma once

#include "util/alloc.h"

struct predictor *predictor_create(void);
/* Learns that `next` followed `block`, and returns whether it had foreseen that. */
bool predictor_foresees(struct predictor *predictor, uint32_t block, uint32_t next);
/* Real cores keep only the branches that were taken in their history. */
void predictor_note_taken(struct predictor *predictor, uint32_t block, uint32_t next);
