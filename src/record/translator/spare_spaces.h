/*
 * The spaces of processes that have ended, kept for the next process of the same program. A script
 * that starts a thousand then has each program translated once.
 */
#pragma once

#include "record/translator/space.h"

/* The spares that have waited longest are destroyed to make room. */
void spare_spaces_add(struct space *space);
/* NULL if there is none. */
struct space *spare_spaces_take(struct counted_run *run, uint64_t program);
void spare_spaces_destroy(struct counted_run *run);
