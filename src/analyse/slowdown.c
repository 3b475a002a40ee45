#include "analyse/slowdown.h"

/* Stops for samples, and caches that a burst has emptied, slow even code with nothing added. */
#define DISTURBANCE 1.15

void slowdown_add_sample(struct slowdown *slowdown, const struct sample *sample)
{
    slowdown->samples++;
    slowdown->in_page_faults += sample->in_page_fault;
    slowdown->in_added_code += sample->in_added_code && !sample->in_page_fault;
}

void slowdown_add_site(struct slowdown *slowdown, const struct site *site)
{
    slowdown->instructions += site->instructions;
    slowdown->added_instructions += site->added_instructions;
}

/*
 * Added instructions are taken to cost what the program's own do, or more if the samples say so.
 * In a short loop most samples can gather at any one instruction, so they are believed only up to
 * the square of the first figure.
 */
double slowdown_factor(const struct slowdown *slowdown)
{
    if (slowdown->added_instructions <= 0 || slowdown->instructions <= 0 || !slowdown->samples)
        return NAN;
    double running = (double)MAX(slowdown->samples - slowdown->in_page_faults, 1),
           by_count = 1 + (double)slowdown->added_instructions / (double)slowdown->instructions,
           by_samples = running / fmax(running - (double)slowdown->in_added_code, 1);
    return DISTURBANCE * fmax(by_count, fmin(by_samples, by_count * by_count)) *
           (double)slowdown->samples / running;
}
