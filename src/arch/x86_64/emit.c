#include "arch/x86_64/emit.h"

#include <string.h>

enum {
    PREFIX_CS = 0x2e, /* means nothing in 64-bit code */
    PREFIX_WORD = 0x66,
    PREFIX_NARROW_ADDRESS = 0x67,
    PREFIX_REP = 0xf3,
    PREFIX_VEX3 = 0xc4,
    PREFIX_EVEX = 0x62,
    PREFIX_REX = 0x40,
    ESCAPE = 0x0f,
};

enum opcode {
    OP_ADD_TO_MEMORY = 0x01,
    OP_ADD_TO_AL = 0x04,
    OP_COMPARE = 0x39,
    OP_POP = 0x58,
    OP_PUSH_CONSTANT = 0x68,
    OP_GROUP1_BYTE = 0x80,
    OP_GROUP1 = 0x81,
    OP_STORE = 0x89,
    OP_LOAD = 0x8b,
    OP_LEA = 0x8d,
    OP_NOP = 0x90,
    OP_SAHF = 0x9e,
    OP_LAHF = 0x9f,
    OP_CONSTANT = 0xb8,
    OP_GROUP2 = 0xc1,
    OP_STORE_CONSTANT = 0xc7,
    OP_JRCXZ = 0xe3,
    OP_JUMP = 0xe9,
    OP_SHORT_JUMP = 0xeb,
    OP_GROUP3 = 0xf7,
    OP_GROUP5 = 0xff,
    OP_SYSCALL = 0x0f05,
    OP_UD2 = 0x0f0b,
    OP_STORE_VECTOR = 0x0f11,
    OP_MOVMSK = 0x0f50,
    OP_JCC = 0x0f80,
    OP_SETO = 0x0f90,
    OP_KMOV_OUT = 0x0f93,
    OP_IMUL = 0x0faf,
    OP_LOAD_BYTE = 0x0fb6,
    OP_POPCNT = 0x0fb8,
    OP_PMOVMSKB = 0x0fd7,
    OP_TILE_CONFIG = 0x49, /* in map 0F38 */
};

/* What the reg field of ModRM selects within an opcode group. */
enum {
    GROUP1_AND = 4,
    GROUP1_COMPARE = 7,
    GROUP2_SHR = 5,
    GROUP3_NOT = 2,
    GROUP5_INC = 0,
    GROUP5_JUMP = 4,
    GROUP5_PUSH = 6
};
enum { MOD_NO_DISPLACEMENT, MOD_DISPLACEMENT8, MOD_DISPLACEMENT32, MOD_REGISTER };
enum { RM_SIB = 4, RM_RIP = 5, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };
enum vex_prefix { VEX_NONE, VEX_66, VEX_F3, VEX_F2 };
enum vex_map { MAP_0F = 1, MAP_0F38 };

void emit_bytes(struct code *code, const void *bytes, size_t length)
{
    memcpy(code->base + code->at, bytes, length);
    code->at += (uint32_t)length;
}

static void byte(struct code *code, unsigned value)
{
    code->base[code->at++] = (uint8_t)value;
}

static void dword(struct code *code, uint32_t value)
{
    emit_bytes(code, &value, sizeof value);
}

static void opcode(struct code *code, unsigned value)
{
    if (value >> 8)
        byte(code, ESCAPE);
    byte(code, value);
}

static unsigned extension(unsigned reg)
{
    return reg != NO_REG && reg >= R8;
}

static void rex(struct code *code, bool wide, unsigned reg, unsigned index, unsigned base)
{
    unsigned bits =
        (unsigned)wide << 3 | extension(reg) << 2 | extension(index) << 1 | extension(base);
    if (bits)
        byte(code, PREFIX_REX | bits);
}

/* ModRM and SIB have the same shape. */
static void triple(struct code *code, unsigned top, unsigned middle, unsigned low)
{
    byte(code, top << 6 | (middle & 7) << 3 | (low & 7));
}

static void operand(struct code *code, unsigned reg, struct address address)
{
    bool small = address.base != NO_REG && address.displacement == (int8_t)address.displacement;
    unsigned mod = address.base == NO_REG ? MOD_NO_DISPLACEMENT
                   : small                ? MOD_DISPLACEMENT8
                                          : MOD_DISPLACEMENT32;
    if (address.base == NO_REG || address.index != NO_REG || (address.base & 7) == RM_SIB) {
        triple(code, mod, reg, RM_SIB);
        triple(code, address.scale > 1 ? (unsigned)__builtin_ctz((unsigned)address.scale) : 0,
               address.index == NO_REG ? SIB_NO_INDEX : address.index,
               address.base == NO_REG ? SIB_NO_BASE : address.base);
    } else {
        triple(code, mod, reg, address.base);
    }
    if (small)
        byte(code, (unsigned)address.displacement);
    else
        dword(code, (uint32_t)address.displacement);
}

static void address_prefixes(struct code *code, struct address address)
{
    if (address.segment)
        byte(code, address.segment);
    if (address.narrow)
        byte(code, PREFIX_NARROW_ADDRESS);
}

static void with_memory(struct code *code, bool wide, unsigned operation, unsigned reg,
                        struct address address)
{
    address_prefixes(code, address);
    rex(code, wide, reg, address.index, address.base);
    opcode(code, operation);
    operand(code, reg, address);
}

static void with_register(struct code *code, bool wide, unsigned operation, unsigned reg,
                          unsigned other)
{
    rex(code, wide, reg, NO_REG, other);
    opcode(code, operation);
    triple(code, MOD_REGISTER, reg, other);
}

/* VEX stores its register extensions and its unused operand inverted. */
static void vex(struct code *code, enum vex_map map, enum vex_prefix prefix, bool wide,
                bool long_vector, unsigned reg, unsigned other)
{
    byte(code, PREFIX_VEX3);
    byte(code, (~(extension(reg) << 2 | extension(other)) & 7) << 5 | map);
    byte(code, (unsigned)wide << 7 | 0xf << 3 | (unsigned)long_vector << 2 | prefix);
}

void emit_load(struct code *code, enum reg to, struct address from)
{
    with_memory(code, true, OP_LOAD, to, from);
}

void emit_load_byte(struct code *code, enum reg to, struct address from)
{
    with_memory(code, false, OP_LOAD_BYTE, to, from);
}

void emit_store(struct code *code, struct address to, enum reg from)
{
    with_memory(code, true, OP_STORE, from, to);
}

void emit_load_dword(struct code *code, enum reg to, struct address from)
{
    with_memory(code, false, OP_LOAD, to, from);
}

void emit_store_constant(struct code *code, struct address to, int32_t value)
{
    with_memory(code, true, OP_STORE_CONSTANT, 0, to);
    dword(code, (uint32_t)value);
}

void emit_store_vector(struct code *code, struct address to, int vector, int bytes)
{
    enum { NO_SECOND_SOURCE = 0x7c, LENGTH_512_UNMASKED = 0x48 };
    unsigned reg = (unsigned)vector;
    address_prefixes(code, to);
    if (bytes == 64) {
        byte(code, PREFIX_EVEX);
        byte(code,
             (~((reg >> 3 & 1) << 3 | extension(to.base) << 1 | reg >> 4) & 15) << 4 | MAP_0F);
        byte(code, NO_SECOND_SOURCE);
        byte(code, LENGTH_512_UNMASKED);
    } else {
        vex(code, MAP_0F, VEX_NONE, false, true, reg, to.base);
    }
    byte(code, OP_STORE_VECTOR);
    /* EVEX would scale a short displacement, so the long form serves for both. */
    triple(code, MOD_DISPLACEMENT32, reg, RM_SIB);
    triple(code, 0, SIB_NO_INDEX, to.base);
    dword(code, (uint32_t)to.displacement);
}

void emit_lea(struct code *code, enum reg to, struct address address)
{
    with_memory(code, true, OP_LEA, to, address);
}

void emit_constant(struct code *code, enum reg to, uint64_t value)
{
    bool wide = value > UINT32_MAX;
    rex(code, wide, NO_REG, NO_REG, to);
    byte(code, OP_CONSTANT + (to & 7));
    emit_bytes(code, &value, wide ? 8 : 4);
}

void emit_move_low_word(struct code *code, enum reg to, enum reg from)
{
    byte(code, PREFIX_WORD);
    with_register(code, false, OP_LOAD, to, from);
}

void emit_not(struct code *code, enum reg reg)
{
    with_register(code, true, OP_GROUP3, GROUP3_NOT, reg);
}

void emit_pop(struct code *code, enum reg to)
{
    rex(code, false, NO_REG, NO_REG, to);
    byte(code, OP_POP + (to & 7));
}

void emit_push_constant(struct code *code, int32_t value)
{
    byte(code, OP_PUSH_CONSTANT);
    dword(code, (uint32_t)value);
}

uint32_t emit_push_literal(struct code *code)
{
    byte(code, OP_GROUP5);
    triple(code, MOD_NO_DISPLACEMENT, GROUP5_PUSH, RM_RIP);
    dword(code, 0);
    return code->at - 4;
}

void emit_syscall(struct code *code)
{
    opcode(code, OP_SYSCALL);
}

void emit_pause(struct code *code)
{
    byte(code, PREFIX_REP);
    byte(code, OP_NOP);
}

void emit_undefined(struct code *code)
{
    opcode(code, OP_UD2);
}

void emit_increment(struct code *code, struct address address)
{
    with_memory(code, true, OP_GROUP5, GROUP5_INC, address);
}

void emit_add_to_memory(struct code *code, struct address to, enum reg from)
{
    with_memory(code, true, OP_ADD_TO_MEMORY, from, to);
}

void emit_and(struct code *code, enum reg reg, uint32_t mask)
{
    with_register(code, false, OP_GROUP1, GROUP1_AND, reg);
    dword(code, mask);
}

void emit_shift_right(struct code *code, enum reg reg, int bits)
{
    with_register(code, true, OP_GROUP2, GROUP2_SHR, reg);
    byte(code, (unsigned)bits);
}

void emit_multiply(struct code *code, enum reg to, enum reg by)
{
    with_register(code, true, OP_IMUL, to, by);
}

void emit_popcount(struct code *code, enum reg reg)
{
    byte(code, PREFIX_REP);
    with_register(code, true, OP_POPCNT, reg, reg);
}

void emit_compare(struct code *code, struct address address, enum reg with)
{
    with_memory(code, true, OP_COMPARE, with, address);
}

void emit_compare_constant(struct code *code, struct address address, uint32_t with, size_t bytes)
{
    if (bytes == 2)
        byte(code, PREFIX_WORD);
    with_memory(code, false, bytes == 1 ? OP_GROUP1_BYTE : OP_GROUP1, GROUP1_COMPARE, address);
    emit_bytes(code, &with, bytes);
}

void emit_compare_low_dword(struct code *code, enum reg reg, uint32_t with)
{
    with_register(code, false, OP_GROUP1, GROUP1_COMPARE, reg);
    dword(code, with);
}

void emit_flags_to_ax(struct code *code)
{
    byte(code, OP_LAHF);
    with_register(code, false, OP_SETO, 0, RAX);
}

void emit_flags_from_ax(struct code *code)
{
    byte(code, OP_ADD_TO_AL); /* overflows just if al is 1 */
    byte(code, INT8_MAX);
    byte(code, OP_SAHF);
}

void emit_read_opmask(struct code *code, enum reg to, int mask, bool wide)
{
    vex(code, MAP_0F, wide ? VEX_F2 : VEX_NONE, wide, false, to, (unsigned)mask);
    byte(code, OP_KMOV_OUT);
    triple(code, MOD_REGISTER, to, (unsigned)mask);
}

void emit_read_signs(struct code *code, enum reg to, int vector, int vector_bytes, int lane_bytes)
{
    if (lane_bytes == 1) { /* for maskmovdqu, which CPUs without AVX have too */
        byte(code, PREFIX_WORD);
        with_register(code, false, OP_PMOVMSKB, to, (unsigned)vector);
        return;
    }
    vex(code, MAP_0F, lane_bytes == 8 ? VEX_66 : VEX_NONE, false, vector_bytes == 32, to,
        (unsigned)vector);
    byte(code, OP_MOVMSK);
    triple(code, MOD_REGISTER, to, (unsigned)vector);
}

void emit_store_tile_shapes(struct code *code, struct address to)
{
    address_prefixes(code, to);
    vex(code, MAP_0F38, VEX_66, false, false, 0, to.base);
    byte(code, OP_TILE_CONFIG);
    operand(code, 0, to);
}

static uint32_t jump(struct code *code, enum condition condition)
{
    opcode(code, condition == ALWAYS ? OP_JUMP : OP_JCC + condition);
    dword(code, 0);
    return code->at - 4;
}

uint32_t emit_jump(struct code *code, enum condition condition)
{
    /* A store is atomic within an aligned quadword. A nop here would part a jcc from its compare.
     */
    uint32_t opcode_bytes = condition == ALWAYS ? 1 : 2;
    while ((code->at + opcode_bytes) % 8 > 4)
        byte(code, PREFIX_CS);
    return jump(code, condition);
}

void emit_jump_to(struct code *code, enum condition condition, uint32_t target)
{
    code_patch(code, jump(code, condition), target);
}

void emit_jump_through(struct code *code, struct address address)
{
    with_memory(code, false, OP_GROUP5, GROUP5_JUMP, address);
}

static uint32_t short_jump(struct code *code, enum opcode operation)
{
    byte(code, operation);
    byte(code, 0);
    return code->at - 1;
}

uint32_t emit_short_jump(struct code *code)
{
    return short_jump(code, OP_SHORT_JUMP);
}

uint32_t emit_jump_if_rcx_zero(struct code *code)
{
    return short_jump(code, OP_JRCXZ);
}

void code_land(struct code *code, uint32_t field)
{
    code->base[field] = (uint8_t)(code->at - field - 1);
}

void code_patch(struct code *code, uint32_t field, uint32_t target)
{
    typedef volatile uint32_t unaligned __attribute__((aligned(1), may_alias));
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *(unaligned *)(code->base + field) = target - field - 4;
}
