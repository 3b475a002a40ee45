#include "arch/x86_64/dataflow.h"

#include "arch/x86_64/block.h"
#include "util/text.h"

#include <string.h>

enum { FIRST_VECTOR = 16, FIRST_MASK = 48, FLAGS = 56, X87_STACK, FIRST_TILE, STACK_POINTER = 4 };
_Static_assert(FIRST_TILE + 8 <= DATAFLOW_REGISTERS, "all have a number");

/* Shell patterns over the mnemonic without its leading v. The first that fits decides. */
struct rule {
    const char *patterns[14];
    enum instruction_kind kind;
    enum combining combining;
    int operations; /* 0 for one */
};

static const struct rule general_rules[] = {
    {{"mov", "movzx", "movsx", "movsxd", "push", "pop", "movbe"}, KIND_MOVE, COMBINES_COPY},
    {{"cdqe"}, KIND_ALU, COMBINES_COPY},
    {{"add", "sub", "inc", "dec", "lea"}, KIND_ALU, COMBINES_SUM},
    {{"and", "or", "xor"}, KIND_ALU, COMBINES_BITS},
    {{"sh[lr]", "sa[lr]", "ro[lr]", "sh[lr]x", "sarx", "rorx", "bt", "bt[src]", "cqo", "cdq"},
     KIND_SHIFT},
    {{"cmov*", "set*", "adc*", "sbb", "adox"}, KIND_SELECT},
    {{"imul", "mul", "mulx"}, KIND_MULTIPLY, COMBINES_PRODUCT},
    {{"div", "idiv"}, KIND_DIVIDE64},
    {{"popcnt", "[lt]zcnt", "bs[fr]", "pdep", "pext", "crc32", "sh[lr]d", "bzhi", "k*"},
     KIND_BIT_COUNT},
    {{"xchg", "bswap", "bextr", "leave"}, KIND_ALU, COMBINES_NOT, 2},
    {{"[lms]fence", "rdtsc*", "stos?", "movs[bwdq]", "cmps[bwdq]", "scas?", "ldmxcsr", "stmxcsr"},
     KIND_ATOMIC},
    {{"fsin*", "fcos", "fp*tan", "f2xm1", "fyl2x*", "fprem*", "fscale", "pause", "cpuid", "rdrand",
      "rdseed", "xsave*", "xrstor*"},
     KIND_MICROCODED},
    {{"fadd*", "fsub*", "fiadd", "fisub*"}, KIND_FP_ADD},
    {{"fmul*", "fimul"}, KIND_FP_MULTIPLY},
    {{"fdiv*", "fidiv*"}, KIND_FP_DIVIDE64},
    {{"fsqrt"}, KIND_SQRT64},
    {{"*"}, KIND_ALU},
};

static const struct rule vector_rules[] = {
    {{"fm*", "fnm*", "fcm*", "dpbf16ps"}, KIND_FMA, COMBINES_SUM},
    {{"add[ps]?", "sub[ps]?", "addsubp?"}, KIND_FP_ADD, COMBINES_SUM},
    {{"haddp?", "hsubp?", "phadd*", "phsub*", "dpp?", "mpsadbw"}, KIND_PERMUTE, COMBINES_NOT, 2},
    {{"mul[ps]?"}, KIND_FP_MULTIPLY, COMBINES_PRODUCT},
    {{"div[ps][sh]"}, KIND_FP_DIVIDE32},
    {{"div[ps]d"}, KIND_FP_DIVIDE64},
    {{"sqrt[ps][sh]"}, KIND_SQRT32},
    {{"sqrt[ps]d"}, KIND_SQRT64},
    {{"min[ps]?", "max[ps]?"}, KIND_FP_COMPARE, COMBINES_EXTREME},
    {{"cmp*", "range*", "getexp*", "getmant*", "scalef*", "fixupimm*", "reduce*"}, KIND_FP_COMPARE},
    {{"rcp*", "rsqrt*", "round*", "rndscale*"}, KIND_ROUND},
    {{"comis?", "ucomis?", "ptest", "testp?", "*movmsk*"}, KIND_TRANSFER},
    {{"pextr*", "extractps", "pcmp?str?"}, KIND_TRANSFER, COMBINES_NOT, 2},
    {{"cvt*"}, KIND_CONVERT},
    {{"*gather*", "*scatter*"}, KIND_GATHER},
    {{"mov[au]p?", "movdq*", "movs[sdh]", "mov[dq]", "movnt*", "lddqu", "*maskmov*"},
     KIND_VECTOR_MOVE,
     COMBINES_COPY},
    {{"pmull[dq]"}, KIND_VECTOR_MULTIPLY, COMBINES_PRODUCT, 2},
    {{"pdp*"}, KIND_VECTOR_MULTIPLY, COMBINES_SUM},
    {{"pmul*", "pmadd*", "aes*", "pclmul*", "sha*", "gf2p8*"}, KIND_VECTOR_MULTIPLY},
    {{"ps[lr]ldq", "palignr", "pshuf*", "shufp?", "unpck*", "punpck*", "permilp?", "mov*dup",
      "mov[lh]*p?", "pack*", "insertps", "pinsr*"},
     KIND_SHUFFLE},
    {{"perm*", "*broadcast*", "extract*", "insert*", "pmov*", "shuf*", "align*", "*compress*",
      "*expand*", "psadbw", "pconflict?"},
     KIND_PERMUTE},
    {{"ps[lr][la]*", "pro[lr]*", "pabs?", "pavg?", "psign?", "pcmp*", "paddus?", "psubus?",
      "padds?", "psubs?", "pmin*", "pmax*"},
     KIND_VECTOR_SHIFT},
    {{"*blendv*"}, KIND_BLEND},
    {{"padd?", "psub?"}, KIND_VECTOR_ALU, COMBINES_SUM},
    {{"pand", "por", "pxor", "pand[dq]", "por[dq]", "pxor[dq]"}, KIND_VECTOR_ALU, COMBINES_BITS},
    {{"*"}, KIND_VECTOR_ALU},
};

static const char *name_of(const struct instruction *instruction)
{
    const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);
    return name + (name[0] == 'v');
}

/* Classifying by name is slow, so each thread remembers the mnemonics that it has met. */
static const struct rule *rule_of(const struct instruction *instruction, bool vector)
{
    static _Thread_local uint8_t known[2][ZYDIS_MNEMONIC_MAX_VALUE + 1];
    const struct rule *rules = vector ? vector_rules : general_rules;
    uint8_t *number = &known[vector][instruction->info.mnemonic];
    for (uint8_t i = 0; !*number; i++)
        *number = text_matches_any(name_of(instruction), rules[i].patterns) ? i + 1 : 0;
    return &rules[*number - 1];
}

static uint8_t number_of(ZydisRegister reg)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
    case ZYDIS_REGCLASS_MMX:
        return FIRST_VECTOR + (uint8_t)ZydisRegisterGetId(reg);
    case ZYDIS_REGCLASS_MASK:
        return reg == ZYDIS_REGISTER_K0 ? NO_REGISTER
                                        : FIRST_MASK + (uint8_t)ZydisRegisterGetId(reg);
    case ZYDIS_REGCLASS_X87:
        return X87_STACK;
    case ZYDIS_REGCLASS_TMM:
        return FIRST_TILE + (uint8_t)ZydisRegisterGetId(reg);
    default: /* A core keeps track of the stack pointer before it renames. */
        return block_register_number(reg) == STACK_POINTER ? NO_REGISTER
                                                           : (uint8_t)block_register_number(reg);
    }
}

static bool is_vector(uint8_t number)
{
    return number >= FIRST_VECTOR && number < FIRST_MASK;
}

static void add_to(uint8_t *list, uint8_t *count, size_t room, uint8_t number)
{
    if (number != NO_REGISTER && *count < room && !memchr(list, number, *count))
        list[(*count)++] = number;
}

static void add_source(struct dataflow *flow, uint8_t number)
{
    add_to(flow->sources, &flow->source_count, MAX_SOURCES, number);
}

static void add_register(const struct instruction *instruction, const ZydisDecodedOperand *operand,
                         struct dataflow *flow)
{
    uint8_t number = number_of(operand->reg.value);
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool from_memory = instruction->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                       text_starts_with(name_of(instruction), "movs");
    /* What is written in part is merged with the rest. */
    bool merges = writes && (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE ||
                             (number < FIRST_VECTOR && operand->size < 32) ||
                             (is_vector(number) && operand->size < 128 && !from_memory &&
                              ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_XMM &&
                              instruction->info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY));
    /* A gather needs its destination's old value only once its loads are done. */
    bool gathers = operand == instruction->operands && strstr(name_of(instruction), "gather");
    if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || merges) && !gathers)
        add_source(flow, number);
    if (writes)
        add_to(flow->results, &flow->result_count, MAX_RESULTS, number);
    if (is_vector(number))
        flow->vector_bytes = (uint8_t)MAX(
            flow->vector_bytes,
            MAX(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8, 16));
    if (writes && block_register_number(operand->reg.value) == STACK_POINTER)
        flow->stack_change = INT32_MIN;
}

/* Of an instruction with two accesses, such as a push from memory, only the first has an address.
 */
static void add_memory(const struct instruction *instruction, const ZydisDecodedOperand *operand,
                       struct dataflow *flow)
{
    ZydisRegister base = operand->mem.base, index = operand->mem.index;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        add_source(flow, number_of(base));
        add_source(flow, number_of(index));
        return;
    }
    if (!instruction_accesses(instruction, operand) || flow->loads || flow->stores)
        return;
    flow->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    flow->loads =
        !flow->stores || (operand->actions & ZYDIS_OPERAND_ACTION_READ && !flow->vector_bytes &&
                          instruction->info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY);
    flow->access_bytes = (uint8_t)MIN(MAX(operand->size / 8, 1), 64);
    add_to(flow->address, &flow->address_count, 2, number_of(base));
    add_to(flow->address, &flow->address_count, 2, number_of(index));
    flow->in_frame = !index && (base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_RBP);
    flow->displacement =
        operand->mem.disp.value + (base == ZYDIS_REGISTER_RIP ? instruction->info.length : 0);
    if (!index && (!base || base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_RIP))
        flow->fixed_base = base == ZYDIS_REGISTER_RIP ? FIXED_MODULE : FIXED_STACK;
    if (!index && !base) /* as thread-local variables are: far from any frame */
        flow->displacement += 1LL << 40;
    if (flow->stores && base == ZYDIS_REGISTER_RSP &&
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        flow->displacement = -8;
}

static void add_transfer(const struct instruction *instruction, struct dataflow *flow)
{
    uint64_t target;
    bool direct = instruction_branch_target(instruction, &target);
    ZydisInstructionCategory category = instruction->info.meta.category;
    if (!block_is_terminator(instruction) || category == ZYDIS_CATEGORY_SYSCALL)
        return;
    flow->target = direct ? (int32_t)target : 0;
    flow->transfer = category == ZYDIS_CATEGORY_COND_BR ? TRANSFER_BRANCH
                     : category == ZYDIS_CATEGORY_CALL  ? TRANSFER_CALL
                     : category == ZYDIS_CATEGORY_RET   ? TRANSFER_RETURN
                     : direct                           ? TRANSFER_JUMP
                                                        : TRANSFER_INDIRECT;
    flow->kind = KIND_BRANCH;
}

static void follow_stack(const struct instruction *instruction, struct dataflow *flow)
{
    const ZydisDecodedOperand *second = &instruction->operands[1];
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || flow->transfer == TRANSFER_CALL)
        flow->stack_change = -8;
    else if (mnemonic == ZYDIS_MNEMONIC_POP || flow->transfer == TRANSFER_RETURN)
        flow->stack_change = 8;
    else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
             second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        flow->stack_change =
            (int32_t)(mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s);
}

/* Such as xor of a register with itself, whose result does not depend on it. */
static bool is_idiom(const struct instruction *instruction)
{
    static const char *const names[] = {"xor",     "sub",   "pxor*",  "xorp?", "psub?",
                                        "pcmpeq?", "kxor?", "kxnor?", NULL};
    int count = instruction->info.operand_count_visible;
    const ZydisDecodedOperand *last = &instruction->operands[MAX(count, 2) - 1];
    return count >= 2 && last->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER && last->reg.value == last[-1].reg.value &&
           text_matches_any(name_of(instruction), names);
}

/* The digits of its name say which operand a multiply-add adds: the last of them. */
static void find_factors(const struct instruction *instruction, struct dataflow *flow)
{
    const char *digits = strpbrk(name_of(instruction), "123");
    int addend =
            flow->kind == KIND_FMA && digits && strspn(digits, "123") == 3 ? digits[2] - '1' : 0,
        position = 0, found = 0;
    for (int i = 0; i < instruction->info.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_MASK)
            continue;
        if (position++ != addend && found < 2)
            flow->factors[found++] = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                         ? number_of(operand->reg.value)
                                         : NO_REGISTER;
    }
}

static void refine_general(const struct instruction *instruction, struct dataflow *flow)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedOperand *second = &instruction->operands[1];
    static const char *const fusing[] = {"cmp", "test", "add", "sub", "and", "inc", "dec", NULL};
    bool has_constant = info->raw.imm[0].size;
    flow->fuses = text_matches_any(name_of(instruction), fusing) && !flow->stores &&
                  !(flow->loads && has_constant);
    if (flow->kind == KIND_MOVE && (flow->loads || flow->stores))
        flow->kind = ABSENT;
    else if (flow->kind == KIND_MOVE && (has_constant || info->mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
                                         info->mnemonic == ZYDIS_MNEMONIC_MOVSX))
        flow->kind = KIND_ALU;
    else if (flow->combining == COMBINES_SUM && flow->source_count == 1 && !flow->loads &&
             info->operand_width == 64 &&
             (info->mnemonic != ZYDIS_MNEMONIC_LEA || !second->mem.index))
        flow->kind = KIND_INCREMENT;
    else if (flow->kind == KIND_DIVIDE64 && info->operand_width < 64)
        flow->kind = KIND_DIVIDE32;
    if (info->mnemonic == ZYDIS_MNEMONIC_LEA && second->mem.scale > 1)
        flow->factors[0] = number_of(second->mem.index);
    if (flow->kind == KIND_SHIFT && !has_constant &&
        info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && flow->source_count > 1)
        flow->operations = 2;
    flow->fences = info->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                   (info->mnemonic == ZYDIS_MNEMONIC_XCHG && flow->stores) ||
                   info->mnemonic == ZYDIS_MNEMONIC_MFENCE;
    if (flow->fences)
        flow->kind = KIND_ATOMIC;
    if (info->meta.category == ZYDIS_CATEGORY_NOP ||
        info->meta.category == ZYDIS_CATEGORY_WIDENOP ||
        info->meta.category == ZYDIS_CATEGORY_CET) {
        flow->kind = KIND_MOVE;
        flow->source_count = flow->result_count = 0;
    }
}

static void refine_vector(const struct instruction *instruction, const struct cost *cost,
                          struct dataflow *flow)
{
    const char *name = name_of(instruction), *suffix = name + strlen(name) - 2;
    bool crosses = false;
    for (int i = 0; i < flow->source_count + flow->result_count; i++)
        crosses |= (i < flow->source_count ? flow->sources[i]
                                           : flow->results[i - flow->source_count]) < FIRST_VECTOR;
    bool spreads = strstr(name, "broadcast") || strstr(name, "dup");
    flow->scalar = (suffix[0] == 's' && name[0] != 'p' && !spreads) || strstr(name, "2si");
    flow->element_bytes = suffix[1] == 'd' && name[0] != 'p' ? 8 : 4;
    if (flow->kind == KIND_GATHER)
        flow->elements = (uint8_t)MAX(cost->lanes, 1);
    else if ((flow->loads || flow->stores) && (flow->kind == KIND_VECTOR_MOVE || spreads ||
                                               (flow->stores && flow->kind != KIND_CONVERT)))
        flow->kind = ABSENT;
    else if (crosses && flow->kind == KIND_VECTOR_MOVE)
        flow->kind = KIND_TRANSFER;
    else if (crosses && flow->kind == KIND_CONVERT)
        flow->operations = 2;
    else if ((flow->kind == KIND_VECTOR_MOVE && flow->scalar) ||
             (flow->loads && text_starts_with(name, "insert")))
        flow->kind = KIND_VECTOR_ALU;
    if (flow->combining == COMBINES_SUM &&
        (flow->kind == KIND_FMA || flow->kind == KIND_VECTOR_MULTIPLY))
        find_factors(instruction, flow);
}

static void add_operands(const struct instruction *instruction, struct dataflow *flow)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    for (int i = 0; i < info->operand_count; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            add_register(instruction, &instruction->operands[i], flow);
    for (int i = 0; i < info->operand_count; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(instruction, &instruction->operands[i], flow);
    const ZydisAccessedFlags *flags = info->cpu_flags;
    if (flags && flags->tested & FLAGS_ARITHMETIC)
        add_source(flow, FLAGS);
    if (flags && (flags->modified | flags->set_0 | flags->undefined) & FLAGS_ARITHMETIC)
        add_to(flow->results, &flow->result_count, MAX_RESULTS, FLAGS);
    const ZydisDecodedOperand *last =
        &instruction->operands[MAX(info->operand_count_visible, 1) - 1];
    flow->divisor = info->operand_count_visible && last->type == ZYDIS_OPERAND_TYPE_REGISTER
                        ? number_of(last->reg.value)
                        : NO_REGISTER;
}

bool x86_64_dataflow(const uint8_t *bytes, size_t available, struct dataflow *flow)
{
    struct instruction instruction = {0};
    if (!instruction_decode(bytes, available, 0, &instruction))
        return false;
    struct cost cost = instruction_cost(&instruction);
    *flow = (struct dataflow){.length = instruction.info.length,
                              .factors = {NO_REGISTER, NO_REGISTER},
                              .elements = 1,
                              .computes = cost.op != ABSENT,
                              .tiles = instruction.info.meta.category == ZYDIS_CATEGORY_AMX_TILE};
    add_operands(&instruction, flow);
    const struct rule *rule = rule_of(&instruction, flow->vector_bytes);
    flow->kind = (int8_t)rule->kind;
    flow->combining = rule->combining;
    flow->operations = (uint8_t)MAX(rule->operations, 1);
    flow->non_temporal = flow->stores && strstr(name_of(&instruction), "movnt");
    if (flow->vector_bytes)
        refine_vector(&instruction, &cost, flow);
    else
        refine_general(&instruction, flow);
    if (is_idiom(&instruction)) {
        flow->source_count = 0;
        flow->kind = flow->vector_bytes ? KIND_VECTOR_MOVE : KIND_MOVE;
    }
    add_transfer(&instruction, flow);
    if (flow->stack_change)
        follow_stack(&instruction, flow);
    flow->slots = (uint8_t)(flow->operations + (flow->stores && flow->kind != ABSENT) +
                            (flow->elements > 1) * (3 + flow->stores * flow->elements));
    return true;
}
