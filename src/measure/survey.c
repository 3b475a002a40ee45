#include "measure/survey.h"

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define SWEEP_SECONDS 0.002
#define SWEEP_PASSES 2
#define FIRST_WINDOWS 2
#define MAIN_WINDOWS 14
#define RETRY_WINDOWS 5

static int widest_access(const struct microbenchmarks *loops)
{
    int widest = 0;
    VEC_EACH (loop, loops->memory)
        widest = MAX(widest, (*loop)->access_bytes);
    return widest;
}

static bool sweep_kind(struct survey *survey, int kind, struct device *device, struct error *error)
{
    const struct topology *topology = survey->topology;
    const struct core_kind *core_kind = &topology->kinds.items[kind];
    struct team team = plan_lone_team(topology, kind);
    struct trial trial = {.seconds = SWEEP_SECONDS};
    VEC_EACH (loop, survey->loops->memory)
        if ((*loop)->pattern == &pattern_load &&
            (*loop)->access_bytes == widest_access(survey->loops))
            trial.memory = *loop;
    size_t room = MIN(plan_dram_bytes(topology, survey->plan, &team),
                      plan_node_bytes(topology, survey->plan, team_cpu(topology, &team, 0)->node));
    size_t first = device->sweep.count,
           last_cache = (size_t)MAX(core_kind->caches[LEVEL_L3].size_bytes, 32 << 20);
    for (size_t bytes = 8192; bytes <= room; bytes *= 2) {
        VEC_PUSH(device->sweep, (struct sweep_point){core_kind->name, (int64_t)bytes, 0});
        if (bytes < last_cache && bytes * 3 / 2 <= room)
            VEC_PUSH(device->sweep,
                     (struct sweep_point){core_kind->name, (int64_t)(bytes * 3 / 2), 0});
    }
    bool ok = true;
    for (trial.turn = 0; trial.turn < SWEEP_PASSES; trial.turn++) {
        for (size_t i = first; ok && i < device->sweep.count; i++) {
            struct sweep_point *point = &device->sweep.items[i];
            struct window window;
            trial.thread_bytes = (size_t)point->working_set_bytes;
            trial.fits_cache = trial.thread_bytes <= 2 * last_cache;
            /* A part of a large set could be the part that the last trial left in the cache. */
            trial.seconds =
                fmax(SWEEP_SECONDS, fmin((double)trial.thread_bytes / 10e9, WINDOW_SECONDS));
            ok = harness_time(survey->harness, &team, &trial, &window, error);
            point->gbytes_per_s = fmax(point->gbytes_per_s, window.rate);
        }
    }
    team_free(&team);
    struct kind_levels *found = VEC_GROW(survey->kinds, 1);
    if (device->sweep.count == first) { /* --threads left this kind's node without a buffer */
        *found = survey->kinds.items[0];
        return ok;
    }
    plateau_find(device->sweep.items + first, device->sweep.count - first, core_kind->caches,
                 found->levels);
    return ok;
}

/* A working set that the level holds for every thread at once. 0 if there is no such level. */
static size_t thread_bytes(const struct survey *survey, const struct team *team, int level)
{
    size_t dram = plan_dram_bytes(survey->topology, survey->plan, team);
    if (level == LEVEL_DRAM)
        return dram;
    double bytes = (double)dram;
    for (size_t member = 0; member < (size_t)team->scope.threads; member++) {
        const struct plateau *levels =
            survey->kinds.items[team_cpu(survey->topology, team, member)->kind].levels;
        if (levels[level].usable_bytes == ABSENT)
            continue;
        double share = (double)levels[level].usable_bytes /
                       team_sharers(survey->topology, team, member, level);
        double fitting =
            fmin((double)levels[level].best_bytes, team->scope.threads > 1 ? share / 2 : share);
        if (level > LEVEL_L1 && levels[level - 1].usable_bytes != ABSENT) {
            /* Where a thread's share is small, the level is a victim cache and adds to the one
             * above. */
            double above = (double)levels[level - 1].usable_bytes /
                           team_sharers(survey->topology, team, member, level - 1);
            fitting = fmax(fitting, fmin(2 * above, above + 0.7 * share));
        }
        bytes = fmin(bytes, fitting);
    }
    return bytes < (double)dram ? (size_t)bytes : 0;
}

double probe_weight(const struct probe *probe)
{
    if (probe->trial.compute)
        return probe->trial.compute->flops;
    struct traffic traffic = pattern_traffic(probe->trial.memory->pattern, probe->level);
    return traffic.read + traffic.written;
}

const struct window *probe_best(const struct probe *probe)
{
    static const struct window none;
    const struct window *best = &none;
    VEC_EACH (window, probe->windows)
        if (window->rate > best->rate)
            best = window;
    return best;
}

static double figure(const struct probe *probe)
{
    return probe_best(probe)->rate * probe_weight(probe);
}

static double read_figure(const struct probe *probe)
{
    return probe_best(probe)->rate *
           pattern_traffic(probe->trial.memory->pattern, probe->level).read;
}

static bool are_rivals(const struct probe *a, const struct probe *b)
{
    const struct compute_loop *x = a->trial.compute, *y = b->trial.compute;
    if (a->team != b->team)
        return false;
    if (x && y)
        return x->precision == y->precision && x->role == y->role;
    return a->trial.memory && b->trial.memory && a->level == b->level;
}

/* Whether it comes within `margin` of its best rival, in its figure or in bytes read. */
static bool leads(const struct survey *survey, const struct probe *probe, double margin,
                  bool or_reads)
{
    bool overall = true, reads = or_reads && probe->trial.memory;
    VEC_EACH (rival, survey->probes) {
        if (!are_rivals(probe, rival))
            continue;
        overall &= figure(probe) >= (1 - margin) * figure(rival);
        reads = reads && read_figure(probe) >= (1 - margin) * read_figure(rival);
    }
    return overall || reads;
}

bool probe_is_main_roof(const struct survey *survey, const struct probe *probe)
{
    const struct compute_loop *loop = probe->trial.compute;
    return leads(survey, probe, 0, false) && (!loop || loop->precision <= PRECISION_FP32);
}

/* Another kind of core has another width, and only the first kind's is known. */
static bool is_of_first_kind(const struct survey *survey, const struct team *team)
{
    VEC_EACH (cpu, team->cpus)
        if (survey->topology->cpus.items[*cpu].kind)
            return false;
    return true;
}

bool window_is_shared(const struct survey *survey, const struct probe *probe,
                      const struct window *window)
{
    return is_of_first_kind(survey, probe->team) &&
           window->nops_per_cycle < SHARED_BELOW * survey->alone_nops;
}

/* Within a core, windows are compared by the cycle, since the clock moves. */
static double like_rate(const struct probe *probe, const struct window *window)
{
    return probe->trial.in_core ? window->rate / window->clock_ghz : window->rate;
}

bool probe_is_confirmed(const struct survey *survey, const struct probe *probe)
{
    const struct window *best = probe_best(probe);
    double tolerance = probe->trial.compute ? 0.03 : probe->trial.in_core ? 0.1 : 0.2;
    if (probe->trial.in_core && probe->team->scope.threads == 1 &&
        window_is_shared(survey, probe, best))
        return false;
    VEC_EACH (window, probe->windows)
        if (window != best && !window->disturbed &&
            like_rate(probe, window) >= (1 - tolerance) * like_rate(probe, best))
            return true;
    return false;
}

/* Whether the same instructions ran faster in the other precision, or the same loop did on fewer
 * cores. The first holds for all but dividing. */
static bool lags_twin(const struct survey *survey, const struct probe *probe)
{
    const struct compute_loop *own = probe->trial.compute;
    double rate = probe_best(probe)->rate;
    VEC_EACH (twin, survey->probes) {
        const struct compute_loop *other = twin->trial.compute;
        if (own == other && probe->trial.memory == twin->trial.memory &&
            probe->level == twin->level && twin->team->scope.threads < probe->team->scope.threads &&
            rate < probe_best(twin)->rate)
            return true;
        if (own && other && twin->team == probe->team && own->role == ROLE_CEILING &&
            other->role == ROLE_CEILING && own->op == other->op && own->op <= OP_MUL &&
            text_equal(own->isa, other->isa) && own->precision <= PRECISION_FP32 &&
            other->precision <= PRECISION_FP32 && rate < 0.98 * probe_best(twin)->rate)
            return true;
    }
    return false;
}

/* No core issues narrow instructions more slowly than wide ones: such a figure was disturbed. */
static bool lags_wider_loop(const struct survey *survey, const struct probe *probe)
{
    const struct trial *own = &probe->trial;
    VEC_EACH (wider, survey->probes) {
        const struct trial *other = &wider->trial;
        double pace = probe_best(probe)->rate / probe_best(wider)->rate;
        if (!are_rivals(probe, wider))
            continue;
        if (own->compute && own->compute->role == ROLE_CEILING &&
            own->compute->op == other->compute->op && other->compute->op != OP_TILE &&
            own->compute->flops < other->compute->flops && pace < 0.95)
            return true;
        if (own->memory && own->memory->pattern == other->memory->pattern &&
            own->memory->access_bytes < other->memory->access_bytes &&
            pace * other->memory->access_bytes / own->memory->access_bytes < 0.95)
            return true;
    }
    return false;
}

/* The share of its due windows that it has had; the probe with the least goes next. */
static double satisfaction(const struct survey *survey, const struct probe *probe)
{
    double windows = (double)probe->windows.count;
    const struct compute_loop *loop = probe->trial.compute;
    if (lags_twin(survey, probe))
        return windows / (3 * MAIN_WINDOWS);
    if (probe_is_main_roof(survey, probe))
        return windows / (probe_is_confirmed(survey, probe) ? MAIN_WINDOWS : 2 * MAIN_WINDOWS);
    bool common =
        !loop || (loop->role == ROLE_CEILING && loop->op != OP_DIV && loop->op != OP_SQRT);
    if (common && (leads(survey, probe, 0.05, true) || lags_wider_loop(survey, probe)))
        return windows / (RETRY_WINDOWS + 2);
    if (probe->trial.in_core && window_is_shared(survey, probe, probe_best(probe)))
        return windows / MAIN_WINDOWS;
    /* Its typical rate matters too. */
    bool beyond_core = probe->trial.memory && !probe->trial.in_core;
    return probe_is_confirmed(survey, probe) && !beyond_core ? 1 : windows / RETRY_WINDOWS;
}

static bool time_window(struct survey *survey, struct probe *probe, struct error *error)
{
    const struct trial *trial = &probe->trial;
    struct window window;
    log_progress("Measuring %s on %s",
                 trial->compute ? trial->compute->name : level_names[probe->level],
                 text_count(probe->team->scope.threads, "core"));
    probe->trial.turn = probe->windows.count;
    if (!harness_time(survey->harness, probe->team, trial, &window, error))
        return false;
    VEC_PUSH(probe->windows, window);
    if (is_of_first_kind(survey, probe->team) && probe->trial.in_core && !window.disturbed &&
        window.shared_share < 0.75)
        survey->alone_nops = fmax(survey->alone_nops, window.nops_per_cycle);
    return core_survey_go_on(&survey->core, error);
}

static bool take_first_looks(struct survey *survey, size_t first, struct error *error)
{
    for (int look = 0; look < FIRST_WINDOWS; look++)
        for (size_t i = first; i < survey->probes.count; i++)
            if (!time_window(survey, &survey->probes.items[i], error))
                return false;
    return true;
}

static void add_probe(struct survey *survey, const struct team *team,
                      const struct compute_loop *compute, const struct memory_loop *memory,
                      int level)
{
    struct trial trial = {compute, memory, .in_core = compute || level <= LEVEL_L2,
                          .fits_cache = memory && level != LEVEL_DRAM, .seconds = WINDOW_SECONDS};
    if (memory && !(trial.thread_bytes = thread_bytes(survey, team, level)))
        return;
    VEC_EACH (probe, survey->probes)
        if (probe->team == team && probe->trial.compute == compute &&
            probe->trial.memory == memory && probe->level == level)
            return;
    VEC_PUSH(survey->probes, (struct probe){.team = team, .trial = trial, .level = level});
}

static bool suits_level(const struct memory_loop *loop, int level, int widest)
{
    const struct pattern *pattern = loop->pattern;
    if (loop->access_bytes != widest)
        return level == LEVEL_L1 &&
               (pattern == &pattern_load || pattern == &pattern_store || pattern == &pattern_triad);
    if (level == LEVEL_DRAM)
        return true;
    return !pattern->non_temporal && pattern != &pattern_axpy && pattern != &pattern_load4 &&
           (pattern != &pattern_load2 || level != LEVEL_L1);
}

/* An ideal loop of a quarter of the widest one's work an iteration cannot win. Nor can a stand-in
 * for a dot product that the CPU has. */
static bool is_outclassed(const struct microbenchmarks *loops, const struct compute_loop *loop)
{
    VEC_EACH (other, loops->compute)
        if (loop->only_pairs && !(*other)->only_pairs && (*other)->precision == loop->precision &&
            text_equal((*other)->isa, loop->isa))
            return true;
    VEC_EACH (other, loops->compute)
        if (loop->role == ROLE_IDEAL && (*other)->role == ROLE_IDEAL &&
            (*other)->precision == loop->precision && (*other)->flops >= 3 * loop->flops)
            return true;
    return false;
}

static void add_every_loop(struct survey *survey, const struct team *team)
{
    VEC_EACH (loop, survey->loops->compute)
        if (!is_outclassed(survey->loops, *loop))
            add_probe(survey, team, *loop, NULL, ABSENT);
    for (int level = 0; level < LEVEL_COUNT; level++)
        VEC_EACH (loop, survey->loops->memory)
            if (suits_level(*loop, level, widest_access(survey->loops)))
                add_probe(survey, team, NULL, *loop, level);
}

/* What led in the first look. Many cores favour other DRAM patterns than one, so those all stay. */
static void add_leading_loops(struct survey *survey, const struct team *team, size_t surveyed)
{
    for (size_t i = 0; i < surveyed; i++) {
        struct probe probe = survey->probes.items[i];
        const struct memory_loop *memory = probe.trial.memory;
        bool basic = memory && memory->access_bytes == widest_access(survey->loops) &&
                     (probe.level == LEVEL_DRAM || memory->pattern == &pattern_load ||
                      memory->pattern == &pattern_triad || memory->pattern == &pattern_update);
        if (basic || leads(survey, &survey->probes.items[i], memory ? 0.02 : 0.1, true))
            add_probe(survey, team, probe.trial.compute, memory, probe.level);
    }
}

static bool spend_the_rest(struct survey *survey, double deadline, struct error *error)
{
    while (clock_seconds() < deadline) {
        struct probe *neediest = NULL;
        double least = 1;
        VEC_EACH (probe, survey->probes) {
            double share = satisfaction(survey, probe);
            if (share < least) {
                least = share;
                neediest = probe;
            }
        }
        if (!neediest)
            break;
        if (!time_window(survey, neediest, error))
            return false;
    }
    return true;
}

bool survey_run(struct survey *survey, struct device *device, double deadline, struct error *error)
{
    log_progress("Finding the cache sizes");
    for (size_t kind = 0; kind < survey->topology->kinds.count; kind++)
        if (!sweep_kind(survey, (int)kind, device, error))
            return false;
    int64_t usable_bytes[CACHE_LEVELS];
    for (int level = 0; level < CACHE_LEVELS; level++)
        usable_bytes[level] = survey->kinds.items[0].levels[level].usable_bytes;
    if (!core_survey_open(&survey->core, survey->harness, survey->plan, usable_bytes,
                          widest_access(survey->loops), error))
        return false;
    VEC_EACH (team, survey->plan->teams)
        if (team->surveyed)
            add_every_loop(survey, team);
    size_t surveyed = survey->probes.count;
    if (!take_first_looks(survey, 0, error))
        return false;
    VEC_EACH (team, survey->plan->teams)
        if (!team->surveyed)
            add_leading_loops(survey, team, surveyed);
    return take_first_looks(survey, surveyed, error) && spend_the_rest(survey, deadline, error);
}

double survey_budget_seconds(const struct plan *plan)
{
    double seconds = 6.4;
    VEC_EACH (team, plan->teams)
        seconds += team->surveyed ? 5.6 : 1.6;
    return seconds;
}

void survey_free(struct survey *survey)
{
    VEC_EACH (probe, survey->probes)
        VEC_FREE(probe->windows);
    VEC_FREE(survey->probes);
    VEC_FREE(survey->kinds);
    core_survey_close(&survey->core);
}
