#include "arch/x86_64/code_check.h"

#include <string.h>

/* Generated kernels have long blocks, whose checks written out would not fit the cache of decoded
 * instructions. Those compare with a copy, in a loop. */
#define ROUND_BYTES 64
#define LEAST_BYTES_FOR_LOOP (3 * ROUND_BYTES)

struct check {
    struct writer *writer;
    const struct decoded_block *block;
    size_t done;    /* bytes of the block */
    size_t pointed; /* the one that rcx points to */
    uint32_t differs[LEAST_BYTES_FOR_LOOP / 8 + 16];
    size_t compares;
};

static void leave_if_different(struct check *check)
{
    check->differs[check->compares++] = emit_jump(&check->writer->code, IF_NOT_EQUAL);
}

/* Each read is aligned, because the JVM turns alignment checks on for a moment. */
static void compare_with_constants(struct check *check, size_t end)
{
    struct code *code = &check->writer->code;
    for (size_t width; check->done < end; check->done += width) {
        for (width = 8; (check->block->pc + check->done) % width || check->done + width > end;)
            width /= 2;
        uint64_t expected = 0;
        struct address address = at_register(RCX, (int32_t)(check->done - check->pointed));
        memcpy(&expected, check->block->bytes + check->done, width);
        if (width == 8) {
            emit_constant(code, RAX, expected);
            emit_compare(code, address, RAX);
        } else {
            emit_compare_constant(code, address, (uint32_t)expected, width);
        }
        leave_if_different(check);
    }
}

static void compare_with_copy(struct check *check)
{
    struct code *code = &check->writer->code;
    compare_with_constants(check, -check->block->pc % 8);
    size_t bytes = (check->block->length - check->done) / ROUND_BYTES * ROUND_BYTES;
    uint32_t over_copy = emit_jump(code, ALWAYS), copy = code->at = (code->at + 7) & ~7U;
    emit_bytes(code, check->block->bytes + check->done, bytes);
    code_patch(code, over_copy, code->at);
    emit_constant(code, RDX, ARENA_ADDRESS + copy);
    uint32_t round = code->at;
    for (int32_t at = 0; at < ROUND_BYTES; at += 8) {
        emit_load(code, RAX, at_register(RDX, at));
        emit_compare(code, at_register(RCX, (int32_t)check->done + at), RAX);
        leave_if_different(check);
    }
    emit_lea(code, RCX, at_register(RCX, ROUND_BYTES));
    emit_lea(code, RDX, at_register(RDX, ROUND_BYTES));
    emit_compare_low_dword(code, RDX, (uint32_t)(ARENA_ADDRESS + copy + bytes));
    emit_jump_to(code, IF_NOT_EQUAL, round);
    check->done += bytes;
    check->pointed += bytes;
}

static void restore(struct writer *writer, bool flags_saved, bool loops)
{
    if (flags_saved)
        writer_restore_flags(writer);
    if (loops)
        writer_restore(writer, RDX);
    writer_restore(writer, RCX);
    writer_restore(writer, RAX);
}

void code_check_write(struct writer *writer, const struct decoded_block *block)
{
    struct code *code = &writer->code;
    struct check check = {writer, block};
    bool flags_saved = block->steps[0].live_flags, loops = block->length >= LEAST_BYTES_FOR_LOOP;
    writer_spill(writer, RAX);
    writer_spill(writer, RCX);
    if (loops)
        writer_spill(writer, RDX);
    if (flags_saved)
        writer_save_flags(writer);
    struct mark checking = writer->state;
    emit_constant(code, RCX, block->pc);
    if (loops)
        compare_with_copy(&check);
    compare_with_constants(&check, block->length);
    uint32_t same = emit_short_jump(code);
    while (check.compares)
        code_patch(code, check.differs[--check.compares], code->at);
    restore(writer, flags_saved, loops);
    writer_trap(writer, block->pc);
    code_land(code, same);
    writer->state = checking;
    writer_set(writer, 0, 0);
    restore(writer, flags_saved, loops);
}
