#include "arch/x86_64/block.h"

/* All but rax and rcx, which the counting code uses, and rsp. */
#define SPARE_REGISTERS 0xffecU

int block_register_number(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? (int)whole - ZYDIS_REGISTER_RAX
               : ABSENT;
}

static unsigned register_bit(ZydisRegister reg)
{
    int number = block_register_number(reg);
    return number == ABSENT ? 0 : 1U << number;
}

unsigned block_registers_used(const struct instruction *instruction)
{
    unsigned used = 0;
    for (int i = 0; i < instruction->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            used |= register_bit(operand->reg.value);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            used |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
    }
    return used;
}

bool block_is_terminator(const struct instruction *instruction)
{
    switch (instruction->info.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR: /* xend and xabort are listed here, but go nowhere of their own
                                    */
        return instruction->info.mnemonic != ZYDIS_MNEMONIC_XEND &&
               instruction->info.mnemonic != ZYDIS_MNEMONIC_XABORT;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_SYSCALL:
        return true;
    default:
        return false;
    }
}

static enum refusal refusal_for(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedOperand *first = &instruction->operands[0];
    bool loads_gs = info->operand_count && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                    first->reg.value == ZYDIS_REGISTER_GS &&
                    first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS || loads_gs ||
        info->mnemonic == ZYDIS_MNEMONIC_LGS || info->mnemonic == ZYDIS_MNEMONIC_RDGSBASE ||
        info->mnemonic == ZYDIS_MNEMONIC_WRGSBASE)
        return REFUSAL_USES_GS;
    bool odd_return =
        info->meta.category == ZYDIS_CATEGORY_RET && info->mnemonic != ZYDIS_MNEMONIC_RET;
    if (info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || odd_return ||
        info->mnemonic == ZYDIS_MNEMONIC_SYSENTER)
        return REFUSAL_FAR_BRANCH;
    return REFUSAL_NONE;
}

/* What follows these is often no code at all. */
static bool traps(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    return instruction->info.meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT;
}

/* Code that rewrites the instructions just ahead of it does so with ordinary stores. */
static bool may_rewrite_code(const struct step *step)
{
    const ZydisDecodedOperand *first = &step->instruction.operands[0];
    bool on_stack =
        first->type != ZYDIS_OPERAND_TYPE_MEMORY || first->mem.base == ZYDIS_REGISTER_RSP;
    return step->cost.fixed.written && step->cost.access_bytes <= 8 && !on_stack;
}

static unsigned flags_overwritten(const ZydisDecodedInstruction *info)
{
    ZydisInstructionCategory category = info->meta.category;
    /* With a count of 0 these leave the flags alone. */
    if (!info->cpu_flags || category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
        category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_SYSCALL ||
        category == ZYDIS_CATEGORY_INTERRUPT)
        return 0;
    const ZydisAccessedFlags *flags = info->cpu_flags;
    return flags->modified | flags->set_0 | flags->set_1 |
           (category == ZYDIS_CATEGORY_LOGICAL ? flags->undefined : 0);
}

static void find_live_flags(struct decoded_block *block)
{
    unsigned live = FLAGS_ARITHMETIC;
    for (size_t i = block->count; i-- > 0;) {
        const ZydisDecodedInstruction *info = &block->steps[i].instruction.info;
        live = (live & ~flags_overwritten(info)) | (info->cpu_flags ? info->cpu_flags->tested : 0);
        block->steps[i].live_flags = live & FLAGS_ARITHMETIC;
    }
}

enum refusal block_decode(struct decoded_block *block, size_t available)
{
    enum refusal refusal = REFUSAL_NONE;
    block->length = block->count = 0;
    block->free_registers = SPARE_REGISTERS;
    while (block->count < MAX_BLOCK_INSTRUCTIONS) {
        struct step *step = &block->steps[block->count];
        struct instruction *instruction = &step->instruction;
        bool decoded = instruction_decode(block->bytes + block->length, available - block->length,
                                          block->pc + block->length, instruction);
        refusal = decoded ? refusal_for(instruction) : REFUSAL_UNDECODABLE;
        unsigned still_free =
            refusal ? 0 : block->free_registers & ~block_registers_used(instruction);
        if (!still_free)
            break;
        block->free_registers = still_free;
        step->cost = instruction_cost(instruction);
        block->length += instruction->info.length;
        block->count++;
        if (block_is_terminator(instruction) || traps(instruction) ||
            (block->changeable && may_rewrite_code(step)))
            break;
    }
    find_live_flags(block);
    return block->count ? REFUSAL_NONE : refusal;
}
