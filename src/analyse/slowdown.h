/* How far counting may have lowered a rate, where one run gave both times and counts. */
#pragma once

#include "recording/recording.h"

struct slowdown {
    int64_t samples, in_added_code, in_page_faults;
    int64_t instructions, added_instructions;
};

void slowdown_add_sample(struct slowdown *slowdown, const struct sample *sample);
void slowdown_add_site(struct slowdown *slowdown, const struct site *site);
/* The most that the time is likely to be, over the native one. NAN if it is a native one. */
double slowdown_factor(const struct slowdown *slowdown);
