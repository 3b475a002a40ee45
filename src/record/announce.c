#include "record/announce.h"

#include "util/log.h"
#include "util/text.h"

/* Typical of numerical code; docs/figures.md has the measurements. */
#define COUNTING_SLOWDOWN 1.3
#define MODELLING_SLOWDOWN 5.0
#define WORTH_TELLING_SECONDS 20

static double slowdown(const struct profiler *profiler)
{
    const struct profiler_options *options = profiler->request.options;
    if (profiler->choice.backend != &translator_collector)
        return 1;
    return options->caches && !options->single_run ? MODELLING_SLOWDOWN : COUNTING_SLOWDOWN;
}

static void announce_single_run(const struct profiler *profiler)
{
    const struct profiler_options *options = profiler->request.options;
    const char *window = "";
    if (options->duration > 0)
        window = text_format(" for %s", text_duration(options->duration));
    if (options->start_after > 0)
        window = text_format("%s after the first %s", window, text_duration(options->start_after));
    const char *cost = slowdown(profiler) > 1
                           ? text_format(", about %gx slower while it is", slowdown(profiler))
                           : "";
    log_note("%s will run once, and be %s%s%s.", options->argv[0],
             profiler->choice.backend ? "timed and counted" : "timed", window, cost);
}

void announce_plan(const struct profiler *profiler)
{
    const struct choice *choice = &profiler->choice;
    const struct profiler_options *options = profiler->request.options;
    const char *program = options->argv[0];
    int runs = profiler_runs_planned(profiler);
    if (choice->backend != &papi_collector &&
        (options->events || text_equal(options->backend, "papi")))
        log_note("%s", choice->reason);
    if (runs == 1)
        announce_single_run(profiler);
    else if (choice->backend == &papi_collector)
        log_note(
            "%s will run %d times at native speed: its events take %d to fit the counters. "
            "They are all real, and each writes its files. Only the first run's output is shown.",
            program, runs, choice->offer.passes);
    else if (options->repeat == 1)
        log_note("%s will run twice: to time it, then to count it, about %gx slower and with its "
                 "output hidden.",
                 program, slowdown(profiler));
    else
        log_note("%s will run %d times, %d of them to time it. Those are real, and each writes its "
                 "files. Only the first run's output is shown.",
                 program, runs, options->repeat);
}

double announce_run(const struct profiler *profiler, bool counted, double first_seconds)
{
    double expected = first_seconds * (counted ? slowdown(profiler) : 1);
    if (counted && expected > WORTH_TELLING_SECONDS)
        log_note(
            "The first run took %s, so counting should take about %s. To shorten it: %s--duration.",
            text_duration(first_seconds), text_duration(expected),
            slowdown(profiler) == MODELLING_SLOWDOWN ? "--no-cache-model or " : "");
    return expected;
}
