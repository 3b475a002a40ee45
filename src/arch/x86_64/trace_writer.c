#include "arch/x86_64/trace_writer.h"

struct address trace_record_word(const struct record_plan *plan, unsigned word)
{
    struct address address = at_register(plan->pointer, 8 * (int32_t)word);
    address.segment = SEGMENT_GS;
    return address;
}

static void trap_if_full(struct writer *writer, const struct decoded_block *block)
{
    struct code *code = &writer->code;
    if (!block->steps[0].live_flags) {
        emit_compare_constant(code, in_area(AREA_FIELD(trace_cursor)), TRACE_END, 4);
        writer_exit_to_trap(writer, IF_NOT_BELOW, block->pc);
        return;
    }
    _Static_assert(!(TRACE_END & 0xff0000) && TRACE_END - TRACE_START < 0xff0000,
                   "the cursor's third byte is 0 just when full");
    writer_spill(writer, RCX);
    struct mark checking = writer->state;
    emit_load_byte(code, RCX, in_area(AREA_FIELD(trace_cursor) + 2));
    uint32_t full = emit_jump_if_rcx_zero(code), room = emit_short_jump(code);
    code_land(code, full);
    writer_restore(writer, RCX);
    writer_exit_to_trap(writer, ALWAYS, block->pc);
    code_land(code, room);
    writer->state = checking;
    writer_set(writer, 0, 0);
    writer_restore(writer, RCX);
}

static void copy_region(struct code *code, int32_t pointer_field, struct address to)
{
    emit_load(code, RAX, in_area(pointer_field));
    emit_load_dword(code, RAX, at_register(RAX, 0));
    emit_store(code, to, RAX);
}

void trace_record_begin(struct writer *writer, const struct decoded_block *block,
                        const struct record_plan *plan, struct tracing tracing, uint32_t number)
{
    trap_if_full(writer, block);
    writer_spill(writer, plan->pointer);
    emit_load(&writer->code, plan->pointer, in_area(AREA_FIELD(trace_cursor)));
    emit_store_constant(&writer->code, trace_record_word(plan, WORD_BLOCK), (int32_t)number);
    if (!tracing.regions)
        return;
    writer_spill(writer, RAX);
    copy_region(&writer->code, AREA_FIELD(own_region), trace_record_word(plan, WORD_OWN_REGION));
    copy_region(&writer->code, AREA_FIELD(leader_region),
                trace_record_word(plan, WORD_LEADER_REGION));
    writer_restore(writer, RAX);
}

void trace_record_capture(struct writer *writer, const struct record_plan *plan, size_t step)
{
    for (const struct capture *capture = plan->captures;
         capture < plan->captures + plan->capture_count; capture++) {
        if (capture->step == step && capture->vector_bytes)
            emit_store_vector(&writer->code, trace_record_word(plan, capture->word), capture->reg,
                              capture->vector_bytes);
        else if (capture->step == step)
            emit_store(&writer->code, trace_record_word(plan, capture->word), capture->reg);
    }
}

void trace_record_commit(struct writer *writer, const struct record_plan *plan)
{
    emit_lea(&writer->code, plan->pointer, at_register(plan->pointer, 8 * plan->words));
    emit_store(&writer->code, in_area(AREA_FIELD(trace_cursor)), plan->pointer);
    writer_restore(writer, plan->pointer);
}
