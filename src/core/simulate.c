#include "core/simulate.h"

#include "core/streams.h"

#include <string.h>

#define RING 1024 /* more than any window or scheduler holds */
/* The pipeline fills during the first of a stretch, which are not counted. */
#define FILLING_INSTRUCTIONS 600
/* An instruction that waits for longer than this takes up the scheduler for long enough to matter.
 */
#define LONG_WAIT_CYCLES 6
#define CONTENTION_INSTRUCTIONS 512

/* The model overlaps things better than a core does. These three were fitted on real programs. */
#define CONTENTION_CYCLES 1.5F     /* that a result is late by, at the core's full width */
#define UNHIDDEN_STREAM_SHARE 0.4F /* of a line's transfer, that no other work hides */
#define USABLE_SCHEDULER 0.85      /* the rest holds instructions that wait only briefly */

/* Times, from the start of the stretch. */
struct clocks {
    lanes issued, retired, last_jump, divider, stream, demand, pipes_done, mispredicted;
    lanes contention, busy, marked; /* see note_contention */
    lanes registers[DATAFLOW_REGISTERS], resources[MAX_RESOURCES];
    size_t slots, waiters, accesses, instructions;
};

struct simulator {
    struct study *study;
    struct price_list *prices;
    size_t window, scheduler;
    float penalty, lookahead;
    lanes dependent, walks; /* 1 where those exist, else 0 */
    lanes crowding;
    struct clocks now;
    lanes retirements[RING], starts[RING], data[EVENT_RING];
    lanes *sums; /* by operation, for this stretch */
    uint32_t *runs;
    VEC(uint32_t) met;
    float *chances; /* by operation, to spread its misses over the levels */
};

struct simulator *simulator_create(struct study *study, struct price_list *prices)
{
    const struct core *core = &study->device->core;
    size_t count = study->trace->operations.count;
    struct simulator *simulator = alloc_zeroed(1, sizeof *simulator);
    simulator->study = study;
    simulator->prices = prices;
    simulator->window = (size_t)fmin(fmax(core->window_instructions, 16), RING - 1);
    simulator->scheduler =
        (size_t)fmin(fmax(USABLE_SCHEDULER * core->scheduler_instructions, 8), RING - 1);
    simulator->penalty = (float)core->misprediction_cycles;
    simulator->lookahead = prices->latency[LEVEL_DRAM];
    EACH_LANE (lane) {
        simulator->dependent.of[lane] = lane != SCENARIO_NO_DEPENDENCIES &&
                                        lane != SCENARIO_FLOOR && lane != SCENARIO_CORE_FLOOR;
        simulator->crowding.of[lane] = lane == SCENARIO_SHARED_CORE ? SHARED_PIPES : 1;
        simulator->walks.of[lane] = lane != SCENARIO_HUGE_PAGES;
    }
    simulator->sums = alloc_zeroed(count, sizeof *simulator->sums);
    simulator->runs = alloc_zeroed(count, sizeof *simulator->runs);
    simulator->chances = alloc_zeroed(count, sizeof *simulator->chances);
    return simulator;
}

static inline void raise_to(lanes *restrict time, const lanes *restrict other)
{
    EACH_LANE (lane)
        time->of[lane] = later(time->of[lane], other->of[lane]);
}

/* Waits for the entry that is so far back in a ring. Beside another thread, half of a buffer is
 * its. */
static inline void wait_for_room(lanes *time, const lanes *ring, size_t next, size_t size)
{
    if (next >= size)
        raise_to(time, &ring[(next - size) % RING]);
    if (next >= size / 2)
        time->of[SCENARIO_SHARED_CORE] =
            later(time->of[SCENARIO_SHARED_CORE],
                  ring[(next - size / 2) % RING].of[SCENARIO_SHARED_CORE]);
}

static inline void wait_for_registers(const struct simulator *simulator, const uint8_t *registers,
                                      int count, lanes *restrict time)
{
    for (int i = 0; i < count; i++) {
        const lanes *ready = &simulator->now.registers[registers[i]];
        EACH_LANE (lane)
            time->of[lane] = later(time->of[lane], ready->of[lane] * simulator->dependent.of[lane]);
    }
}

/* `time` comes in as when the address is known, and goes out as that plus the wait for the line.
 * A store, or a load whose stride was foreseen, waits only if misses pile up. */
static void miss(struct simulator *simulator, const struct traced_operation *operation,
                 const struct price *price, struct access_event event, lanes *restrict time)
{
    const struct price_list *prices = simulator->prices;
    float *chance = &simulator->chances[operation - simulator->study->trace->operations.items],
          latency = 0, occupancy = 0;
    for (unsigned i = 0; i < event.misses; i++) {
        *chance += 0.618034F - (*chance >= 0.381966F);
        int level = streams_level_of_miss(simulator->study, operation, *chance);
        latency = later(latency, prices->latency[level]);
        occupancy += prices->random_line[level];
    }
    float walk = event.walks ? prices->walk_latency : 0,
          walking = (float)event.walks * prices->walk_occupancy,
          hidden = !operation->flow.loads || event.prefetch == PREFETCH_STRIDE ? latency : 0;
    struct clocks *now = &simulator->now;
    EACH_LANE (lane) {
        float real = price->demand.of[lane], walks = simulator->walks.of[lane];
        now->demand.of[lane] = later(now->demand.of[lane], now->issued.of[lane]) +
                               real * (occupancy + walks * walking) * simulator->crowding.of[lane];
        time->of[lane] = later(time->of[lane] + real * (latency - hidden + walks * walk),
                               real * (now->demand.of[lane] - hidden));
    }
}

static inline void access_memory(struct simulator *simulator,
                                 const struct traced_operation *operation,
                                 const struct price *price, struct access_event event,
                                 lanes *restrict time)
{
    struct clocks *now = &simulator->now;
    wait_for_registers(simulator, operation->flow.address, operation->flow.address_count, time);
    if (event.misses && event.prefetch != PREFETCH_STREAM)
        miss(simulator, operation, price, event, time);
    if (price->stream.of[SCENARIO_NO_LATENCY] > 0) {
        EACH_LANE (lane) {
            now->stream.of[lane] =
                later(now->stream.of[lane], now->issued.of[lane] - simulator->lookahead) +
                (1 - UNHIDDEN_STREAM_SHARE) * price->stream.of[lane];
            time->of[lane] = later(time->of[lane], now->stream.of[lane]);
        }
    }
    size_t own = now->accesses++;
    const lanes *source = event.link && event.distance <= own
                              ? &simulator->data[(own - event.distance) % EVENT_RING]
                              : NULL;
    if (source && event.link == LINK_SAME_LINE)
        EACH_LANE (lane)
            time->of[lane] = later(time->of[lane], source->of[lane] * price->demand.of[lane]);
    simulator->data[own % EVENT_RING] = *time;
    if (!operation->flow.loads)
        return;
    float blocking =
        event.link == LINK_BLOCKED ? simulator->prices->timings[0][KIND_BLOCKED_LOAD].latency : 0;
    if (source && event.link != LINK_SAME_LINE)
        EACH_LANE (lane)
            time->of[lane] =
                later(time->of[lane], (source->of[lane] + price->forwarding.of[lane] + blocking) *
                                          simulator->dependent.of[lane]);
    else
        EACH_LANE (lane)
            time->of[lane] += price->load_latency.of[lane];
}

/* Without the branch, what either way sets waits for its condition. */
static void select_results(struct simulator *simulator, const struct study_site *site,
                           float condition)
{
    register_set results = simulator->study->loops.items[site->loop].conditional_results;
    for (int number = 0; number < DATAFLOW_REGISTERS; number++) {
        float *ready = &simulator->now.registers[number].of[SCENARIO_REMOVE_BRANCH];
        *ready = results & REGISTER_BIT(number) ? later(*ready, condition + 1) : *ready;
    }
}

static inline void retire(struct simulator *simulator, uint32_t index, const lanes *done, int slots,
                          bool counts)
{
    struct clocks *now = &simulator->now;
    if (counts && !simulator->runs[index]++)
        VEC_PUSH(simulator->met, index);
    lanes *sum = &simulator->sums[index];
    float share = counts;
    EACH_LANE (lane) {
        float retired = later(now->retired.of[lane], done->of[lane]);
        sum->of[lane] += share * (retired - now->retired.of[lane]);
        now->retired.of[lane] = retired;
    }
    for (int i = 0; i < slots; i++)
        simulator->retirements[now->slots++ % RING] = now->retired;
}

/* Returns the events that it has used. */
static inline size_t run_operation(struct simulator *simulator, uint32_t index,
                                   const union trace_event *events, bool is_last, bool counts)
{
    const struct traced_operation *operation = &simulator->study->trace->operations.items[index];
    const struct dataflow *flow = &operation->flow;
    const struct price *price =
        &simulator->prices->prices.items[simulator->prices->price_of[index]];
    struct clocks *now = &simulator->now;
    EACH_LANE (lane) {
        now->issued.of[lane] += price->issue.of[lane];
        now->busy.of[lane] += price->issue.of[lane];
    }
    wait_for_room(&now->issued, simulator->retirements, now->slots, simulator->window);
    if (flow->fences)
        raise_to(&now->issued, &now->retired);
    lanes time = now->issued;
    if (operation_accesses(operation))
        access_memory(simulator, operation, price, events->access, &time);

    wait_for_registers(simulator, flow->sources, flow->source_count, &time);
    if (flow->kind != ABSENT && flow->kind != KIND_MOVE && flow->kind != KIND_VECTOR_MOVE &&
        flow->kind != KIND_INCREMENT &&
        time.of[SCENARIO_AS_IS] > now->issued.of[SCENARIO_AS_IS] + LONG_WAIT_CYCLES) {
        wait_for_room(&now->issued, simulator->starts, now->waiters, simulator->scheduler);
        raise_to(&time, &now->issued);
        simulator->starts[now->waiters++ % RING] = time;
    }

    if (price->divider.of[SCENARIO_AS_IS] > 0) {
        EACH_LANE (lane) {
            now->divider.of[lane] =
                later(now->divider.of[lane], now->issued.of[lane]) + price->divider.of[lane];
            time.of[lane] = later(time.of[lane], now->divider.of[lane] - price->divider.of[lane]);
        }
    }
    /* A loop's counter runs ahead of the work that uses it, and so finds its pipe free. */
    float contends = flow->kind != ABSENT && flow->kind != KIND_INCREMENT &&
                     price->latency.of[SCENARIO_AS_IS] > 0.5F;
    EACH_LANE (lane)
        time.of[lane] += price->latency.of[lane] + contends * now->contention.of[lane];
    for (int i = 0; i < flow->result_count; i++)
        now->registers[flow->results[i]] = time;
    if (flow->stores)
        simulator->data[(now->accesses - 1) % EVENT_RING] = time;
    if (is_last) {
        EACH_LANE (lane)
            now->mispredicted.of[lane] =
                (time.of[lane] + simulator->penalty) * price->mispredicts.of[lane];
        if (flow->transfer == TRANSFER_BRANCH && !price->mispredicts.of[SCENARIO_REMOVE_BRANCH])
            select_results(simulator, &simulator->study->sites[index],
                           time.of[SCENARIO_REMOVE_BRANCH]);
        raise_to(&time, &now->pipes_done);
    }
    retire(simulator, index, &time, price->issue.of[SCENARIO_AS_IS] > 0 ? flow->slots : 0, counts);
    return operation_accesses(operation);
}

/* Pipes are reckoned block by block: each works off its load from when that is issued. */
static inline void occupy_pipes(struct simulator *simulator, const struct block_price *block)
{
    struct clocks *now = &simulator->now;
    const struct pipe_load *loads = simulator->prices->loads.items + block->first;
    for (uint32_t i = 0; i < block->count; i++) {
        lanes *clock = &now->resources[loads[i].resource];
        EACH_LANE (lane)
            clock->of[lane] =
                later(clock->of[lane], now->issued.of[lane]) + loads[i].cycles.of[lane];
        raise_to(&now->pipes_done, clock);
    }
}

static inline void fetch(struct simulator *simulator, struct block_event event,
                         const struct price *branch)
{
    struct clocks *now = &simulator->now;
    if (event.mispredicted)
        raise_to(&now->issued, &now->mispredicted);
    if (event.taken) {
        EACH_LANE (lane)
            now->last_jump.of[lane] = now->issued.of[lane] =
                later(now->issued.of[lane], now->last_jump.of[lane] + branch->jump.of[lane]);
    }
    /* The front end fetches ahead along the predicted path, but not along the one that it missed.
     */
    float stall = event.code_misses
                      ? (float)event.code_misses *
                                (float)fmax(simulator->study->device->core.code_miss_cycles, 0) +
                            (event.mispredicted ? simulator->prices->latency[LEVEL_L2] : 0)
                      : 0;
    if (stall > 0)
        EACH_LANE (lane)
            now->issued.of[lane] += stall;
}

/* An instruction is given its pipe before its operands are ready, and may then find it taken. That
 * is the likelier, the busier the core has been of late. */
static void note_contention(struct clocks *now)
{
    EACH_LANE (lane) {
        float busy = now->busy.of[lane] /
                     later(now->retired.of[lane] - now->marked.of[lane], now->busy.of[lane] + 1);
        now->contention.of[lane] = CONTENTION_CYCLES * busy * busy;
        now->marked.of[lane] = now->retired.of[lane];
        now->busy.of[lane] = 0;
    }
}

static void add_sums(struct simulator *simulator, double weight)
{
    VEC_EACH (index, simulator->met) {
        struct study_site *site = &simulator->study->sites[*index];
        const lanes *stream =
            &simulator->prices->prices.items[simulator->prices->price_of[*index]].stream;
        site->simulated += weight * simulator->runs[*index];
        for (int lane = 0; lane < SCENARIO_COUNT; lane++)
            site->cycles[lane] += weight * (simulator->sums[*index].of[lane] +
                                            UNHIDDEN_STREAM_SHARE * stream->of[lane] *
                                                (float)simulator->runs[*index]);
        simulator->sums[*index] = (lanes){0};
        simulator->runs[*index] = 0;
    }
    simulator->met.count = 0;
}

void simulator_run(struct simulator *simulator, const struct stretch *stretch,
                   double *block_weights)
{
    const struct core_trace *trace = simulator->study->trace;
    const union trace_event *event = trace->events.items + stretch->first,
                            *end = event + stretch->count;
    uint32_t last = NO_INDEX;
    memset(&simulator->now, 0, sizeof simulator->now);
    while (event < end) {
        struct block_event arrival = event++->block;
        const struct trace_block *block = &trace->blocks.items[arrival.block];
        const struct block_price *price = prices_of_block(simulator->prices, arrival.block);
        bool counts = simulator->now.instructions >= FILLING_INSTRUCTIONS;
        if (last != NO_INDEX)
            fetch(simulator, arrival,
                  &simulator->prices->prices.items[simulator->prices->price_of[last]]);
        occupy_pipes(simulator, price);
        for (uint32_t i = 0; i < block->count; i++) {
            last = trace->members.items[block->first + i];
            event += run_operation(simulator, last, event, i + 1 == block->count, counts);
        }
        if (simulator->now.instructions % CONTENTION_INSTRUCTIONS + block->count >=
            CONTENTION_INSTRUCTIONS)
            note_contention(&simulator->now);
        simulator->now.instructions += block->count;
        block_weights[arrival.block] += counts ? stretch->weight : 0;
    }
    add_sums(simulator, stretch->weight);
}

void simulator_destroy(struct simulator *simulator)
{
    free(simulator->sums);
    free(simulator->runs);
    free(simulator->chances);
    VEC_FREE(simulator->met);
    free(simulator);
}
