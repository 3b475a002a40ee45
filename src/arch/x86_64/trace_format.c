#include "arch/x86_64/trace_format.h"

#include "util/text.h"

#include <string.h>

/* Accesses this close cannot have a whole line between them, so they can count as one. */
#define NEAR_BYTES 32
#define WIDEST_MERGED_BYTES 512 /* so that it has at most one line in a sample of the sets */

/* A register holds its captured word plus `delta`. Word 0 means that it has not been captured. */
struct known {
    uint16_t word;
    int64_t delta;
};

struct planner {
    struct record_plan *plan;
    struct known registers[NO_REG];
    uint8_t step;
    struct access *apart; /* if not NULL, where the next access goes as it is */
};

static uint16_t capture(struct planner *planner, int reg, int vector_bytes)
{
    struct record_plan *plan = planner->plan;
    plan->captures[plan->capture_count++] =
        (struct capture){plan->words, planner->step, (uint8_t)reg, (uint8_t)vector_bytes};
    plan->words += MAX(vector_bytes / 8, 1);
    return plan->captures[plan->capture_count - 1].word;
}

static struct known value_of(struct planner *planner, ZydisRegister name)
{
    int reg = block_register_number(name);
    if (!planner->registers[reg].word)
        planner->registers[reg] = (struct known){capture(planner, reg, 0), 0};
    return planner->registers[reg];
}

static bool is_non_temporal(ZydisMnemonic mnemonic)
{
    static const char *const names[] = {"*movnt*", "movdir*", "*maskmovdqu", NULL};
    return text_matches_any(ZydisMnemonicGetString(mnemonic), names);
}

static enum access_shape shape_of(const struct step *step, const ZydisDecodedOperand *operand,
                                  bool writes)
{
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        return SHAPE_INDEXED;
    if (step->cost.scaling == SCALING_REPEAT) /* a repeated compare stops wherever it likes */
        return step->cost.per_unit.written ? SHAPE_STRING : SHAPE_PLAIN;
    if (step->cost.scaling == SCALING_TILE_BYTES)
        return SHAPE_TILE;
    if (writes && step->instruction.info.meta.category == ZYDIS_CATEGORY_DATAXFER &&
        step->instruction.info.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT &&
        is_non_temporal(step->instruction.info.mnemonic))
        return SHAPE_STREAMING;
    return step->cost.per_unit.read || step->cost.per_unit.written ? SHAPE_MASKED : SHAPE_PLAIN;
}

static bool absorb(struct access *earlier, const struct access *later)
{
    int64_t start = MIN(earlier->displacement, later->displacement);
    int64_t span =
        MAX(earlier->displacement + earlier->bytes, later->displacement + later->bytes) - start;
    if (earlier->shape != SHAPE_PLAIN || later->shape != SHAPE_PLAIN ||
        earlier->base != later->base || earlier->index != later->index ||
        earlier->index_scale != later->index_scale ||
        span > MIN(earlier->bytes + later->bytes + NEAR_BYTES, WIDEST_MERGED_BYTES))
        return false;
    if (earlier->writes != later->writes && span != (earlier->writes ? earlier : later)->bytes)
        return false;
    earlier->displacement = start;
    earlier->bytes = (uint16_t)span;
    earlier->writes |= later->writes;
    return true;
}

static void add_access(struct planner *planner, const struct step *step,
                       const ZydisDecodedOperand *operand)
{
    struct record_plan *plan = planner->plan;
    const ZydisDecodedInstruction *info = &step->instruction.info;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    struct access access = {.displacement = operand->mem.disp.value,
                            .units = plan->units_word[planner->step],
                            .bytes = (uint16_t)MIN(MAX(operand->size / 8, 1), WIDEST_MERGED_BYTES),
                            .step = planner->step,
                            .shape = (uint8_t)shape_of(step, operand, writes),
                            .writes = writes};
    if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP) {
        access.displacement += (int64_t)instruction_end(&step->instruction);
    } else if (operand->mem.base) {
        struct known base = value_of(planner, operand->mem.base);
        bool pushes = writes && operand->mem.base == ZYDIS_REGISTER_RSP &&
                      operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        access.base = base.word;
        access.base_scale = 1;
        access.displacement += base.delta - (pushes ? access.bytes : 0);
    }
    access.index_scale = operand->mem.index ? operand->mem.scale : 0;
    if (access.shape == SHAPE_INDEXED) {
        access.index = capture(planner, ZydisRegisterGetId(operand->mem.index),
                               info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? 64 : 32);
        access.index_bytes = info->opcode & 1 ? 8 : 4;
        access.bytes = (uint16_t)step->cost.lane_bytes;
    } else if (operand->mem.index) {
        if (access.shape == SHAPE_TILE) /* the stride is needed by itself */
            planner->registers[block_register_number(operand->mem.index)].word = 0;
        struct known index = value_of(planner, operand->mem.index);
        access.index = index.word;
        access.displacement += index.delta * access.index_scale;
    }
    size_t into = 0;
    while (into < plan->access_count && !absorb(&plan->accesses[into], &access))
        into++;
    if (into == plan->access_count)
        plan->accesses[plan->access_count++] = access;
    access.merged_step = plan->accesses[into].step;
    if (planner->apart)
        *planner->apart++ = access;
}

static bool is_scalar(const ZydisDecodedOperand *operand)
{
    ZydisRegister base = operand->mem.base;
    return !operand->mem.index &&
           (!base || base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_RIP);
}

/* Whether the instruction only adds a constant to this register. */
static bool adds_constant(const struct instruction *instruction, const ZydisDecodedOperand *changed,
                          int64_t *constant)
{
    const ZydisDecodedOperand *source = &instruction->operands[1];
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    bool hidden = changed->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (instruction->info.operand_width != 64)
        return false;
    if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
        source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        *constant = mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
    else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
        *constant = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
    else if ((mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) && hidden)
        *constant = mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8;
    else if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == changed->reg.value &&
             !source->mem.index)
        *constant = source->mem.disp.value;
    else
        return false;
    return true;
}

static void follow_registers(struct planner *planner, const struct instruction *instruction)
{
    for (int i = 0; i < instruction->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        int64_t constant;
        int reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
                      ? block_register_number(operand->reg.value)
                      : ABSENT;
        if (reg != ABSENT && adds_constant(instruction, operand, &constant))
            planner->registers[reg].delta += constant;
        else if (reg != ABSENT)
            planner->registers[reg].word = 0;
    }
}

void record_plan(const struct decoded_block *block, struct tracing tracing,
                 struct record_plan *plan)
{
    struct access apart[MAX_ACCESSES];
    struct planner planner = {.plan = plan, .apart = tracing.apart ? apart : NULL};
    plan->words = tracing.regions ? WORD_LEADER_REGION + 1 : WORD_BLOCK + 1;
    plan->capture_count = plan->access_count = 0;
    plan->pointer = (enum reg)(31 - __builtin_clz(block->free_registers));
    for (; planner.step < block->count; planner.step++) {
        const struct step *step = &block->steps[planner.step];
        plan->units_word[planner.step] = step->cost.scaling != SCALING_NONE ? plan->words++ : 0;
        for (int i = 0; tracing.addresses && i < step->instruction.info.operand_count; i++)
            if (instruction_accesses(&step->instruction, &step->instruction.operands[i]) &&
                (tracing.scalars || !is_scalar(&step->instruction.operands[i])))
                add_access(&planner, step, &step->instruction.operands[i]);
        follow_registers(&planner, &step->instruction);
    }
    if (tracing.apart) {
        plan->access_count = (size_t)(planner.apart - apart);
        memcpy(plan->accesses, apart, plan->access_count * sizeof *apart);
    }
    /* The model of a core needs the blocks that access nothing too. */
    if (!tracing.addresses && !tracing.regions)
        plan->words = 0;
}
