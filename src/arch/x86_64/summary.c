#include "arch/instruction_set.h"

#include "arch/x86_64/cost.h"
#include "arch/x86_64/dataflow.h"

#include <string.h>

static enum control_flow flow_of(const struct instruction *instruction, uint64_t *target)
{
    ZydisInstructionCategory category = instruction->info.meta.category;
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    bool direct = category != ZYDIS_CATEGORY_CALL && instruction_branch_target(instruction, target);
    if (category == ZYDIS_CATEGORY_UNCOND_BR)
        return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    if (category == ZYDIS_CATEGORY_RET || mnemonic == ZYDIS_MNEMONIC_UD2)
        return FLOW_STOP;
    if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3)
        return FLOW_PADDING;
    return direct ? FLOW_BRANCH : FLOW_ONWARD;
}

static bool summarise(const uint8_t *bytes, size_t available, uint64_t address,
                      struct instruction_summary *summary)
{
    struct instruction instruction;
    if (!instruction_decode(bytes, available, address, &instruction))
        return false;
    struct cost cost = instruction_cost(&instruction);
    *summary = (struct instruction_summary){
        .end = instruction_end(&instruction),
        .precision = cost.precision,
        .op = cost.op,
        .isa = cost.isa,
        .flops = cost.fixed.flops + cost.lanes * cost.per_unit.flops,
        .only_pairs = cost.op == OP_DOT && precision_is_integer(cost.precision) &&
                      strstr(ZydisMnemonicGetString(instruction.info.mnemonic), "pmadd"),
        .access_bytes = cost.access_bytes,
        .reads = cost.fixed.read || cost.per_unit.read,
        .writes = cost.fixed.written || cost.per_unit.written,
    };
    summary->flow = flow_of(&instruction, &summary->target);
    return true;
}

const struct instruction_set x86_64_instruction_set = {"x86_64", summarise, x86_64_dataflow};
