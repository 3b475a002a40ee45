#include "record/sample_rate.h"

#include "record/run/perf_rings.h"
#include "record/run/sampling.h"
#include "util/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Beyond this, the two context switches of each stop take much of the program's time. */
#define MAX_PTRACE_HZ 5000

bool sample_rate_parse(const char *text, int *hz, struct error *error)
{
    char *unit;
    double value = strtod(text, &unit);
    unit += strspn(unit, " ");
    if (!strcasecmp(unit, "k") || !strcasecmp(unit, "kHz"))
        value *= 1000;
    else if (*unit && strcasecmp(unit, "Hz") != 0)
        value = NAN;
    if (!(value >= MIN_SAMPLE_HZ && value <= MAX_SAMPLE_HZ))
        return BAD_INPUT(error,
                         "--sample-rate takes from %d to %d samples a second, such as 4999 or "
                         "5kHz, not \"%s\"",
                         MIN_SAMPLE_HZ, MAX_SAMPLE_HZ, text);
    *hz = (int)lround(value);
    return true;
}

bool sample_rate_check(int hz, bool translated, struct error *error)
{
    if (translated || !sampling_allows("perf_event") || !perf_rings_are_permitted())
        return hz <= MAX_PTRACE_HZ ||
               BAD_INPUT(error,
                         "--sample-rate %d is too high: %s, so samples are taken by ptrace, at up "
                         "to %d a second. Ask for that or less.",
                         hz,
                         translated ? "a single run is timed while it is translated"
                         : sampling_allows("perf_event")
                             ? "perf_event_open is denied here (see `roofline doctor`)"
                             : "ROOFLINE_SAMPLER rules out perf_event_open",
                         MAX_PTRACE_HZ);
    double most = perf_rings_max_hz();
    return hz <= most ||
           BAD_INPUT(error,
                     "--sample-rate %d is too high: this kernel would hold back samples beyond "
                     "%.0f a second. Ask for that or less, or raise "
                     "kernel.perf_event_max_sample_rate to %d.",
                     hz, floor(most), 2 * hz);
}
