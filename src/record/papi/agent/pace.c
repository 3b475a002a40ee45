#include "record/papi/agent/pace.h"

#include <string.h>

/* Over all of a thread's events. A sample costs from 5 microseconds to 25 in a VM. */
#define SAMPLES_A_SECOND 200.0
#define WINDOW_SAMPLES 6
#define WINDOW_SECONDS 0.05
#define ACTIVE_SECONDS 0.2

/* A prime period comes round to every part of a short loop. */
static uint64_t prime_from(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number && divisor < 200; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

/* A steady period can keep step with a loop, as 1,999 nearly does with one of 200. */
static uint64_t draw_period(struct event_pace *own, double wanted)
{
    uint32_t golden = ++own->draws * 2654435769U;
    return own->period = prime_from((uint64_t)(wanted * (0.8 + 0.4 * golden / UINT32_MAX)) + 1);
}

int pace_first_period(const char *event)
{
    bool rare =
        strcasestr(event, "fault") || strcasestr(event, "switch") || strcasestr(event, "migration");
    return rare ? 31 : 10007;
}

void pace_start(struct pace *pace, const struct event_set_spec *spec, double now)
{
    pace->count = spec->count;
    pace->samples_a_second = SAMPLES_A_SECOND * (spec->pace_factor > 0 ? spec->pace_factor : 1);
    for (int i = 0; i < spec->count; i++) {
        uint64_t period = pace->events[i].period;
        pace->events[i] = (struct event_pace){
            .period = period ? period : (uint64_t)pace_first_period(spec->events[i]),
            .seconds = now,
            .last_sample_seconds = -ACTIVE_SECONDS,
        };
    }
}

uint64_t pace_after_sample(struct pace *pace, int event, int64_t total, double now)
{
    struct event_pace *own = &pace->events[event];
    double seconds = now - own->seconds;
    own->last_sample_seconds = now;
    if ((++own->samples < WINDOW_SAMPLES && seconds < WINDOW_SECONDS) || seconds <= 0 ||
        total <= own->total)
        return 0;
    int active = 0;
    for (int i = 0; i < pace->count; i++)
        active += now - pace->events[i].last_sample_seconds < ACTIVE_SECONDS;
    double wanted = (double)(total - own->total) / seconds * active / pace->samples_a_second,
           present = (double)own->period;
    own->total = total;
    own->seconds = now;
    own->samples = 0;
    /* An event that fired seldom may just have been idle: a short period would then flood us. */
    return draw_period(own, wanted < present / 8 ? present / 8 : wanted);
}
