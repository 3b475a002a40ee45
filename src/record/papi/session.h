/* One run of the program with the agent in it: the environment it needs, and what it reports. */
#pragma once

#include "record/collector.h"
#include "record/papi/agent/channel.h"
#include "record/papi/coverage.h"

struct event_sum {
    struct place place;
    uint32_t region;
    int position; /* in the run's event set */
    int64_t count, samples;
};

struct session {
    struct event_source events;
    const struct region_lookup *regions;
    struct coverage *coverage; /* NULL, or followed whenever the reports are */
    struct channel *channel;
    int channel_fd, agent_fd;
    VEC(struct event_sum) sums;
    struct hashmap sum_index, started_threads;
    bool shared_triggers, program_goes_on;
};

/* To be closed even on failure. */
bool session_open(struct session *session, const struct event_set_spec *spec, struct error *error);
/* Has the run preload the agent, and take its reports. */
void session_join(struct session *session, struct run *run);
/* The share of the time samples that fell in threads without counters. */
double session_uncovered_share(const struct session *session, const struct timing *timing);
void session_close(struct session *session);
