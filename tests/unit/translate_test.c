/* Translation as a pure function, at a made-up address, read back through Zydis. */
#include "unit.h"

#include "arch/x86_64/translate.h"
#include "assemble.h"
#include "util/text.h"

#include <string.h>

#define ORIGIN 0x7f0000001000

static _Alignas(4096) uint8_t arena[BLOCKS_OFFSET + MAX_TRANSLATED_BYTES];
static struct writer writer;
static struct decoded_block block;

static enum refusal decode(struct assembled code)
{
    block.pc = ORIGIN;
    memcpy(block.bytes, code.bytes, (size_t)(code.end - code.bytes));
    return block_decode(&block, (size_t)(code.end - code.bytes));
}

static const char *translated(struct assembled code)
{
    assert_int_equal(decode(code), REFUSAL_NONE);
    writer_close(&writer);
    writer_open(&writer, arena);
    translate_block(&writer, &block, (struct tracing){0}, 0, 0);
    const char *listing = "";
    ZydisDisassembledInstruction instruction;
    for (uint32_t at = BLOCKS_OFFSET; at < writer.code.at; at += instruction.info.length) {
        assert_true(ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, at, arena + at,
                                                       writer.code.at - at, &instruction)));
        listing = text_format("%s%s; ", listing, instruction.text);
    }
    return listing;
}

static void assert_has(const char *listing, const char *part)
{
    if (!strstr(listing, part))
        fail_msg("\"%s\" is not in: %s", part, listing);
}

TEST(rip_relative_operands_move_to_a_free_register)
{
    assert_has(translated(ASSEMBLE("add 0x10(%%rip), %%rax")),
               "mov rcx, 0x7F0000001007; add rax, [rcx+0x10]");
    assert_has(translated(ASSEMBLE("cmpxchg16b 0x10(%%rip)")), "[rbp+0x10]");
    assert_has(translated(ASSEMBLE(".byte 0x41; mov 0x10(%%rip), %%ecx")), "mov ecx, [rax+0x10]");
    assert_has(translated(ASSEMBLE("vaddpd 0x40(%%rip), %%zmm17, %%zmm29")),
               "zmm29, zmm17, [rax+0x40]");
    assert_has(translated(ASSEMBLE("lea 0x10(%%rip), %%r9")), "mov r9, 0x7F0000001017");
}

TEST(the_counter_leaves_live_flags_alone)
{
    assert_has(translated(ASSEMBLE("sete %%al; cmp %%rsi, %%rdi")), "setz al; inc gs:");
    assert_null(strstr(translated(ASSEMBLE("shl %%cl, %%rax")), "inc"));
}

TEST(tile_shapes_are_read_at_run_time)
{
    assert_has(translated(ASSEMBLE("tdpbf16ps %%tmm2, %%tmm1, %%tmm0")), "sttilecfg");
}

TEST(patched_jumps_lie_within_one_quadword)
{
    for (uint32_t start = 0; start < 8; start++) {
        assert_true(emit_jump(&(struct code){arena, start}, ALWAYS) % 8 <= 4);
        assert_true(emit_jump(&(struct code){arena, start}, IF_NOT_EQUAL) % 8 <= 4);
    }
}

TEST(what_cannot_be_translated_is_refused_only_when_first)
{
    assert_int_equal(decode(ASSEMBLE("mov %%gs:0, %%rax")), REFUSAL_USES_GS);
    assert_int_equal(decode(ASSEMBLE("lretq")), REFUSAL_FAR_BRANCH);
    assert_int_equal(decode(ASSEMBLE("nop; wrgsbase %%rax")), REFUSAL_NONE);
    assert_int_equal(block.count, 1);
}

TEST_GROUP(translate)
{
    const struct CMUnitTest translate[] = {
        cmocka_unit_test(rip_relative_operands_move_to_a_free_register),
        cmocka_unit_test(the_counter_leaves_live_flags_alone),
        cmocka_unit_test(tile_shapes_are_read_at_run_time),
        cmocka_unit_test(patched_jumps_lie_within_one_quadword),
        cmocka_unit_test(what_cannot_be_translated_is_refused_only_when_first),
    };
    return cmocka_run_group_tests(translate, NULL, NULL);
}
