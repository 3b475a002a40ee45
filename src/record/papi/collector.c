#include "record/collector.h"

#include "arch/instruction_set.h"
#include "record/papi/counters.h"
#include "record/papi/estimate.h"
#include "record/papi/session.h"
#include "record/symbols/image.h"
#include "util/text.h"

#define MAX_UNCOVERED_SHARE 0.02
#define NOTABLE_UNREADABLE_SHARE 0.05

struct counting {
    struct recipe recipe;
    struct counter_plan plan;
    bool used[FIGURE_COUNT];
    bool unverified;    /* a user's figure is used though it failed its check */
    string_list unseen; /* the narrow figures that this CPU can do and the events do not count */
    warning_list warnings;
    struct coverage coverage;
    struct session session; /* of the run at hand */
};

static void close_counting(void *state)
{
    struct counting *counting = state;
    recipe_free(&counting->recipe);
    VEC_FREE(counting->unseen);
    VEC_FREE(counting->warnings);
    free(counting);
}

static bool load_recipe(const struct profiler_options *options, const struct topology *topology,
                        struct recipe *recipe, struct error *why)
{
    if (options->events)
        return recipe_load(options->events, recipe, why) && counters_permitted(why);
    const char *cpu = recipe_this_cpu(), *builtin = recipe_for_cpu(cpu);
    if (!counters_exist(why))
        return false;
    if (!builtin)
        return FAIL(
            why,
            "there is no event recipe for this CPU (%s). Write one, and pass it with --events.",
            cpu);
    if (topology->kinds.count > 1)
        return FAIL(why, "only one kind of core counts FLOPs, and the program could run on both. "
                         "Keep it to the performance cores with taskset.");
    return recipe_load(builtin, recipe, why);
}

static const char *fault_of(const struct counting *counting, const struct counter_check *check,
                            int figure)
{
    string_list names = {0};
    VEC_EACH (event, counting->recipe.events)
        if (event->figure == figure)
            VEC_PUSH(names, event->name);
    const char *events = names.count == 1 ? names.items[0]
                         : names.count
                             ? text_format("%s and %zu more", names.items[0], names.count - 1)
                             : NULL;
    VEC_FREE(names);
    if (!events || counters_pass(check, figure))
        return NULL;
    if (isnan(check->ratios[figure]))
        return text_format("%s (%s) cannot be counted here", figure_names[figure], events);
    return text_format("%s (%s) failed its check, giving %s%% of a known count",
                       figure_names[figure], events, text_number(100 * check->ratios[figure]));
}

/* A built-in figure that is off is dropped. One that the user asked for is flagged. */
static bool judge_figures(struct counting *counting, const struct counter_check *check,
                          struct error *why)
{
    bool builtin = counting->recipe.builtin;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const char *fault = fault_of(counting, check, figure);
        bool flagged = fault && !builtin && !isnan(check->ratios[figure]);
        counting->used[figure] = counters_pass(check, figure) || flagged;
        counting->unverified |= flagged;
        if (fault && builtin && figure == FIGURE_FLOPS)
            return FAIL(why, "%s. Other events can be given with --events.", fault);
        if (figure_is_narrow(figure) && !counting->used[figure] && !isnan(check->ratios[figure]))
            VEC_PUSH(counting->unseen, figure_names[figure]);
        /* The loss of a narrow precision is reported only for a program that uses it. */
        if (fault && !(builtin && figure_is_narrow(figure)))
            warnings_add(&counting->warnings, WARNING_COUNTER_FAILED_CHECK,
                         "The counter figure %s. %s", fault,
                         flagged ? "It is shown as counted, with no verdicts."
                         : figure == FIGURE_DRAM_READ && instruction_set_of_host()
                             ? "It is left out; --backend instrument models it."
                             : "It is left out.");
    }
    /* Half of L1's traffic, or write-backs without fills, would mislead more than help. */
    counting->used[FIGURE_LOADS] = counting->used[FIGURE_STORES] =
        counting->used[FIGURE_LOADS] && counting->used[FIGURE_STORES];
    for (int figure = FIGURE_L2_READ; figure < FIGURE_COUNT; figure += 2)
        counting->used[figure + 1] &= counting->used[figure];
    return true;
}

static bool can_preload(const char *program_path, struct error *why)
{
    struct image *image = program_path ? image_open(program_path, -1) : NULL;
    const char *obstacle = !image                               ? NULL
                           : image_is_static(image)             ? "is linked statically"
                           : image_needs(image, "libpapi.*")    ? "uses PAPI itself"
                           : image_needs(image, "lib[at]san.*") ? "is built with a sanitizer"
                                                                : NULL;
    image_close(image);
    return !obstacle || FAIL(why, "%s %s, so the counters' agent cannot be loaded into it.",
                             program_path, obstacle);
}

static bool plan(struct counting *counting, const struct profiler_options *options,
                 struct error *why)
{
    bool everything[FIGURE_COUNT];
    struct counter_check check;
    struct topology topology;
    ARRAY_EACH (wanted, everything)
        *wanted = true;
    bool ok = topology_load(&topology, CPUS_OF_THIS_PROCESS, why) &&
              load_recipe(options, &topology, &counting->recipe, why) &&
              counters_plan(&counting->recipe, everything, false, &counting->plan, why) &&
              counters_check(&counting->recipe, &counting->plan, &topology, &check, why) &&
              judge_figures(counting, &check, why) &&
              counters_plan(&counting->recipe, counting->used, false, &counting->plan, why);
    if (ok && options->single_run && counting->plan.runs > 1)
        ok = counters_plan(&counting->recipe, counting->used, true, &counting->plan, why);
    topology_free(&topology);
    return ok;
}

static enum readiness open_counting(const struct counting_request *request,
                                    struct counting_offer *offer, struct error *why)
{
    struct counting *counting = alloc_zeroed(1, sizeof *counting);
    enum readiness readiness = !plan(counting, request->options, why)     ? NOT_HERE
                               : !can_preload(request->program_path, why) ? NOT_THIS_PROGRAM
                                                                          : READY;
    if (readiness != READY) {
        close_counting(counting);
        return readiness;
    }
    string_list figures = {0};
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (counting->used[figure])
            VEC_PUSH(figures, figure_names[figure]);
    *offer = (struct counting_offer){
        counting, counting->plan.runs, true,
        text_format("the recipe %s gives %s%s", counting->recipe.name, text_join(&figures, ", "),
                    counting->unverified ? "" : ", which passed their check")};
    VEC_FREE(figures);
    return READY;
}

static void add_sums(const struct counting *counting, int run, const struct session *session,
                     struct recording *recording)
{
    const struct recipe *recipe = &counting->recipe;
    VEC_EACH (sum, session->sums) {
        VEC_EACH (event, recipe->events) {
            __typeof__(counting->plan.events[0]) place =
                counting->plan.events[event - recipe->events.items];
            if (place.run == run && place.position == sum->position)
                estimate_add(&recording->tally, &recording->modules, sum->place, sum->region,
                             recipe, event, sum->count);
        }
        recording->count_samples += sum->samples;
    }
}

/* Whether a thread's next sample often lies far, in the code, from its last. */
static bool timing_alternates(const struct timing *timing)
{
    enum { NEAR_BYTES = 256, ONE_IN = 10 };
    struct hashmap last_of_thread = {0};
    size_t moves = 0;
    VEC_EACH (sample, timing->samples.kept) {
        uint32_t last = hashmap_get(&last_of_thread, sample->thread);
        moves += last != NO_INDEX && place_key(sample->place) -
                                             place_key(timing->samples.kept.items[last].place) +
                                             NEAR_BYTES >
                                         2 * NEAR_BYTES;
        hashmap_put(&last_of_thread, sample->thread,
                    (uint32_t)(sample - timing->samples.kept.items));
    }
    hashmap_free(&last_of_thread);
    return moves * ONE_IN > timing->samples.kept.count;
}

static bool counts_arithmetic(const struct counting *counting)
{
    bool any = false;
    for (int figure = 0; figure_is_arithmetic(figure); figure++)
        any |= counting->used[figure];
    return any;
}

static bool begin(void **state, struct run *run, struct error *error)
{
    struct counting *counting = *state;
    /* A short kernel's counts need more samples just as its time does. */
    counting->plan.sets[run->pass].pace_factor = (double)run->options->sample_hz / SAMPLE_HZ;
    if (!session_open(&counting->session, &counting->plan.sets[run->pass], error))
        return false;
    counting->coverage = (struct coverage){&counting->recipe, counting->used,
                                           &run->recording->modules, &run->timing.samples};
    if (!run->pass && counts_arithmetic(counting))
        counting->session.coverage = &counting->coverage;
    session_join(&counting->session, run);
    return true;
}

static void take_counts(struct counting *counting, struct run *run, struct error *error)
{
    const struct session *session = &counting->session;
    bool counts_lost = session->channel->counts_lost;
    double uncovered = session_uncovered_share(session, &run->timing);
    if (counts_lost || uncovered > MAX_UNCOVERED_SHARE)
        run->result = RUN_UNCOUNTED;
    if (counts_lost)
        error_set(
            error, STATUS_FAILED,
            "some threads of the program could not start their counters, closed them, or could not "
            "report them. With many threads, raise `ulimit -n` and `ulimit -l`.");
    else if (run->result == RUN_UNCOUNTED)
        error_set(error, STATUS_FAILED,
                  "%.0f%% of the time went to code that the counters' agent could not enter: "
                  "it is static, uses PAPI itself, or clears its environment.",
                  100 * uncovered);
    if (session->shared_triggers && timing_alternates(&run->timing))
        warnings_add(&counting->warnings, WARNING_COUNTERS_SHARE_SAMPLES,
                     "Some events were read at other events' samples, and the "
                     "program moves between functions "
                     "faster than those come, so their bytes are blurred from "
                     "one function to the next.");
    add_sums(counting, run->pass, session, run->recording);
    double unreadable =
        session->coverage ? coverage_conclude(session->coverage, &run->recording->tally) : 0;
    if (unreadable > NOTABLE_UNREADABLE_SHARE && counting->unseen.count)
        warnings_add(
            &counting->warnings, WARNING_ARITHMETIC_MAY_BE_UNCOUNTED,
            "The counters do not see %s, and roofline could not read the code that ran to tell "
            "whether it does such work. A kernel that does will show too few operations.",
            text_join(&counting->unseen, " or "));
}

static void end(void *state, struct run *run, struct error *error)
{
    struct counting *counting = state;
    if (run->result != RUN_FAILED)
        take_counts(counting, run, error);
    counting->session.program_goes_on = run->timing.outcome.still_running;
    session_close(&counting->session);
    coverage_free(&counting->coverage);
}

static void describe(void *state, struct recording *recording, struct profile *profile)
{
    const struct counting *counting = state;
    const bool *used = counting->used;
    bool multiplexed = counting->plan.sets[0].multiplexed;
    enum provenance how = multiplexed ? PROVENANCE_MULTIPLEXED : PROVENANCE_SAMPLED;
    enum provenance widths_estimated =
        multiplexed ? PROVENANCE_MULTIPLEXED_WIDTHS_ESTIMATED : PROVENANCE_SAMPLED_WIDTHS_ESTIMATED;
    enum provenance reads_only =
        multiplexed ? PROVENANCE_MULTIPLEXED_READS_ONLY : PROVENANCE_SAMPLED_READS_ONLY;
    struct method *method = &profile->method;
    if (counts_arithmetic(counting)) {
        recording->no_work.flops = 0;
        method->flops = how;
    }
    for (int level = 0; level < LEVEL_COUNT; level++) {
        bool read = used[FIGURE_LOADS + 2 * level], written = used[FIGURE_STORES + 2 * level];
        if (!read)
            continue;
        work_add_traffic(&recording->no_work, level, 0, written ? 0 : ABSENT);
        method->bytes[level] = level == LEVEL_L1 ? widths_estimated : written ? how : reads_only;
    }
    method->count_samples = recording->count_samples;
    profile->unverified = counting->unverified;
    warnings_append(&profile->warnings, &counting->warnings);
    if (multiplexed)
        warnings_add(
            &profile->warnings, WARNING_COUNTERS_MULTIPLEXED,
            "The events were multiplexed to fit one run, so each was counted only part of the "
            "time and scaled up. Short kernels may be well off.");
}

const struct collector papi_collector = {"papi",
                                         .begin = begin,
                                         .end = end,
                                         .open = open_counting,
                                         .describe = describe,
                                         .close = close_counting};
