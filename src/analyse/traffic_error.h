/* How well a kernel's traffic below L1 is known, when it is estimated from bursts. */
#pragma once

#include "recording/recording.h"

struct traffic_error {
    double deviations[LEVEL_COUNT][TRAFFIC_REPLICATES], doubtful_bytes[LEVEL_COUNT];
    double untraced_bytes;
};

void traffic_error_add_site(struct traffic_error *error, const struct site *site);
/* Takes the instructions that no burst saw to be like the kernel's others, unless those are few. */
void traffic_error_fill_in(struct traffic_error *error, struct work *work);
void traffic_error_add(struct traffic_error *sum, const struct traffic_error *part);
/* Sets `bytes_error`, or takes the traffic away if the bursts saw too little of the kernel. */
void traffic_error_apply(const struct traffic_error *error, struct kernel *kernel);
/* Of the kernels that matter, names those whose traffic is missing or badly known. */
void traffic_error_warn(struct profile *profile);
