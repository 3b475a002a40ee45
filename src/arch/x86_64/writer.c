#include "arch/x86_64/writer.h"

#include <sys/syscall.h>

static void mark(struct writer *writer)
{
    writer->state.host = writer->code.at;
    if (writer->marks.count && VEC_LAST(writer->marks).host == writer->code.at)
        writer->marks.count--;
    struct mark now = writer->state;
    if (writer->marks.count) {
        struct mark last = VEC_LAST(writer->marks);
        uint64_t pc = last.pc + (last.flags & MARK_VERBATIM ? now.host - last.host : 0);
        if (pc == now.pc && last.flags == now.flags && last.spilled == now.spilled &&
            last.slot == now.slot)
            return;
    }
    VEC_PUSH(writer->marks, now);
}

void writer_at(struct writer *writer, uint64_t pc, unsigned set, unsigned clear)
{
    writer->state.pc = pc;
    writer->state.flags = (writer->state.flags & ~clear) | set;
    mark(writer);
}

void writer_set(struct writer *writer, unsigned set, unsigned clear)
{
    writer_at(writer, writer->state.pc, set, clear);
}

void writer_between_blocks(struct writer *writer, uint64_t pc)
{
    writer->state = (struct mark){.pc = pc};
    mark(writer);
}

static struct address spill_slot(enum reg reg)
{
    return in_area(AREA_FIELD(spills) + 8 * (int32_t)reg);
}

void writer_spill(struct writer *writer, enum reg reg)
{
    emit_store(&writer->code, spill_slot(reg), reg);
    writer->state.spilled |= 1U << reg;
    mark(writer);
}

void writer_restore(struct writer *writer, enum reg reg)
{
    emit_load(&writer->code, reg, spill_slot(reg));
    writer->state.spilled &= ~(1U << reg);
    mark(writer);
}

void writer_save_flags(struct writer *writer)
{
    emit_flags_to_ax(&writer->code);
    emit_store(&writer->code, in_area(AREA_FIELD(flags)), RAX);
    writer_set(writer, MARK_FLAGS_SAVED, 0);
}

void writer_restore_flags(struct writer *writer)
{
    emit_load(&writer->code, RAX, in_area(AREA_FIELD(flags)));
    emit_flags_from_ax(&writer->code);
    writer_set(writer, 0, MARK_FLAGS_SAVED);
}

void writer_exit(struct writer *writer, enum condition condition, uint64_t pc)
{
    VEC_PUSH(writer->exits, (struct exit){emit_jump(&writer->code, condition), pc, false});
}

void writer_exit_to_trap(struct writer *writer, enum condition condition, uint64_t pc)
{
    writer_exit(writer, condition, pc);
    VEC_LAST(writer->exits).to_trap = true;
}

uint32_t writer_trap(struct writer *writer, uint64_t pc)
{
    uint32_t start = writer->code.at;
    writer_between_blocks(writer, pc);
    writer_spill(writer, RAX);
    emit_constant(&writer->code, RAX, pc);
    emit_jump_to(&writer->code, ALWAYS, writer->direct_trap);
    return start;
}

static void expect_target_in_rax(struct writer *writer, unsigned spilled)
{
    writer->state = (struct mark){.flags = MARK_PC_IN_RAX, .spilled = (uint16_t)spilled};
    mark(writer);
}

void writer_look_up(struct writer *writer)
{
    _Static_assert(ARENA_ADDRESS / 8 % LOOKUP_ENTRIES == 0, "the index replaces the low word");
    expect_target_in_rax(writer, 1U << RAX | 1U << RCX);
    emit_constant(&writer->code, RCX, ARENA_ADDRESS / 8 + (uint64_t)writer->table * LOOKUP_ENTRIES);
    emit_move_low_word(&writer->code, RCX, RAX);
    emit_jump_through(&writer->code, (struct address){NO_REG, RCX, 8, 0, SEGMENT_NONE, false});
}

uint32_t writer_landing(struct writer *writer, uint64_t pc)
{
    struct code *code = &writer->code;
    expect_target_in_rax(writer, 1U << RAX | 1U << RCX);
    if (pc <= INT32_MAX) {
        emit_lea(code, RCX, at_register(RAX, -(int32_t)pc));
    } else {
        emit_constant(code, RCX, -pc);
        emit_lea(code, RCX, at_sum(RCX, RAX, 0));
    }
    uint32_t hit = emit_jump_if_rcx_zero(code), miss = emit_jump(code, ALWAYS);
    code_patch(code, miss, writer->indirect_trap);
    code_land(code, hit);
    emit_load(code, RCX, spill_slot(RCX));
    emit_load(code, RAX, spill_slot(RAX));
    writer_between_blocks(writer, pc);
    return miss;
}

/* Falls through if it gets no answer. The flags are the program's, so the tests are by jrcxz. */
static void write_handoff(struct writer *writer)
{
    struct code *code = &writer->code;
    emit_load(code, RCX, in_area(AREA_FIELD(patience)));
    uint32_t unattended = emit_jump_if_rcx_zero(code);
    emit_store_constant(code, in_area(AREA_FIELD(asking)), true);
    uint32_t spin = code->at;
    emit_lea(code, RAX, at_register(RCX, -1));
    emit_pause(code);
    emit_load(code, RCX, in_area(AREA_FIELD(asking)));
    uint32_t answered = emit_jump_if_rcx_zero(code);
    emit_lea(code, RCX, at_register(RAX, 0));
    uint32_t out_of_patience = emit_jump_if_rcx_zero(code);
    emit_jump_to(code, ALWAYS, spin);
    code_land(code, answered);
    emit_load(code, RCX, in_area(AREA_FIELD(answer)));
    uint32_t refused = emit_jump_if_rcx_zero(code);
    emit_load(code, RCX, spill_slot(RCX));
    emit_load(code, RAX, spill_slot(RAX));
    emit_jump_through(code, in_area(AREA_FIELD(answer)));
    code_land(code, unattended);
    code_land(code, out_of_patience);
    code_land(code, refused);
}

/*
 * A trap is a system call that the seccomp filter hands to the translator. An int3 would be
 * shorter, but where SIGTRAP is blocked or ignored the kernel would reset the program's handling.
 */
static void write_traps(struct writer *writer)
{
    struct code *code = &writer->code;
    writer->direct_trap = code->at;
    expect_target_in_rax(writer, 1U << RAX);
    writer_spill(writer, RCX);
    emit_constant(code, RCX, TRAP_DIRECT);
    uint32_t common = emit_short_jump(code);
    writer->indirect_trap = code->at;
    emit_constant(code, RCX, TRAP_INDIRECT);
    code_land(code, common);
    emit_store(code, in_area(AREA_FIELD(reason)), RCX);
    emit_store(code, in_area(AREA_FIELD(target)), RAX);
    writer_set(writer, MARK_PC_IN_AREA, MARK_PC_IN_RAX);
    write_handoff(writer);
    writer_spill(writer, R11);
    emit_constant(code, RAX, SYS_getpid);
    emit_syscall(code);
    writer->trap_return = code->at;
    emit_undefined(code);
}

void writer_open(struct writer *writer, uint8_t *arena)
{
    *writer = (struct writer){.code = {arena, BARE_SYSCALL_OFFSET}};
    emit_syscall(&writer->code);
    emit_undefined(&writer->code);
    writer->code.at = CODE_OFFSET;
    write_traps(writer);
    writer->code.at = BLOCKS_OFFSET;
}

/* A table is filled only once it is used, since a short process needs just one. */
void writer_use_table(struct writer *writer, unsigned table)
{
    uint64_t *entries = (uint64_t *)writer->code.base + (size_t)table * LOOKUP_ENTRIES;
    for (size_t i = 0; !(writer->tables_filled >> table & 1) && i < LOOKUP_ENTRIES; i++)
        entries[i] = ARENA_ADDRESS + writer->indirect_trap;
    writer->tables_filled |= 1U << table;
    writer->table = table;
}

void writer_close(struct writer *writer)
{
    VEC_FREE(writer->marks);
    VEC_FREE(writer->exits);
}

struct mark writer_mark_at(const struct writer *writer, uint32_t host)
{
    size_t low = 0, high = writer->marks.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(writer->marks.items[middle].host <= host ? &low : &high) = middle;
    }
    struct mark found = writer->marks.items[low];
    if (found.flags & MARK_VERBATIM)
        found.pc += host - found.host;
    return found;
}
