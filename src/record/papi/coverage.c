#include "record/papi/coverage.h"

#include "record/papi/neighbours.h"
#include "util/text.h"

/* Of a loop's operations. It is what the check lets a counter miss. */
#define NEGLIGIBLE_SHARE 0.02

/*
 * An event with a weight counts instructions, and an FMA twice. The weight is wrong for any that
 * does another amount of work in the same registers, such as a complex product.
 */
static bool weight_suits(const struct recipe_event *event,
                         const struct instruction_summary *instruction)
{
    bool counts_instructions =
        event->isa && (event->weight > 1 || text_equal(event->isa, "scalar"));
    return !counts_instructions || instruction->op == OP_TILE ||
           instruction->flops == event->weight * (instruction->op == OP_FMA ? 2 : 1);
}

static bool is_counted(const struct coverage *coverage,
                       const struct instruction_summary *instruction)
{
    int figure = figure_of_precision(instruction->precision);
    bool x87 = instruction->precision == PRECISION_FP80;
    /* The events for integers count only VNNI, and no figure has its 16-bit products. */
    if (!coverage->used[figure] || instruction->only_pairs ||
        instruction->precision == PRECISION_INT16)
        return false;
    /* The check has then tried the general events on this precision. */
    if (!x87 && (figure == FIGURE_FLOPS || !recipe_has_events(coverage->recipe, figure)))
        return true;
    VEC_EACH (event, coverage->recipe->events)
        if (event->precision == instruction->precision &&
            recipe_event_fits(event, instruction->precision, instruction->isa) &&
            weight_suits(event, instruction))
            return true;
    return false;
}

static struct finding examine(const struct coverage *coverage, struct place place, bool running)
{
    instruction_list neighbours = {0};
    neighbours_read(&coverage->modules->list.items[place.module], place.offset, running,
                    &neighbours);
    struct finding finding = {.readable = neighbours.count > 0, .precision = ABSENT};
    double all = 0, missed = 0, largest = 0;
    VEC_EACH (instruction, neighbours) {
        double operations = instruction->op == OP_TILE ? TILE_OPERATIONS : instruction->flops;
        all += operations;
        if (operations == 0 || is_counted(coverage, instruction))
            continue;
        missed += operations;
        if (operations > largest)
            finding = (struct finding){true, instruction->precision, instruction->isa};
        largest = fmax(largest, operations);
    }
    if (missed <= NEGLIGIBLE_SHARE * all)
        finding.precision = ABSENT;
    VEC_FREE(neighbours);
    return finding;
}

static struct finding finding_at(struct coverage *coverage, struct place place, bool running)
{
    uint32_t index = hashmap_get(&coverage->by_place, place_key(place));
    if (index != NO_INDEX)
        return coverage->findings.items[index];
    hashmap_put(&coverage->by_place, place_key(place), (uint32_t)coverage->findings.count);
    VEC_PUSH(coverage->findings, examine(coverage, place, running));
    return VEC_LAST(coverage->findings);
}

void coverage_follow(struct coverage *coverage)
{
    const struct samples *samples = coverage->samples;
    for (size_t i = coverage->samples_seen; i < samples->kept.count; i++) {
        struct place place = samples->kept.items[i].place;
        if (coverage->modules->list.items[place.module].kind == MODULE_GENERATED)
            finding_at(coverage, place, true);
    }
    coverage->samples_seen = samples->kept.count; /* which falls when a long run is thinned */
}

double coverage_conclude(struct coverage *coverage, struct tally *tally)
{
    const struct samples *samples = coverage->samples;
    double unreadable = 0;
    VEC_EACH (sample, samples->kept) {
        if (coverage->modules->list.items[sample->place.module].kind == MODULE_SYSTEM)
            continue;
        struct finding finding = finding_at(coverage, sample->place, false);
        unreadable += !finding.readable;
        if (finding.precision != ABSENT)
            tally_add(tally, &(struct site){.place = sample->place,
                                            .region = sample->region,
                                            .isa = finding.isa,
                                            .precision = (int8_t)finding.precision,
                                            .op = ABSENT,
                                            .uncounted_nanoseconds =
                                                llround(samples_period(samples) * GIGA)});
    }
    return unreadable / fmax((double)samples->kept.count, 1);
}

void coverage_free(struct coverage *coverage)
{
    VEC_FREE(coverage->findings);
    hashmap_free(&coverage->by_place);
}
