/* What this machine's counters can do for a recipe: found by trying, in a child process. */
#pragma once

#include "measure/topology.h"
#include "record/papi/agent/channel.h"
#include "record/papi/recipe.h"

/* Plain data, since a child fills it. Arrays follow the recipe's events. */
struct counter_plan {
    int runs;
    struct event_set_spec sets[MAX_EVENTS];
    struct {
        int run, position; /* `run` is ABSENT for an event that cannot be counted here */
    } events[MAX_EVENTS];
};

/* Counted over expected, at its worst over the test loops. NAN for a figure that was not counted.
 */
struct counter_check {
    double ratios[FIGURE_COUNT];
};

/*
 * Resolves the events and packs them into the fewest runs. Events of figures not `wanted` are left
 * out. An unknown event in a user's recipe is bad input; any other failure names cause and remedy.
 */
bool counters_plan(const struct recipe *recipe, const bool wanted[FIGURE_COUNT], bool multiplexed,
                   struct counter_plan *plan, struct error *error);
/* Runs loops of known FLOPs and bytes through the plan, once for each machine and recipe. */
bool counters_check(const struct recipe *recipe, const struct counter_plan *plan,
                    const struct topology *topology, struct counter_check *check,
                    struct error *error);
bool counters_pass(const struct counter_check *check, int figure);
/* Fails with cause and remedy if the kernel gives this process no hardware counters. */
bool counters_exist(struct error *why);
/* The same for any use of perf_event_open at all. */
bool counters_permitted(struct error *why);
