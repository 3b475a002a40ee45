/*
 * What the registers and the top of the stack held at some of a run's time samples, for finding the
 * program's loop counters. They may hold secrets, so they stay in memory and are never saved.
 */
#pragma once

#include "recording/modules.h"

#define SNAPSHOT_REGISTERS 16
#define SNAPSHOT_STACK_WORDS 32
#define SNAPSHOT_WORDS (SNAPSHOT_REGISTERS + SNAPSHOT_STACK_WORDS)

struct snapshot {
    struct place place;
    uint32_t thread;
    bool first_thread; /* of its process */
    uint16_t hidden;   /* a bit for each register that held a value of the translator's */
    /* The low half of each general register, by its number in instructions; then the stack. */
    uint32_t words[SNAPSHOT_WORDS];
};

/* Memory is bounded: a long run keeps a random share. */
struct snapshots {
    VEC(struct snapshot) kept;
    unsigned halvings;
    uint64_t offered;
};

void snapshots_add(struct snapshots *snapshots, const struct snapshot *snapshot);
