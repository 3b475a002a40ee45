/* Decodes one straight run of the program's instructions, and finds where the flags are free. */
#pragma once

#include "arch/x86_64/cost.h"

#define MAX_BLOCK_INSTRUCTIONS 128
#define MAX_BLOCK_BYTES ((size_t)MAX_BLOCK_INSTRUCTIONS * ZYDIS_MAX_INSTRUCTION_LENGTH)

#define FLAGS_BUT_CARRY \
    (ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF)
#define FLAGS_ARITHMETIC (FLAGS_BUT_CARRY | ZYDIS_CPUFLAG_CF)

enum refusal { REFUSAL_NONE, REFUSAL_UNDECODABLE, REFUSAL_USES_GS, REFUSAL_FAR_BRANCH };

struct step {
    struct instruction instruction;
    struct cost cost;
    unsigned live_flags; /* that the program may yet read, before this instruction */
};

struct decoded_block {
    uint64_t pc;
    size_t length;
    bool changeable; /* it must check that its bytes are still there */
    uint8_t bytes[MAX_BLOCK_BYTES];
    unsigned free_registers; /* that no step uses and no helper needs; never none */
    size_t count;
    struct step steps[MAX_BLOCK_INSTRUCTIONS];
};

/* `pc`, `changeable` and the first `available` bytes are set. Refuses only the first instruction.
 */
enum refusal block_decode(struct decoded_block *block, size_t available);
/* Whether the instruction transfers control or calls the kernel. */
bool block_is_terminator(const struct instruction *instruction);
/* The general registers that it names or implies, a bit for each by number. */
unsigned block_registers_used(const struct instruction *instruction);
/* The number of a general register of any width. */
int block_register_number(ZydisRegister reg);
