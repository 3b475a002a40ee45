#include "arch/x86_64/cost.h"

#include "util/text.h"

#include <string.h>

bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t address,
                        struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    instruction->address = address;
    instruction->bytes = bytes;
    ZydisDecodedInstruction *info = &instruction->info;
    return available &&
           ZYAN_SUCCESS(
               ZydisDecoderDecodeInstruction(&decoder, &context, bytes, available, info)) &&
           info->encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX &&
           (!info->operand_count ||
            ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, info, instruction->operands,
                                                    info->operand_count)));
}

bool instruction_branch_target(const struct instruction *instruction, uint64_t *target)
{
    if (!instruction->info.raw.imm[0].is_relative)
        return false;
    *target = instruction_end(instruction) + (uint64_t)instruction->info.raw.imm[0].value.s;
    return true;
}

bool instruction_accesses(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
        (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM && operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
        return false;
    switch (instruction->info.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return false;
    default:
        return instruction->info.mnemonic != ZYDIS_MNEMONIC_CLFLUSH &&
               instruction->info.meta.exception_class !=
                   ZYDIS_EXCEPTION_CLASS_E12NP; /* gather prefetch */
    }
}

/* What a mnemonic says about its arithmetic. */
struct arithmetic {
    bool looked_up, scalar;
    int op, precision, lane_bytes;
    int lane_flops; /* 0 if it has none */
};

/* Shell patterns over the mnemonic without its leading v. The first that fits decides. */
static const struct {
    const char *patterns[8];
    enum operation op;
    int lane_flops;
    int precision, lane_bytes; /* ABSENT: the suffix tells */
} arithmetic_rules[] = {
    {{"fmaddc[ps]h", "fcmaddc[ps]h"}, OP_FMA, 8, PRECISION_FP16, 4},
    {{"fmulc[ps]h", "fcmulc[ps]h"}, OP_MUL, 6, PRECISION_FP16, 4},
    {{"fmadd*[ps][sdh]", "fmsub*[ps][sdh]", "fnmadd*[ps][sdh]", "fnmsub*[ps][sdh]"},
     OP_FMA,
     2,
     ABSENT,
     ABSENT},
    {{"add[ps][sdh]", "sub[ps][sdh]", "addsubp[sd]", "haddp[sd]", "hsubp[sd]"},
     OP_ADD,
     1,
     ABSENT,
     ABSENT},
    {{"mul[ps][sdh]"}, OP_MUL, 1, ABSENT, ABSENT},
    {{"div[ps][sdh]"}, OP_DIV, 1, ABSENT, ABSENT},
    {{"sqrt[ps][sdh]"}, OP_SQRT, 1, ABSENT, ABSENT},
    {{"dpp[sd]"}, OP_DOT, 2, ABSENT, ABSENT},
    {{"dpbf16ps"}, OP_DOT, 4, PRECISION_BF16, 4},
    {{"pdpbusd", "pdpbusds"}, OP_DOT, 8, PRECISION_INT8, 4},
    {{"pmaddubsw"}, OP_DOT, 4, PRECISION_INT8, 2},
    {{"pdpwssd", "pdpwssds", "pmaddwd"}, OP_DOT, 4, PRECISION_INT16, 4},
    {{"tdpbf16ps"}, OP_TILE, 1, PRECISION_BF16, 2},
    {{"tdpb[su][su]d"}, OP_TILE, 2, PRECISION_INT8, 1},
    {{"fadd", "faddp", "fiadd", "fsub", "fsub[pr]", "fsubrp", "fisub*"},
     OP_ADD,
     1,
     PRECISION_FP80,
     10},
    {{"fmul", "fmulp", "fimul"}, OP_MUL, 1, PRECISION_FP80, 10},
    {{"fdiv", "fdiv[pr]", "fdivrp", "fidiv*"}, OP_DIV, 1, PRECISION_FP80, 10},
    {{"fsqrt"}, OP_SQRT, 1, PRECISION_FP80, 10},
};

static struct arithmetic classify(const char *name)
{
    name += name[0] == 'v';
    ARRAY_EACH (rule, arithmetic_rules) {
        if (!text_matches_any(name, rule->patterns))
            continue;
        const char *suffix = name + strlen(name) - 2;
        struct arithmetic found = {
            true, false, rule->op, rule->precision, rule->lane_bytes, rule->lane_flops};
        found.scalar = rule->precision == PRECISION_FP80 ||
                       (suffix[0] == 's' && !precision_is_integer(rule->precision));
        if (rule->precision == ABSENT) {
            found.precision = suffix[1] == 'd'   ? PRECISION_FP64
                              : suffix[1] == 's' ? PRECISION_FP32
                                                 : PRECISION_FP16;
            found.lane_bytes = suffix[1] == 'd' ? 8 : suffix[1] == 's' ? 4 : 2;
        }
        return found;
    }
    return (struct arithmetic){.looked_up = true};
}

/* Classifying by name is slow, so each thread remembers the mnemonics that it has met. */
static const struct arithmetic *arithmetic_of(ZydisMnemonic mnemonic)
{
    static _Thread_local struct arithmetic known[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    if (!known[mnemonic].looked_up)
        known[mnemonic] = classify(ZydisMnemonicGetString(mnemonic));
    return &known[mnemonic];
}

static int register_bytes(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

static bool has_opmask(const struct instruction *instruction)
{
    ZydisRegister mask = instruction->info.avx.mask.reg;
    return mask > ZYDIS_REGISTER_K0 && mask <= ZYDIS_REGISTER_K7;
}

static void scale_by_opmask(const struct instruction *instruction, struct cost *cost, int lanes)
{
    cost->scaling = SCALING_OPMASK;
    cost->mask = instruction->info.avx.mask.reg;
    cost->lanes = lanes;
}

/* dpps and dppd: the immediate picks the products, which are then summed. */
static int short_dot_flops(const struct instruction *instruction, int lane_bytes)
{
    unsigned lanes = 16 / (unsigned)lane_bytes;
    int products =
        __builtin_popcountll(instruction->info.raw.imm[0].value.u >> 4 & ((1U << lanes) - 1));
    return MAX(2 * products - 1, 0) * register_bytes(instruction->operands[0].reg.value) / 16;
}

static void add_arithmetic(const struct instruction *instruction, struct cost *cost)
{
    const struct arithmetic *arithmetic = arithmetic_of(instruction->info.mnemonic);
    if (!arithmetic->lane_flops)
        return;
    cost->precision = arithmetic->precision;
    cost->op = arithmetic->op;
    if (arithmetic->op == OP_TILE) {
        cost->isa = "amx";
        cost->scaling = SCALING_TILE_PRODUCT;
        cost->mask = instruction->operands[0].reg.value;
        cost->second_tile = instruction->operands[1].reg.value;
        cost->per_unit.flops = arithmetic->lane_flops;
        return;
    }
    int bytes = arithmetic->scalar ? arithmetic->lane_bytes
                                   : register_bytes(instruction->operands[0].reg.value);
    int lanes = bytes / arithmetic->lane_bytes;
    cost->isa = arithmetic->scalar ? "scalar"
                : bytes <= 16      ? "sse"
                : bytes == 32      ? "avx2"
                                   : "avx512";
    if (arithmetic->op == OP_DOT && arithmetic->precision <= PRECISION_FP32) {
        cost->fixed.flops = short_dot_flops(instruction, arithmetic->lane_bytes);
    } else if (has_opmask(instruction)) {
        scale_by_opmask(instruction, cost, lanes);
        cost->per_unit.flops = arithmetic->lane_flops;
    } else {
        cost->fixed.flops = lanes * arithmetic->lane_flops;
    }
}

/* Whether masked-off lanes of the memory operand are left untouched. A permute reads it all. */
static bool mask_guards_memory(const struct instruction *instruction)
{
    switch (instruction->info.meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return false;
    default:
        return instruction->info.avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID;
    }
}

/* A gather or scatter has as many lanes as both its data and its index register hold. */
static void scale_by_indices(const struct instruction *instruction,
                             const ZydisDecodedOperand *memory, struct cost *cost)
{
    int element_bytes = instruction->info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX
                            ? 4 << instruction->info.raw.evex.W
                            : 4 << instruction->info.raw.vex.W;
    int index_bytes = instruction->info.opcode & 1 ? 8 : 4;
    const ZydisDecodedOperand *data =
        &instruction->operands[memory == instruction->operands ? 2 : 0];
    int lanes = MIN(register_bytes(data->reg.value) / element_bytes,
                    register_bytes(memory->mem.index) / index_bytes);
    scale_by_opmask(instruction, cost, lanes);
    if (!has_opmask(instruction)) {
        cost->scaling = SCALING_SIGNS;
        cost->mask = instruction->operands[2].reg.value;
    }
    cost->access_bytes = cost->lane_bytes = element_bytes;
}

static int sign_masked_lane_bytes(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        return 8;
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
        return 4;
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        return 1;
    default:
        return 0;
    }
}

/* Sets the scaling that the operand calls for. Returns its bytes a unit, or 0 if they are fixed. */
static int scale_access(const struct instruction *instruction, const ZydisDecodedOperand *memory,
                        struct cost *cost)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    int bytes = memory->size / 8;
    if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        scale_by_indices(instruction, memory, cost);
        return cost->lane_bytes;
    }
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP &&
        info->attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) {
        cost->scaling = SCALING_REPEAT;
        cost->access_bytes = 64; /* the microcode moves whole lines */
        return bytes;
    }
    if (info->meta.category == ZYDIS_CATEGORY_AMX_TILE && info->operand_count_visible == 2) {
        cost->scaling = SCALING_TILE_BYTES;
        cost->mask = instruction->operands[memory == instruction->operands].reg.value;
        cost->access_bytes = 64;
        return 1;
    }
    cost->lane_bytes = sign_masked_lane_bytes(info->mnemonic);
    if (cost->lane_bytes) {
        cost->scaling = SCALING_SIGNS;
        cost->mask = instruction->operands[1].reg.value;
        cost->lanes = bytes / cost->lane_bytes;
        return cost->lane_bytes;
    }
    if (!has_opmask(instruction) || !mask_guards_memory(instruction))
        return 0;
    if (cost->scaling == SCALING_NONE)
        scale_by_opmask(instruction, cost, MAX(memory->element_count, 1));
    return cost->lane_bytes = bytes / MAX(cost->lanes, 1);
}

struct cost instruction_cost(const struct instruction *instruction)
{
    struct cost cost = {.precision = ABSENT, .op = ABSENT};
    add_arithmetic(instruction, &cost);
    for (int i = 0; i < instruction->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (!instruction_accesses(instruction, operand))
            continue;
        cost.access_bytes = MIN(MAX(cost.access_bytes, operand->size / 8), 64);
        int unit_bytes = scale_access(instruction, operand, &cost);
        struct amounts *amounts = unit_bytes ? &cost.per_unit : &cost.fixed;
        int bytes = unit_bytes ? unit_bytes : operand->size / 8;
        amounts->read += operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? bytes : 0;
        amounts->written += operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? bytes : 0;
    }
    /* A masked store is a store, though Zydis lists some as merging with what was there. */
    if (has_opmask(instruction) && instruction->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
        cost.fixed.read = cost.per_unit.read = 0;
    return cost;
}
