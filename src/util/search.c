#include "util/search.h"

#include "util/hashmap.h"
#include "util/stats.h"
#include "util/surrogate.h"

#include <math.h>
#include <string.h>

#define MAX_CANDIDATES 2048
#define MAX_RIVALS 3
/* Whoever may win is measured this often, and more often while the call stays within the noise. */
#define MIN_REPEATS 3
#define MAX_REPEATS 7
#define CLOSE_CALL 0.05

struct point {
    int setting[SEARCH_MAX_AXES];
};

struct trial {
    struct point point;
    number_list costs; /* sorted */
    double cost;       /* their median; NAN once rejected */
};

struct search {
    int sizes[SEARCH_MAX_AXES];
    size_t axes;
    uint64_t seed;
    VEC(struct point) suggested; /* the baseline first */
    VEC(struct trial) trials;    /* the cheapest first, the rejected last */
};

static const struct point baseline;

static struct point point_of(const struct search *search, const int *setting)
{
    struct point point = baseline;
    memcpy(point.setting, setting, search->axes * sizeof *setting);
    return point;
}

static bool answer(const struct search *search, const struct point *point, int *setting)
{
    memcpy(setting, point->setting, search->axes * sizeof *setting);
    return true;
}

static struct trial *find(const struct search *search, const int *setting)
{
    VEC_EACH (trial, search->trials)
        if (!memcmp(trial->point.setting, setting, search->axes * sizeof *setting))
            return trial;
    return NULL;
}

struct search *search_start(const int *sizes, size_t axes, uint64_t seed)
{
    struct search *search = alloc_zeroed(1, sizeof *search);
    memcpy(search->sizes, sizes, axes * sizeof *sizes);
    search->axes = axes;
    search->seed = seed;
    VEC_PUSH(search->suggested, baseline);
    return search;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    VEC_EACH (trial, search->trials)
        VEC_FREE(trial->costs);
    VEC_FREE(search->trials);
    VEC_FREE(search->suggested);
    free(search);
}

void search_suggest(struct search *search, const int *setting)
{
    VEC_PUSH(search->suggested, point_of(search, setting));
}

static int cheapest_first(const void *left, const void *right)
{
    const struct trial *a = left, *b = right;
    int order = COMPARE(fmin(a->cost, INFINITY), fmin(b->cost, INFINITY));
    return order ? order : memcmp(&a->point, &b->point, sizeof a->point);
}

void search_tell(struct search *search, const int *setting, double cost)
{
    struct trial *trial = find(search, setting);
    if (!trial) {
        trial = VEC_GROW(search->trials, 1);
        trial->point = point_of(search, setting);
    }
    if (isnan(trial->cost) || !(cost > 0 && isfinite(cost))) {
        trial->cost = NAN;
    } else {
        VEC_PUSH(trial->costs, cost);
        trial->cost = stats_median(trial->costs.items, trial->costs.count);
    }
    VEC_SORT(search->trials, cheapest_first);
}

/* Of more trials than fit, the model gets the best and an even spread of the others. */
static void fit(const struct search *search, struct surrogate *model)
{
    const struct trial *trials = search->trials.items;
    size_t count = search->trials.count, half = SURROGATE_MAX_POINTS / 2;
    model->sizes = search->sizes;
    model->axes = search->axes;
    model->count = MIN(count, SURROGATE_MAX_POINTS);
    double worst = 0;
    for (size_t i = 0; i < model->count; i++) {
        size_t at =
            i < half || count == model->count ? i : half + (i - half) * (count - half) / half;
        model->settings[i] = trials[at].point.setting;
        /* Speed, not cost, so that one very slow setting does not hide the other differences. */
        if (!isnan(trials[at].cost))
            model->scores[i] = worst = trials[0].cost / trials[at].cost;
        else
            model->scores[i] = worst * 0.9;
    }
    surrogate_fit(model);
}

/* Steps through the grid in order. False on coming back to the baseline. */
static bool advance(const struct search *search, struct point *point)
{
    for (size_t axis = 0; axis < search->axes; axis++) {
        if (++point->setting[axis] < search->sizes[axis])
            return true;
        point->setting[axis] = 0;
    }
    return false;
}

/* The leader with each axis drawn afresh at the given odds. */
static struct point mutate(const struct search *search, uint64_t random, size_t one_in)
{
    struct point point = search->trials.items[0].point;
    for (size_t axis = 0; axis < search->axes; axis++) {
        random = hash_mix(random + axis + 1);
        if ((random >> 32) % one_in == 0)
            point.setting[axis] = (int)((uint32_t)random % (uint32_t)search->sizes[axis]);
    }
    return point;
}

static bool most_promising(const struct search *search, struct point *chosen)
{
    struct surrogate *model = alloc_zeroed(1, sizeof *model);
    fit(search, model);
    double grid = 1, best = -1;
    for (size_t axis = 0; axis < search->axes; axis++)
        grid *= search->sizes[axis];
    uint64_t random = hash_mix(search->seed) + search->trials.count * MAX_CANDIDATES;
    struct point point = baseline;
    for (size_t i = 0; i < MAX_CANDIDATES && (double)i < grid; i++, random++) {
        if (grid > MAX_CANDIDATES)
            point = mutate(search, hash_mix(random), 1 + i % MAX(search->axes, 1));
        else
            advance(search, &point);
        if (find(search, point.setting))
            continue;
        /* The seed decides between settings that promise about the same. */
        double promise = surrogate_promise(model, point.setting) *
                         (1 + 0.1 * (double)(hash_mix(random) % 1024) / 1024);
        if (promise > best) {
            best = promise;
            *chosen = point;
        }
    }
    free(model);
    return best > -1;
}

bool search_ask(const struct search *search, int *setting)
{
    VEC_EACH (suggestion, search->suggested)
        if (!find(search, suggestion->setting))
            return answer(search, suggestion, setting);
    struct point point = baseline;
    if (most_promising(search, &point))
        return answer(search, &point, setting);
    while (advance(search, &point))
        if (!find(search, point.setting))
            return answer(search, &point, setting);
    return false;
}

/* From the median gap between two measurements of one setting, which an outlier hardly moves. */
double search_noise(const struct search *search)
{
    number_list gaps = {0};
    VEC_EACH (trial, search->trials)
        VEC_EACH (a, trial->costs)
            for (const double *b = trial->costs.items; b < a; b++)
                VEC_PUSH(gaps, log(*a / *b));
    double noise = gaps.count ? stats_median(gaps.items, gaps.count) / 0.954 : 0;
    VEC_FREE(gaps);
    return noise;
}

/* Whether the medians are within 2.5 standard errors: the leader is the luckiest of several. */
static bool within_noise(const struct trial *leader, const struct trial *other, double noise)
{
    double error = 1.25 * noise * sqrt(1.0 / leader->costs.count + 1.0 / other->costs.count);
    return log(other->cost / leader->cost) <= 2.5 * error;
}

static const struct trial *leader_of(const struct search *search)
{
    return search->trials.count && !isnan(search->trials.items[0].cost) ? search->trials.items
                                                                        : NULL;
}

bool search_ask_repeat(const struct search *search, int *setting)
{
    const struct trial *leader = leader_of(search), *next = NULL;
    if (!leader)
        return false;
    const struct trial *first = find(search, baseline.setting);
    double noise = search_noise(search);
    size_t leader_needs = MIN_REPEATS;
    VEC_EACH (rival, search->trials) {
        if (rival == leader || isnan(rival->cost) ||
            (rival > leader + MAX_RIVALS && rival != first))
            continue;
        bool unclear = noise > 0 && within_noise(leader, rival, noise);
        bool close = rival->costs.items[0] < leader->cost * (1 + CLOSE_CALL);
        size_t needs = unclear ? MAX_REPEATS : close || rival == first ? MIN_REPEATS : 0;
        leader_needs = MAX(leader_needs, needs);
        if (rival->costs.count < needs && (!next || rival->costs.count < next->costs.count))
            next = rival;
    }
    /* The least measured goes next, so that rivals take turns and share a drift in speed. */
    if (leader->costs.count < leader_needs && (!next || leader->costs.count <= next->costs.count))
        next = leader;
    return next && answer(search, &next->point, setting);
}

bool search_best(const struct search *search, int *setting)
{
    const struct trial *leader = leader_of(search), *first = find(search, baseline.setting);
    if (leader && first && !isnan(first->cost) && within_noise(leader, first, search_noise(search)))
        leader = first;
    return leader && answer(search, &leader->point, setting);
}

double search_cost(const struct search *search, const int *setting)
{
    const struct trial *trial = find(search, setting);
    return trial ? trial->cost : NAN;
}
