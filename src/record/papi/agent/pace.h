/* Keeps one thread's samples near a steady rate, though events differ in pace a millionfold. */
#pragma once

#include "record/papi/agent/channel.h"

struct pace {
    struct event_pace {
        uint64_t period;
        int64_t total; /* at the start of the window, like `seconds` */
        double seconds, last_sample_seconds;
        int samples;
        uint32_t draws;
    } events[MAX_EVENTS];
    int count;
    double samples_a_second;
};

int pace_first_period(const char *event);
/* `now` is the thread's CPU time in seconds. */
void pace_start(struct pace *pace, const struct event_set_spec *spec, double now);
/* Returns a new period for the event, or 0 to keep the present one. Safe in a signal handler. */
uint64_t pace_after_sample(struct pace *pace, int event, int64_t total, double now);
