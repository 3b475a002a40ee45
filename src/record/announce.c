#include "record/announce.h"

#include "util/log.h"
#include "util/text.h"

#define WORTH_TELLING_SECONDS 4
#define WORTH_SHORTENING_SECONDS 60

static bool translates(const struct profiler *profiler)
{
    return profiler->choice.backend == &translator_collector;
}

static enum tracing_share tracing_of(const struct profiler_options *options)
{
    return !options->caches                                    ? TRACING_NONE
           : options->full_cache_model && !options->single_run ? TRACING_FULL
                                                               : TRACING_WITHIN_BUDGET;
}

/* Of a long run of numerical code. */
static const char *typical_slowdown(const struct profiler_options *options)
{
    const struct first_run minute = {60, 60};
    double slowdown = budget_expected_seconds(&minute, tracing_of(options)) / minute.seconds;
    return slowdown < 10 ? text_format("%.1fx", slowdown)
                         : text_format("%.0fx", 10 * round(slowdown / 10));
}

static void announce_single_run(const struct profiler *profiler)
{
    const struct profiler_options *options = profiler->request.options;
    const char *window = "";
    if (options->duration > 0)
        window = text_format(" for %s", text_duration(options->duration));
    if (options->start_after > 0)
        window = text_format("%s after the first %s", window, text_duration(options->start_after));
    const char *cost = translates(profiler)
                           ? text_format(", about %s slower while it is", typical_slowdown(options))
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
        log_note(
            "%s will run twice: to time it, then to count it, %swith its output hidden.", program,
            translates(profiler) ? text_format("about %s slower and ", typical_slowdown(options))
                                 : "");
    else
        log_note("%s will run %d times, %d of them to time it. Those are real, and each writes its "
                 "files. Only the first run's output is shown.",
                 program, runs, options->repeat);
}

double announce_run(const struct profiler *profiler, bool counted, const struct first_run *first)
{
    enum tracing_share tracing = tracing_of(profiler->request.options);
    if (!counted || !translates(profiler))
        return first->seconds;
    double expected = budget_expected_seconds(first, tracing);
    if (expected > WORTH_TELLING_SECONDS)
        log_note("The first run took %s, so counting should take about %s.%s",
                 text_duration(first->seconds), text_duration(expected),
                 expected < WORTH_SHORTENING_SECONDS ? ""
                 : tracing == TRACING_FULL
                     ? " To shorten it, leave out --full-cache-model."
                     : " To shorten it: --single-run, --start-at or --duration.");
    return expected;
}
