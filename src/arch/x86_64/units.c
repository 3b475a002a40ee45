#include "arch/x86_64/units.h"

/* In the 64 bytes of a tile configuration. A row has at most 64 bytes, so its low byte will do. */
#define TILE_ROW_BYTES(tile) (AREA_FIELD(tile_shapes) + 16 + 2 * (tile))
#define TILE_ROWS(tile) (AREA_FIELD(tile_shapes) + 48 + (tile))

static void tile_units_to_rcx(struct code *code, const struct cost *cost)
{
    int tile = (uint8_t)ZydisRegisterGetId(cost->mask);
    emit_store_tile_shapes(code, in_area(AREA_FIELD(tile_shapes)));
    emit_load_byte(code, RCX, in_area(TILE_ROWS(tile)));
    emit_load_byte(code, RAX, in_area(TILE_ROW_BYTES(tile)));
    emit_multiply(code, RCX, RAX);
    if (cost->scaling == SCALING_TILE_PRODUCT) {
        emit_load_byte(code, RAX, in_area(TILE_ROW_BYTES(ZydisRegisterGetId(cost->second_tile))));
        emit_multiply(code, RCX, RAX);
        emit_shift_right(code, RCX, 2);
    }
}

static void mask_to_rcx(struct code *code, const struct cost *cost)
{
    int mask = (uint8_t)ZydisRegisterGetId(cost->mask);
    if (cost->scaling == SCALING_OPMASK)
        emit_read_opmask(code, RCX, mask, cost->lanes > 16);
    else
        emit_read_signs(code, RCX, mask,
                        ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, cost->mask) / 8,
                        cost->lane_bytes);
    if (cost->lanes < 64)
        emit_and(code, RCX, (uint32_t)((1ULL << cost->lanes) - 1));
}

/* Adds rcx + `extra` to the counter, with the flags untouched. rax is spilled. */
static void add_rcx(struct code *code, uint32_t counter, int32_t extra)
{
    emit_load(code, RAX, in_area(AREA_COUNTER(counter)));
    emit_lea(code, RAX, at_sum(RAX, RCX, extra));
    emit_store(code, in_area(AREA_COUNTER(counter)), RAX);
}

void units_count_before(struct writer *writer, const struct step *step, uint32_t counter,
                        const struct address *copy)
{
    struct code *code = &writer->code;
    enum scaling scaling = step->cost.scaling;
    if (scaling == SCALING_REPEAT) {
        if (copy)
            emit_store(code, *copy, RCX);
        writer_spill(writer, RAX);
        add_rcx(code, counter, 0);
        writer_set(writer, MARK_UNDO_RCX, 0);
        writer_restore(writer, RAX);
        return;
    }
    bool tiles = scaling == SCALING_TILE_BYTES || scaling == SCALING_TILE_PRODUCT;
    bool uses_rax = tiles || step->live_flags;
    writer_spill(writer, RCX);
    if (uses_rax)
        writer_spill(writer, RAX);
    if (step->live_flags)
        writer_save_flags(writer);
    (tiles ? tile_units_to_rcx : mask_to_rcx)(code, &step->cost);
    if (copy)
        emit_store(code, *copy, RCX);
    if (!tiles)
        emit_popcount(code, RCX);
    emit_store(code, in_area(AREA_FIELD(last_units)), RCX);
    emit_add_to_memory(code, in_area(AREA_COUNTER(counter)), RCX);
    writer_set(writer, MARK_UNDO_UNITS, 0);
    if (step->live_flags)
        writer_restore_flags(writer);
    if (uses_rax)
        writer_restore(writer, RAX);
    writer_restore(writer, RCX);
}

/* A repeated compare or scan can stop early, with the rounds that it did not make left in rcx. */
void units_count_after(struct writer *writer, const struct step *step, uint32_t counter)
{
    if (step->cost.scaling != SCALING_REPEAT)
        return;
    if (step->cost.per_unit.written) {
        writer_set(writer, 0, MARK_UNDO_RCX);
        return;
    }
    writer_spill(writer, RAX);
    writer_spill(writer, RCX);
    emit_not(&writer->code, RCX);
    add_rcx(&writer->code, counter, 1);
    writer_set(writer, 0, MARK_UNDO_RCX);
    writer_restore(writer, RCX);
    writer_restore(writer, RAX);
}
