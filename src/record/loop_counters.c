#include "record/loop_counters.h"

#include <math.h>

#define MAX_INSTRUCTION_BYTES 15
/* The loops around a block, and its function's entry, are looked for within this distance. */
#define NEARBY_BYTES 2048
/* A counter can be recognised from the first number, and a quarter told from the second. */
#define MIN_SNAPSHOTS 24
#define SNAPSHOTS_TO_AGREE 64
#define CHANCE 1e-7

/* Three nested loops that each differ by so much change the work by a quarter. */
#define NOTABLE_RATIO 1.077

/* An instruction, and how often it ran. */
struct executed {
    uint64_t key; /* of its place */
    int64_t runs;
};
typedef VEC(struct executed) executed_list;

/* The snapshots that one run took in one block. */
struct view {
    const struct snapshot *first;
    size_t count;
};

/* The values that one word had in them. */
struct sweep {
    VEC(uint32_t) values; /* in order */
    uint32_t step;
    int64_t rounds; /* 0 unless it looks like a counter */
};

/* Each word is swept twice: in all threads, and in the first thread alone, which in a pool is the
 * only one to hold the counters of the loops around a parallel region. */
#define SWEEPS (2 * SNAPSHOT_WORDS)

/* A counter of the counted run, with what the same word did natively. */
struct finding {
    struct loop_counter counter;
    size_t block, snapshots;
    double chance; /* of so wide a difference between equal loops; 1 unless it is notable */
};
typedef VEC(struct finding) finding_list;

static int by_place(const void *a, const void *b)
{
    return COMPARE(place_key(((const struct snapshot *)a)->place),
                   place_key(((const struct snapshot *)b)->place));
}

static int by_key(const void *a, const void *b)
{
    return COMPARE(((const struct executed *)a)->key, ((const struct executed *)b)->key);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    for (uint32_t rest; b; a = b, b = rest)
        rest = a % b;
    return a;
}

static int64_t round_of(const struct sweep *sweep, uint32_t value)
{
    return (value - sweep->values.items[0]) / sweep->step + 1;
}

/*
 * A counter spends about as long in each quarter of its range. It is an index, which starts near 0,
 * or a pointer, whose step is a multiple of 4. A reading of the clock is neither.
 */
static void sweep_word(struct sweep *sweep, struct view view, size_t number)
{
    size_t word = number % SNAPSHOT_WORDS;
    sweep->values.count = sweep->step = 0;
    sweep->rounds = 0;
    for (const struct snapshot *snapshot = view.first; snapshot < view.first + view.count;
         snapshot++)
        if ((word >= SNAPSHOT_REGISTERS || !(snapshot->hidden >> word & 1)) &&
            (number == word || snapshot->first_thread))
            VEC_PUSH(sweep->values, snapshot->words[word]);
    if (sweep->values.count < MIN_SNAPSHOTS)
        return;
    VEC_SORT(sweep->values, by_value);
    uint64_t least = sweep->values.items[0], range = VEC_LAST(sweep->values) - least;
    size_t quarters[4] = {0};
    VEC_EACH (value, sweep->values) {
        sweep->step = common_divisor(sweep->step, (uint32_t)(*value - least));
        quarters[(*value - least) * 4 / (range + 1)]++;
    }
    ARRAY_EACH (count, quarters)
        if (*count * 10 < sweep->values.count)
            return;
    if (least <= range / 3 || sweep->step % 4 == 0)
        sweep->rounds = round_of(sweep, VEC_LAST(sweep->values));
}

/* A counter may be seen both before and after its step, so one round more or less says nothing. */
static bool is_notably_more(int64_t more, int64_t fewer)
{
    return (double)more > NOTABLE_RATIO * (double)(fewer + 1);
}

static bool is_about(int64_t a, int64_t b)
{
    return !is_notably_more(a, b) && !is_notably_more(b, a);
}

/* A step is known less well than a range. One stray value makes it finer, and a loop that is
 * sampled just after its page faults seems to go by whole pages. So equal ranges are taken at one
 * step. */
static void match_step(struct sweep *sweep, const struct sweep *other)
{
    uint32_t range = VEC_LAST(sweep->values) - sweep->values.items[0];
    if (!is_about(range / other->step + 1, other->rounds))
        return;
    sweep->step = other->step;
    sweep->rounds = round_of(sweep, VEC_LAST(sweep->values));
}

/* Were the two sets of values alike, any one of the highest would be as likely to be in either. */
static double chance_of(const struct sweep *a, const struct sweep *b)
{
    const struct sweep *longer = a->rounds > b->rounds ? a : b, *shorter = longer == a ? b : a;
    double beyond = 0, own = (double)longer->values.count;
    VEC_EACH (value, longer->values)
        beyond += round_of(longer, *value) > shorter->rounds;
    return is_about(a->rounds, b->rounds)
               ? 1
               : pow(own / (own + (double)shorter->values.count), beyond);
}

static int64_t threads_in(struct view view)
{
    struct hashmap threads = {0};
    for (size_t i = 0; i < view.count; i++)
        hashmap_put(&threads, view.first[i].thread, 0);
    int64_t count = (int64_t)threads.count;
    hashmap_free(&threads);
    return count;
}

/*
 * Whether the exact counts have a loop of that many rounds around the block: one instruction ran so
 * many times for each run of another, for each thread, or in all. Snapshots miss a few values at
 * either end.
 */
static bool is_confirmed(const struct sweep *sweep, const executed_list *code, size_t block,
                         int64_t threads)
{
    const struct executed *own = &code->items[block];
    double least = (double)sweep->rounds - 1,
           most = (double)sweep->rounds * (1 + 10 / (double)sweep->values.count) + 1;
    VEC(int64_t) counts = {0};
    VEC_PUSH(counts, 1);
    VEC_PUSH(counts, threads);
    for (size_t i = VEC_COUNT_UP_TO(*code, own->key - MIN(own->key, NEARBY_BYTES));
         i < code->count && code->items[i].key <= own->key + NEARBY_BYTES; i++)
        if (code->items[i].runs != VEC_LAST(counts) && code->items[i].runs > 0 &&
            code->items[i].runs <= own->runs)
            VEC_PUSH(counts, code->items[i].runs);
    bool found = false;
    VEC_EACH (inner, counts) {
        VEC_EACH (outer, counts) {
            double rounds = (double)*inner / (double)*outer;
            found |= rounds >= least && rounds <= most && *inner % *outer == 0;
        }
    }
    VEC_FREE(counts);
    return found;
}

static void compare_block(struct view timed, struct view counted, const executed_list *code,
                          size_t block, finding_list *findings)
{
    struct sweep natives[SWEEPS] = {0}, translated = {0};
    int64_t threads = threads_in(counted);
    for (size_t number = 0; number < SWEEPS; number++)
        sweep_word(&natives[number], timed, number);
    for (size_t number = 0; number < SWEEPS; number++) {
        const struct sweep *native = &natives[number];
        if (!native->rounds)
            continue;
        sweep_word(&translated, counted, number);
        if (!translated.rounds || !is_confirmed(&translated, code, block, threads))
            continue;
        match_step(&natives[number], &translated);
        /* A word can serve two loops, and a frame can be aligned otherwise in the other run. So
         * the loop has not changed if any word went as far. */
        ARRAY_EACH (other, natives)
            if (other->rounds && is_about(other->rounds, translated.rounds))
                native = other;
        struct finding finding = {{timed.first->place, .timed_rounds = native->rounds,
                                   .counted_rounds = translated.rounds},
                                  block,
                                  MIN(native->values.count, translated.values.count),
                                  chance_of(native, &translated)};
        struct finding *copy = NULL; /* programs often hold a counter in several words */
        for (size_t i = findings->count; i-- > 0 && findings->items[i].block == block;)
            if (is_about(findings->items[i].counter.counted_rounds, translated.rounds))
                copy = &findings->items[i];
        if (!copy)
            VEC_PUSH(*findings, finding);
        else if (finding.snapshots > copy->snapshots)
            *copy = finding;
    }
    ARRAY_EACH (native, natives)
        VEC_FREE(native->values);
    VEC_FREE(translated.values);
}

/*
 * A loop with branches and calls has few snapshots in any one block. Its blocks' findings add up,
 * if they all point the same way. One that neither differs nor could have shown a quarter is
 * dropped.
 */
static void conclude(const finding_list *findings, const struct finding *finding,
                     struct evidence *evidence)
{
    struct loop_counter counter = finding->counter;
    double joint_chance = 1;
    size_t snapshots = 0;
    bool unanimous = true;
    VEC_EACH (other, *findings) {
        if (!is_about(other->counter.counted_rounds, counter.counted_rounds))
            continue;
        joint_chance *= other->chance;
        snapshots += other->snapshots;
        unanimous &=
            other->chance < 1 && (other->counter.timed_rounds > other->counter.counted_rounds) ==
                                     (counter.timed_rounds > counter.counted_rounds);
    }
    if (finding->chance == 1 && snapshots >= SNAPSHOTS_TO_AGREE)
        counter.timed_rounds = counter.counted_rounds;
    else if (finding->chance >= CHANCE && (!unanimous || joint_chance >= CHANCE))
        return;
    VEC_PUSH(evidence->counters, counter);
}

/* The instructions around the snapshots, in order. A program may have run a million others. */
static executed_list code_near(const struct snapshots *snapshots, const struct tally *tally)
{
    struct hashmap near = {0};
    executed_list code = {0};
    VEC_EACH (snapshot, snapshots->kept)
        for (int side = -1; side <= 1; side++)
            hashmap_put(&near, place_key(snapshot->place) / NEARBY_BYTES + (uint64_t)side, 0);
    VEC_EACH (site, tally->sites)
        if (site->instructions &&
            hashmap_get(&near, place_key(site->place) / NEARBY_BYTES) != NO_INDEX)
            VEC_PUSH(code, (struct executed){place_key(site->place), site->instructions});
    hashmap_free(&near);
    VEC_SORT(code, by_key);
    size_t kept = 0;
    VEC_EACH (instruction, code) {
        if (kept && code.items[kept - 1].key == instruction->key)
            code.items[kept - 1].runs += instruction->runs;
        else
            code.items[kept++] = *instruction;
    }
    code.count = kept;
    return code;
}

/* Takes the next snapshots that lie from key `first` to key `last`. */
static struct view take_view(const struct snapshots *snapshots, size_t *next, uint64_t first,
                             uint64_t last)
{
    const struct snapshot *all = snapshots->kept.items;
    while (*next < snapshots->kept.count && place_key(all[*next].place) < first)
        ++*next;
    size_t start = *next;
    while (*next < snapshots->kept.count && place_key(all[*next].place) <= last)
        ++*next;
    return *next > start ? (struct view){all + start, *next - start} : (struct view){0};
}

void loop_counters_find(struct snapshots *timed, struct snapshots *counted,
                        const struct tally *tally, struct evidence *evidence)
{
    executed_list code = code_near(timed, tally);
    finding_list findings = {0};
    VEC_SORT(timed->kept, by_place);
    VEC_SORT(counted->kept, by_place);
    /* A block here is a row of instructions that all ran equally often. */
    for (size_t first = 0, end, next_timed = 0, next_counted = 0; first < code.count; first = end) {
        for (end = first + 1;
             end < code.count && code.items[end].runs == code.items[first].runs &&
             code.items[end].key <= code.items[end - 1].key + MAX_INSTRUCTION_BYTES;)
            end++;
        uint64_t from = code.items[first].key, to = code.items[end - 1].key;
        struct view native = take_view(timed, &next_timed, from, to),
                    translated = take_view(counted, &next_counted, from, to);
        if (native.count >= MIN_SNAPSHOTS && translated.count >= MIN_SNAPSHOTS)
            compare_block(native, translated, &code, first, &findings);
    }
    VEC_EACH (finding, findings)
        conclude(&findings, finding, evidence);
    VEC_FREE(findings);
    VEC_FREE(code);
}
