#include "measure/core/pipeline.h"

#include "measure/core/loops.h"
#include "measure/core/pipes.h"

#define STREAM_LENGTH 120
#define CHAIN_LENGTH 24
/* More instructions than any core's window, and than any scheduler, holds. */
#define BEYOND_WINDOW 1200
#define BEYOND_SCHEDULER 360
#define CODE_LINES 2048 /* more than L1 holds, and fewer than L2 does */
#define BRANCHES 4
/* A mix is in the ratio of its kinds' rates, which these rounds find first. */
#define FIRST_ROUNDS 40
#define NO_LOOP SIZE_MAX

/* Members that are not described are numbers of loops. */
struct kind_loops {
    const struct kind_pieces *pieces;
    size_t stream, chain;
};

struct mix {
    const struct kind_pieces *a, *b;
    size_t loop, length;
};

struct pipeline_survey {
    struct loop_bench bench;
    VEC(struct kind_loops) kinds;
    VEC(struct mix) mixes;
    size_t issue, ordinary, waiting, window, scheduler, steady_branch, random_branch, code_miss;
};

/* These are one micro-op on the cores that we know of, which pipes.h takes for granted. */
static bool is_mixed(enum instruction_kind kind)
{
    static const enum instruction_kind mixed[] = {
        KIND_ALU,        KIND_SHIFT,           KIND_SELECT,       KIND_MULTIPLY,   KIND_BRANCH,
        KIND_FP_ADD,     KIND_FP_MULTIPLY,     KIND_FMA,          KIND_FP_COMPARE, KIND_CONVERT,
        KIND_VECTOR_ALU, KIND_VECTOR_MULTIPLY, KIND_VECTOR_SHIFT, KIND_SHUFFLE,    KIND_PERMUTE};
    ARRAY_EACH (entry, mixed)
        if (*entry == kind)
            return true;
    return false;
}

static size_t add_stream(struct pipeline_survey *survey, int vector_bytes, const uint8_t *head,
                         const uint8_t *stream, size_t length)
{
    piece_list body = {0};
    VEC_PUSH(body, head);
    loops_add_stream(&body, stream, 0, length);
    return loops_add(&survey->bench, vector_bytes, &body);
}

static size_t add_repeated(struct pipeline_survey *survey, int vector_bytes, const uint8_t *piece,
                           size_t length)
{
    piece_list body = {0};
    while (body.count < length)
        VEC_PUSH(body, piece);
    return piece[0] || piece[1] ? loops_add(&survey->bench, vector_bytes, &body)
                                : (VEC_FREE(body), NO_LOOP);
}

static size_t stream_length(enum instruction_kind kind)
{
    return kind == KIND_JUMP || kind == KIND_MICROCODED || kind == KIND_ATOMIC ? STREAM_PIECES
                                                                               : STREAM_LENGTH;
}

static bool add_single_kinds(struct pipeline_survey *survey, const struct piece_set *set,
                             int vector_bytes)
{
    if (!loops_open(&survey->bench, set))
        return false;
    for (const struct kind_pieces *pieces = set->kinds; pieces->stream; pieces++)
        if (!(pieces->needs & ~set->features) && pieces->vector_bytes <= vector_bytes)
            VEC_PUSH(survey->kinds,
                     (struct kind_loops){
                         pieces,
                         add_stream(survey, pieces->vector_bytes, NULL, pieces->stream,
                                    stream_length(pieces->kind)),
                         add_repeated(survey, pieces->vector_bytes, pieces->chain, CHAIN_LENGTH)});
    return true;
}

/* The loop's own branch is one more jump. */
static double per_cycle(const struct pipeline_survey *survey, const struct kind_loops *loops)
{
    enum instruction_kind kind = loops->pieces->kind;
    return (double)(stream_length(kind) + (kind == KIND_JUMP)) /
           loops_cycles(&survey->bench, loops->stream);
}

static void add_mix(struct pipeline_survey *survey, const struct kind_pieces *a,
                    const struct kind_pieces *b, double share_of_a)
{
    piece_list body = {0};
    size_t of_a = 0, of_b = 0;
    /* A stream's registers take turns, so both must come round with the loop. */
    while (body.count < STREAM_LENGTH ||
           (body.count < 3 * STREAM_LENGTH && (of_a % STREAM_PIECES || of_b % STREAM_PIECES))) {
        if ((double)of_a < share_of_a * (double)(body.count + 1) - 0.5)
            loops_add_stream(&body, a->stream, of_a++, 1);
        else
            loops_add_stream(&body, b->stream, of_b++, 1);
    }
    VEC_PUSH(survey->mixes,
             (struct mix){a, b, loops_add(&survey->bench, b->vector_bytes, &body), of_a + of_b});
}

/* General instructions are mixed with vector ones only as ALU, which has all their pipes. */
static void add_mixes(struct pipeline_survey *survey, const struct pipeline_survey *first)
{
    VEC_EACH (b, first->kinds) {
        for (const struct kind_loops *a = first->kinds.items; a < b; a++) {
            double rate = fmax(round(per_cycle(first, a)), 1),
                   other = fmax(round(per_cycle(first, b)), 1);
            if (is_mixed(a->pieces->kind) && is_mixed(b->pieces->kind) &&
                (a->pieces->vector_bytes == b->pieces->vector_bytes || a->pieces->kind == KIND_ALU))
                add_mix(survey, a->pieces, b->pieces, rate / (rate + other));
        }
    }
}

static void add_buffers_and_branches(struct pipeline_survey *survey, const struct piece_set *set)
{
    survey->issue = add_stream(survey, 0, NULL, set->issue, 2 * STREAM_LENGTH - 1);
    survey->ordinary = add_stream(survey, 0, NULL, set->ordinary, BEYOND_WINDOW);
    survey->window = add_stream(survey, 0, set->head, set->ordinary, BEYOND_WINDOW);
    survey->waiting = add_stream(survey, 0, NULL, set->waiting, BEYOND_SCHEDULER);
    survey->scheduler = add_stream(survey, 0, set->head, set->waiting, BEYOND_SCHEDULER);
    survey->steady_branch = add_repeated(survey, 0, set->steady_branch, BRANCHES);
    survey->random_branch = add_repeated(survey, 0, set->random_branch, BRANCHES);
    survey->code_miss = add_repeated(survey, 0, set->line_jump, CODE_LINES);
}

struct pipeline_survey *pipeline_open(int vector_bytes)
{
    const struct piece_set *set = microbench_pieces();
    struct pipeline_survey *first = alloc_zeroed(1, sizeof *first),
                           *survey = alloc_zeroed(1, sizeof *survey);
    bool ok = set && vector_bytes >= 32 && add_single_kinds(first, set, vector_bytes) &&
              loops_seal(&first->bench) && add_single_kinds(survey, set, vector_bytes);
    for (int round = 0; ok && round < FIRST_ROUNDS; round++)
        loops_run_round(&first->bench);
    if (ok) {
        add_mixes(survey, first);
        add_buffers_and_branches(survey, set);
    }
    pipeline_close(first);
    if (ok && loops_seal(&survey->bench))
        return survey;
    pipeline_close(survey);
    return NULL;
}

void pipeline_run_round(struct pipeline_survey *survey)
{
    loops_run_round(&survey->bench);
}

static double chain_cycles(const struct pipeline_survey *survey, int kind, int vector_bytes)
{
    const struct kind_loops *found = NULL;
    VEC_EACH (loops, survey->kinds)
        if ((int)loops->pieces->kind == kind && loops->pieces->vector_bytes <= vector_bytes)
            found = loops;
    if (!found || found->chain == NO_LOOP)
        return NAN;
    double cycles = loops_cycles(&survey->bench, found->chain) / CHAIN_LENGTH;
    int helper = found->pieces->helper;
    return helper == ABSENT ? cycles
           : helper == kind ? cycles / 2
                            : cycles - chain_cycles(survey, helper, vector_bytes);
}

static double rounded(double value)
{
    return value < 1 ? round(value * 1000) / 1000 : round(value * 100) / 100;
}

/* While the head waits, the buffer fills. The next head starts only once the rest of the loop has
 * gone in, so what the buffer holds is the time that the loop saves on its two parts. */
static double buffered_instructions(const struct pipeline_survey *survey, size_t with_head,
                                    size_t without, double length)
{
    double alone = loops_cycles(&survey->bench, without),
           head = HEAD_LOADS * chain_cycles(survey, KIND_LOAD, 0),
           saved = head + alone - loops_cycles(&survey->bench, with_head);
    return saved > 0 ? round(saved * length / alone) : NAN;
}

static void record_pipes(const struct pipeline_survey *survey, int vector_bytes, struct core *core)
{
    struct pipe_rates rates = {vector_bytes, core->issue_width};
    bool measured = false;
    VEC_EACH (loops, survey->kinds) {
        const struct kind_pieces *pieces = loops->pieces;
        measured |= pieces->vector_bytes == vector_bytes;
        if (is_mixed(pieces->kind) &&
            (!pieces->vector_bytes || pieces->vector_bytes == vector_bytes))
            rates.alone[pieces->kind] = per_cycle(survey, loops);
    }
    VEC_EACH (mix, survey->mixes)
        if (!mix->b->vector_bytes || mix->b->vector_bytes == vector_bytes)
            rates.together[mix->a->kind][mix->b->kind] =
                rates.together[mix->b->kind][mix->a->kind] =
                    (double)mix->length / loops_cycles(&survey->bench, mix->loop);
    if (measured)
        pipes_find(&rates, core);
}

void pipeline_record(const struct pipeline_survey *survey, struct core *core)
{
    const struct loop_bench *bench = &survey->bench;
    VEC_EACH (loops, survey->kinds) {
        const struct kind_pieces *pieces = loops->pieces;
        double latency = chain_cycles(survey, pieces->kind, pieces->vector_bytes),
               rate = rounded(per_cycle(survey, loops));
        if (rate > 0)
            VEC_PUSH(core->instructions, (struct instruction_timing){
                                             instruction_kind_names[pieces->kind],
                                             pieces->vector_bytes ? pieces->vector_bytes : ABSENT,
                                             latency >= 0 ? rounded(latency) : NAN, rate});
    }
    core->issue_width = rounded(2 * STREAM_LENGTH / loops_cycles(bench, survey->issue));
    core->window_instructions =
        buffered_instructions(survey, survey->window, survey->ordinary, BEYOND_WINDOW);
    core->scheduler_instructions =
        buffered_instructions(survey, survey->scheduler, survey->waiting, BEYOND_SCHEDULER);
    double more =
        loops_cycles(bench, survey->random_branch) - loops_cycles(bench, survey->steady_branch);
    core->misprediction_cycles = more > 0 ? rounded(2 * more / BRANCHES) : NAN;
    core->code_miss_cycles = rounded(loops_cycles(bench, survey->code_miss) / CODE_LINES);
    for (int vector_bytes = 16; vector_bytes <= 64; vector_bytes *= 2)
        record_pipes(survey, vector_bytes, core);
}

void pipeline_close(struct pipeline_survey *survey)
{
    if (!survey)
        return;
    loops_close(&survey->bench);
    VEC_FREE(survey->kinds);
    VEC_FREE(survey->mixes);
    free(survey);
}
