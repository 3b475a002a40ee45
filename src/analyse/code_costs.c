#include "analyse/code_costs.h"

#include "analyse/causes.h"
#include "analyse/flow.h"
#include "core/core_model.h"
#include "core/observe.h"

#define LEAST_SHARE_OF_SAMPLES 0.005
#define LOOP_INSTRUCTIONS 4000
#define LONGEST_BODY 2000
#define MOST_LOOPS 2000

typedef VEC(const struct site *) site_list;

struct code_study {
    const struct recording *recording;
    struct core_trace trace;
    struct observer *observer;
    struct tally counts;
    struct hashmap function_by_place;
    struct touched nothing[LONGEST_BODY];
    size_t loops;
};

/* Counters give the FLOPs of a loop, and not how often each of its instructions ran. */
static double rounds_of(const struct code_study *study, const struct function *function,
                        const struct flow *flow, uint32_t loop, const site_list *sites,
                        uint32_t region, uint64_t address)
{
    double flops = 0, flops_a_round = 0, runs = 0;
    struct instruction_summary instruction;
    VEC_EACH (site, *sites) {
        uint64_t at = function_address_of(function, (*site)->place.offset);
        flops += (*site)->region == region && flow_loop_at(flow, at) == loop
                     ? (double)(*site)->flops
                     : 0;
        runs += (*site)->region == region && at == address ? (double)(*site)->instructions : 0;
    }
    if (study->recording->header.method.flops == PROVENANCE_COUNTED)
        return runs;
    VEC_EACH (block, flow->blocks)
        for (uint64_t at = block->start;
             block->loop == loop && at <= block->last &&
             study->trace.set->summarise(function->bytes.items + (at - (uint64_t)function->address),
                                         function->bytes.count - (at - (uint64_t)function->address),
                                         at, &instruction);
             at = instruction.end)
            flops_a_round += instruction.flops;
    return flops_a_round > 0 ? flops / flops_a_round : 0;
}

static uint32_t add_block(struct code_study *study, const struct function *function,
                          const struct flow_block *block, uint32_t region, double runs)
{
    struct instruction_summary last;
    size_t start = block->start - (uint64_t)function->address,
           at = block->last - (uint64_t)function->address;
    if (!study->trace.set->summarise(function->bytes.items + at, function->bytes.count - at,
                                     block->last, &last))
        return NO_INDEX;
    uint32_t number = trace_add_block(
        &study->trace, (struct place){function->offset + start, function->module}, region,
        block->start, function->bytes.items + start, last.end - block->start);
    for (uint32_t i = 0; number != NO_INDEX && i < study->trace.blocks.items[number].count; i++) {
        struct place place =
            trace_member(&study->trace, &study->trace.blocks.items[number], i)->place;
        hashmap_put(&study->function_by_place, place_key(place),
                    (uint32_t)(function - study->recording->code.functions.items));
        tally_add(&study->counts, &(struct site){place, .region = region,
                                                 .instructions = llround(fmin(runs, 1e15))});
    }
    return number;
}

static void add_loop(struct code_study *study, const struct function *function,
                     const struct flow *flow, uint32_t loop, const site_list *sites,
                     uint32_t region)
{
    double rounds = rounds_of(study, function, flow, loop, sites, region,
                              flow->blocks.items[flow->loops.items[loop].header].start);
    VEC(uint32_t) body = {0};
    size_t instructions = 0;
    if (!(rounds > LOOP_INSTRUCTIONS) || study->loops++ >= MOST_LOOPS)
        return;
    VEC_EACH (block, flow->blocks) {
        double runs = block->loop == loop
                          ? rounds_of(study, function, flow, loop, sites, region, block->start)
                          : 0;
        uint32_t number =
            runs > rounds / 10 ? add_block(study, function, block, region, runs) : NO_INDEX;
        if (number != NO_INDEX) {
            VEC_PUSH(body, number);
            instructions += study->trace.blocks.items[number].count;
        }
    }
    observer_begin_window(study->observer, 1);
    for (size_t done = 0; instructions && instructions <= LONGEST_BODY &&
                          done < LOOP_INSTRUCTIONS + 2 * instructions;
         done += instructions) {
        if (done == instructions)
            observer_end_warming(study->observer);
        VEC_EACH (number, body)
            observer_see_block(study->observer, *number, study->nothing);
    }
    VEC_FREE(body);
}

static void add_function(struct code_study *study, const struct function *function,
                         const site_list *sites)
{
    struct flow flow;
    struct hashmap regions = {0};
    flow_analyse(study->trace.set, function->bytes.items, function->bytes.count,
                 (uint64_t)function->address, &flow);
    size_t *own_blocks = alloc_zeroed(flow.loops.count, sizeof *own_blocks);
    VEC_EACH (block, flow.blocks)
        if (block->loop != NO_INDEX)
            own_blocks[block->loop]++;
    VEC_EACH (site, *sites) {
        uint32_t loop = flow_loop_at(&flow, function_address_of(function, (*site)->place.offset));
        uint64_t key = (uint64_t)(*site)->region << 32 | loop;
        if (loop == NO_INDEX || own_blocks[loop] != flow.loops.items[loop].blocks ||
            hashmap_get(&regions, key) != NO_INDEX)
            continue;
        hashmap_put(&regions, key, 0);
        add_loop(study, function, &flow, loop, sites, (*site)->region);
    }
    free(own_blocks);
    hashmap_free(&regions);
    flow_free(&flow);
}

/* Samples only choose the functions. */
static void add_functions(struct code_study *study)
{
    const struct recording *recording = study->recording;
    size_t count = recording->code.functions.count;
    double *samples = alloc_zeroed(count, sizeof *samples), all = 0;
    site_list *sites = alloc_zeroed(count, sizeof *sites);
    VEC_EACH (timing, recording->timings) {
        all += (double)timing->samples.kept.count;
        VEC_EACH (sample, timing->samples.kept)
            samples[sample->function]++;
    }
    VEC_EACH (row, recording->costs.rows)
        samples[row->function] = 0;
    VEC_EACH (site, recording->tally.sites)
        if (samples[site->function] > LEAST_SHARE_OF_SAMPLES * all &&
            recording->code.functions.items[site->function].bytes.count)
            VEC_PUSH(sites[site->function], site);
    for (size_t function = 0; function < count; function++) {
        if (sites[function].count)
            add_function(study, &recording->code.functions.items[function], &sites[function]);
        VEC_FREE(sites[function]);
    }
    free(sites);
    free(samples);
}

void code_costs_add(const struct recording *recording, struct costs *costs)
{
    const struct device *device = causes_device(recording);
    const struct instruction_set *set = instruction_set_named(recording->instruction_set);
    if (!device || !set)
        return;
    struct code_study *study = alloc_zeroed(1, sizeof *study);
    size_t rows = costs->rows.count, findings = costs->findings.count;
    study->recording = recording;
    study->trace.set = set;
    study->observer = observer_create(&study->trace, device);
    add_functions(study);
    core_model_run(&study->trace, device, &study->counts, costs);
    for (; rows < costs->rows.count; rows++) {
        struct cost_row *row = &costs->rows.items[rows];
        row->from_code = true;
        row->function = hashmap_get(&study->function_by_place, place_key(row->place));
    }
    for (; findings < costs->findings.count; findings++)
        costs->findings.items[findings].function = hashmap_get(
            &study->function_by_place, place_key(costs->findings.items[findings].place));
    observer_destroy(study->observer);
    trace_free(&study->trace);
    tally_free(&study->counts);
    hashmap_free(&study->function_by_place);
    free(study);
}
