/*
 * A search for the cheapest setting of a grid, with few and noisy measurements. A setting holds one
 * index for each axis, and all zeros is the baseline. The search measures nothing itself:
 *
 *     while (time is left && search_ask(search, setting))
 *         search_tell(search, setting, measure(setting));
 *     while (search_ask_repeat(search, setting))
 *         search_tell(search, setting, measure(setting));
 *     search_best(search, setting);
 *
 * What it asks depends only on the seed and on what it was told, so telling a log resumes it.
 */
#pragma once

#include "util/alloc.h"

#define SEARCH_MAX_AXES 32

struct search;

/* `sizes` holds the number of values on each axis. Neighbouring values should be alike. */
struct search *search_start(const int *sizes, size_t axes, uint64_t seed);
void search_free(struct search *search);

/* Suggestions are asked for in their order, straight after the baseline. */
void search_suggest(struct search *search, const int *setting);
/* The most promising setting that was never told. False when there is none. */
bool search_ask(const struct search *search, int *setting);
/*
 * `cost` is above 0 and less is better: seconds, or one over a rate. NAN rejects the setting for
 * good. Telling a setting again adds a measurement.
 */
void search_tell(struct search *search, const int *setting, double cost);
/* The leader, a close rival or the baseline, to be measured again. False when the call is clear. */
bool search_ask_repeat(const struct search *search, int *setting);

/* The cheapest setting, or the baseline if that is within the noise. False if all were rejected. */
bool search_best(const struct search *search, int *setting);
/* The median of a setting's measurements. NAN if it was rejected or never told. */
double search_cost(const struct search *search, const int *setting);
/* The relative standard deviation of one measurement, as far as repeats show it; else 0. */
double search_noise(const struct search *search);
