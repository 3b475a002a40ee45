#include "record/announce.h"

#include "util/log.h"
#include "util/text.h"

#include <string.h>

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
        log_note("%s will run %d times at native speed: its events take %d to fit the counters. "
                 "They are all real, and each writes its files. Only the first run's output is shown.",
                 program, runs, choice->offer.passes);
    else if (options->repeat == 1)
        log_note("%s will run twice: to time it, then to count it, about %gx slower and with its "
                 "output hidden.",
                 program, slowdown(profiler));
    else
        log_note(
            "%s will run %d times, %d of them to time it. Those are real, and each writes its files. Only the first run's output is shown.",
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

static const char *quoted(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)])
        return word;
    const char *text = "";
    for (size_t length; word[length = strcspn(word, "'")]; word += length + 1)
        text = text_format("%s%.*s'\\''", text, (int)length, word);
    return text_format("'%s%s'", text, word);
}

const char *announce_command(const struct profiler_options *options, const char *added)
{
    enum { MAX_BYTES = 400 };
    const char *command = text_format("roofline profile %s", added);
    for (char *const *word = options->own_words; word && *word; word++)
        command = text_format("%s %s", command, quoted(*word));
    command = text_format("%s --", command);
    for (char *const *word = options->argv; *word; word++)
        command = text_format("%s %s", command, quoted(*word));
    /* A rank knows only its own part of the command, and --repeat cannot go with one run. */
    return options->scratch || options->repeat > 1 || strlen(command) > MAX_BYTES ? text_format("add %s%s.", added, options->repeat > 1 ? " in place of --repeat" : "") : command;
}
