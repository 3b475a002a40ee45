#include "record/translator/block_counts.h"

#include <unistd.h>

struct portion {
    uint64_t start, end; /* of the instructions */
    int64_t runs;
    const uint64_t *units; /* one for each instruction with a run-time cost, or NULL */
    int sign;
    uint32_t region;
};

static void add_instructions(const struct space *space, const struct block *block,
                             struct portion portion)
{
    const uint8_t *bytes = space->cache.originals.items + block->bytes;
    struct instruction instruction;
    for (uint64_t pc = portion.start; pc < portion.end; pc = instruction_end(&instruction)) {
        size_t offset = pc - block->pc;
        if (!instruction_decode(bytes + offset, block->length - offset, pc, &instruction))
            return;
        struct cost cost = instruction_cost(&instruction);
        int64_t runs = portion.sign * portion.runs;
        int64_t scaled = cost.scaling != SCALING_NONE && portion.units
                             ? portion.sign * (int64_t)*portion.units++
                             : 0;

        tally_add(space->run->tally,
                  &(struct site){
                      .place = {block->place.offset + offset, block->place.module},
                      .isa = cost.isa,
                      .precision = (int8_t)cost.precision,
                      .op = (int8_t)cost.op,
                      .access_bytes = (uint8_t)cost.access_bytes,
                      .region = portion.region,
                      .spins = instruction_spins(&instruction),
                      .reads_clock = instruction_reads_clock(&instruction),
                      .instructions = runs,
                      .flops = runs * cost.fixed.flops + scaled * cost.per_unit.flops,
                      .read = runs * cost.fixed.read + scaled * cost.per_unit.read,
                      .written = runs * cost.fixed.written + scaled * cost.per_unit.written,
                  });
    }
}

void block_counts_correct(const struct space *space, const struct block *block, uint64_t pc,
                          bool counted)
{
    if (counted)
        add_instructions(space, block,
                         (struct portion){pc, block->pc + block->length, 1, .sign = -1});
    else
        add_instructions(space, block, (struct portion){block->pc, pc, 1, .sign = 1});
}

void block_counts_move_to_region(const struct space *space, const struct block *block,
                                 uint32_t region, int64_t runs, const uint64_t *units)
{
    add_instructions(space, block,
                     (struct portion){block->pc, block->pc + block->length, runs, units, -1, 0});
    add_instructions(
        space, block,
        (struct portion){block->pc, block->pc + block->length, runs, units, 1, region});
}

/* Reading a hole of the file through its mapping would fill it, so only pages with data are read.
 */
static void sum_area(const struct space *space, size_t index, uint64_t *sums)
{
    off_t first = (off_t)thread_area_offset(index) + AREA_FIELD(counters);
    off_t end = first + 8 * (off_t)space->cache.counters;
    for (off_t at = first; (at = lseek(space->arena_fd, at, SEEK_DATA)) >= 0 && at < end;) {
        off_t hole = lseek(space->arena_fd, at, SEEK_HOLE);
        for (hole = hole > at ? MIN(hole, end) : end; at < hole; at += 8)
            sums[(at - first) / 8] += space->areas.items[index].memory->counters[(at - first) / 8];
    }
}

void block_counts_collect(const struct space *space)
{
    uint64_t *sums = alloc_zeroed(space->cache.counters + 1, sizeof *sums);
    for (size_t index = 0; index < space->areas.count; index++)
        sum_area(space, index, sums);
    VEC_EACH (block, space->cache.blocks) {
        const uint64_t *own = sums + block->counter;
        bool last = block == &VEC_LAST(space->cache.blocks);
        bool ran = false;
        for (uint32_t counter = block->counter;
             counter < (last ? space->cache.counters : block[1].counter); counter++)
            ran |= sums[counter] != 0;
        if (ran)
            add_instructions(space, block,
                             (struct portion){block->pc, block->pc + block->length, (int64_t)*own,
                                              own + 1, 1, 0});
    }
    free(sums);
}
