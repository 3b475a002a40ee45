#include "core/study.h"

#define LONGEST_LOOP_BYTES 65536
#define LONGEST_JUMP_BYTES 4096 /* a longer one backwards is taken for a call in tail position */

static void add_counts(struct study *study, const struct tally *tally)
{
    VEC_EACH (counted, tally->sites) {
        uint32_t index = trace_find(study->trace, counted->place, counted->region);
        if (index == NO_INDEX)
            continue;
        struct study_site *site = &study->sites[index];
        site->runs += (double)counted->instructions;
        site->aged_share += (double)counted->aged_bytes / LINE_BYTES;
        site->traffic.read[counted->level] += (double)counted->read / LINE_BYTES;
        site->traffic.written[counted->level] += (double)counted->written / LINE_BYTES;
    }
    VEC_EACH (operation, study->trace->operations) {
        study->sites[operation->leader].misses += operation->pattern.misses;
        study->sites[operation->leader].streamed += operation->pattern.streamed;
        struct study_site *site = study_site_of(study, operation);
        const double *read = site->traffic.read;
        site->loop = NO_INDEX;
        site->aged_share = fmin(fmax(site->aged_share - read[LEVEL_DRAM], 0) /
                                    fmax(read[LEVEL_L3] - read[LEVEL_DRAM], 1),
                                1) *
                           fmin(fmax(study->device->core.aged_line_loss, 0), 1);
    }
}

static int by_place(const void *a, const void *b, void *operations)
{
    const struct traced_operation *x = (struct traced_operation *)operations + *(const uint32_t *)a,
                                  *y = (struct traced_operation *)operations + *(const uint32_t *)b;
    return x->region != y->region ? COMPARE(x->region, y->region)
                                  : COMPARE(place_key(x->place), place_key(y->place));
}

/* The position of the target of a branch that was seen to go backwards, or SIZE_MAX. */
static size_t header_of(const struct study *study, size_t position)
{
    const struct traced_operation *latch = study_operation(study, position);
    int32_t target = latch->flow.target;
    bool jumps = latch->flow.transfer == TRANSFER_JUMP;
    if ((!jumps && latch->flow.transfer != TRANSFER_BRANCH) || target >= 0 || !(latch->taken > 0) ||
        -target > (jumps ? LONGEST_JUMP_BYTES : LONGEST_LOOP_BYTES))
        return SIZE_MAX;
    uint64_t key = place_key(latch->place) + (uint64_t)(int64_t)target;
    while (position > 0 && study_operation(study, position - 1)->region == latch->region &&
           place_key(study_operation(study, position - 1)->place) >= key)
        position--;
    const struct traced_operation *header = study_operation(study, position);
    return place_key(header->place) == key && !(jumps && header->is_called) ? position : SIZE_MAX;
}

/* Compilers put some paths of a loop behind it, from where they go back to its start or its middle.
 * Latches come in order, so the loops that a new one can overlap are the last of `open`. */
static void find_loops(struct study *study)
{
    const struct traced_operation *operations = study->trace->operations.items;
    VEC(uint32_t) open = {0};
    for (size_t position = 0; position < study->trace->operations.count; position++) {
        size_t header = header_of(study, position);
        if (header == SIZE_MAX)
            continue;
        size_t inner = open.count;
        while (inner > 0 && study->loops.items[open.items[inner - 1]].first > header)
            inner--;
        uint32_t number = inner > 0 && study->loops.items[open.items[inner - 1]].last >= header
                              ? open.items[inner - 1]
                              : NO_INDEX;
        if (number == NO_INDEX) {
            number = (uint32_t)study->loops.count;
            VEC_PUSH(study->loops,
                     (struct study_loop){header, position, NO_INDEX, study->order[position], true});
        } else {
            inner--;
        }
        struct study_loop *loop = &study->loops.items[number];
        loop->last = position;
        if (study->order[position] != loop->latch && header == loop->first &&
            operations[study->order[position]].taken > operations[loop->latch].taken)
            loop->latch = study->order[position];
        for (size_t i = inner; i < open.count; i++) {
            if (open.items[i] != number) {
                study->loops.items[open.items[i]].parent = number;
                loop->innermost = false;
            }
        }
        open.count = inner;
        VEC_PUSH(open, number);
    }
    VEC_FREE(open);
}

static void describe_loop(struct study *study, struct study_loop *loop)
{
    uint32_t number = (uint32_t)(loop - study->loops.items);
    double entering = study_operation(study, loop->first)->seen, returning = 0, stored = 0,
           loaded = 0;
    for (size_t position = loop->first; position <= loop->last; position++) {
        const struct traced_operation *operation = study_operation(study, position);
        struct study_site *site = study_site_of(study, operation);
        if (site->loop == NO_INDEX ||
            study->loops.items[site->loop].last - study->loops.items[site->loop].first >
                loop->last - loop->first)
            site->loop = number;
        if (operation->place.offset + (uint64_t)(int64_t)operation->flow.target ==
            study_operation(study, loop->first)->place.offset)
            returning += operation->taken;
    }
    LOOP_EACH (operation, study, loop) {
        const struct study_site *site = study_site_of(study, operation);
        loop->calls |= operation->flow.transfer == TRANSFER_CALL ||
                       operation->flow.transfer == TRANSFER_INDIRECT;
        loop->takes_roots |=
            operation->flow.kind == KIND_SQRT32 || operation->flow.kind == KIND_SQRT64;
        loop->streams_stores |= operation->flow.non_temporal;
        for (int level = LEVEL_L2; level < LEVEL_COUNT; level++) {
            loop->traffic.read[level] += site->traffic.read[level];
            loop->traffic.written[level] += site->traffic.written[level];
        }
        loop->streams += site->streamed > 0.01 * operation->seen;
        stored += operation->flow.loads ? 0 : operation->pattern.misses;
        loaded += site->traffic.written[LEVEL_L2] > 0 ? site->misses : 0;
        for (int i = 0; i < operation->flow.result_count; i++)
            loop->written |= REGISTER_BIT(operation->flow.results[i]);
    }
    loop->updates = stored < loaded / 2 || !(stored > 0);
    loop->trips = entering / fmax(entering - returning, entering * 1e-4);
    loop->sum = loop->recurrence = loop->pointer_chain = loop->memory_dependence = NO_INDEX;
    loop->lanes_gain = loop->lanes = 1;
}

void study_open(struct study *study, struct core_trace *trace, const struct device *device,
                const struct tally *tally)
{
    size_t count = trace->operations.count;
    *study = (struct study){trace, device, alloc_zeroed(count, sizeof *study->sites),
                            alloc_zeroed(count, sizeof *study->order)};
    add_counts(study, tally);
    for (size_t i = 0; i < count; i++)
        study->order[i] = (uint32_t)i;
    qsort_r(study->order, count, sizeof *study->order, by_place, trace->operations.items);
    find_loops(study);
    VEC_EACH (loop, study->loops)
        describe_loop(study, loop);
}

void study_close(struct study *study)
{
    free(study->sites);
    free(study->order);
    VEC_FREE(study->loops);
    VEC_FREE(study->findings);
}
