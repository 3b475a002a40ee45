#include "core/trace.h"

#include <string.h>

static uint64_t key_of(struct place place, uint32_t region)
{
    return region ? hash_mix(place_key(place)) + region : place_key(place);
}

uint32_t trace_find(const struct core_trace *trace, struct place place, uint32_t region)
{
    return hashmap_get(&trace->by_place, key_of(place, region));
}

/* Generated code may have been another instruction at the same place. */
static uint32_t operation_for(struct core_trace *trace, struct place place, uint32_t region,
                              const struct dataflow *flow)
{
    uint32_t index = trace_find(trace, place, region);
    const struct dataflow *known = index == NO_INDEX ? NULL : &trace->operations.items[index].flow;
    if (known && known->length == flow->length && known->loads == flow->loads &&
        known->stores == flow->stores && known->kind == flow->kind)
        return index;
    index = (uint32_t)trace->operations.count;
    hashmap_put(&trace->by_place, key_of(place, region), index);
    VEC_PUSH(trace->operations,
             (struct traced_operation){place, region, index, *flow,
                                       .pattern = {.lowest = UINT64_MAX, .forwarder = NO_INDEX}});
    return index;
}

uint32_t trace_add_block(struct core_trace *trace, struct place place, uint32_t region, uint64_t pc,
                         const uint8_t *bytes, size_t length)
{
    struct trace_block block = {pc, pc + length, (uint32_t)trace->members.count,
                                .successor = NO_INDEX};
    struct dataflow flow;
    for (size_t at = 0; at < length && trace->set->dataflow(bytes + at, length - at, &flow);
         at += flow.length) {
        VEC_PUSH(trace->members, operation_for(trace, place, region, &flow));
        place.offset += flow.length;
        block.count++;
    }
    if (!block.count)
        return NO_INDEX;
    VEC_PUSH(trace->blocks, block);
    return (uint32_t)trace->blocks.count - 1;
}

void trace_halve(struct core_trace *trace)
{
    size_t kept = 0, events = 0;
    VEC_EACH (stretch, trace->stretches) {
        if (hash_mix(stretch->first + trace->events.count) & 1)
            continue;
        memmove(trace->events.items + events, trace->events.items + stretch->first,
                stretch->count * sizeof *trace->events.items);
        trace->stretches.items[kept++] =
            (struct stretch){events, stretch->count, 2 * stretch->weight};
        events += trace->stretches.items[kept - 1].count;
    }
    trace->stretches.count = kept;
    trace->events.count = events;
}

void trace_free(struct core_trace *trace)
{
    VEC_FREE(trace->operations);
    hashmap_free(&trace->by_place);
    VEC_FREE(trace->blocks);
    VEC_FREE(trace->members);
    VEC_FREE(trace->events);
    VEC_FREE(trace->stretches);
}
