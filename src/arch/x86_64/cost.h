/*
 * What one x86-64 instruction does, in FLOPs and bytes. Zydis decodes it; the costs are our own,
 * because operand sizes alone mislead for scalar, masked, gathering and hinting instructions.
 */
#pragma once

#include "model/terms.h"

#include <Zydis/Zydis.h>

#define MAX_INSTRUCTION_BYTES ZYDIS_MAX_INSTRUCTION_LENGTH

struct instruction {
    uint64_t address;
    const uint8_t *bytes;
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* `bytes` must outlive the instruction. */
bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t address,
                        struct instruction *instruction);
static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->info.length;
}
/* The destination of a direct jump or call. False for any other instruction. */
bool instruction_branch_target(const struct instruction *instruction, uint64_t *target);
/* Whether the operand is memory that is really read or written. */
bool instruction_accesses(const struct instruction *instruction,
                          const ZydisDecodedOperand *operand);

/* Whether it tells the core that the thread is waiting in a loop. */
static inline bool instruction_spins(const struct instruction *instruction)
{
    return instruction->info.mnemonic == ZYDIS_MNEMONIC_PAUSE;
}

static inline bool instruction_reads_clock(const struct instruction *instruction)
{
    return instruction->info.mnemonic == ZYDIS_MNEMONIC_RDTSC ||
           instruction->info.mnemonic == ZYDIS_MNEMONIC_RDTSCP;
}

static inline bool instruction_calls_system(const struct instruction *instruction)
{
    return instruction->info.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
}

/* Where the number of units comes from, for costs that are known only at run time. */
enum scaling {
    SCALING_NONE,
    SCALING_OPMASK,       /* the set bits of `mask`, among its first `lanes` */
    SCALING_SIGNS,        /* the set sign bits of vector `mask`, among its first `lanes` */
    SCALING_REPEAT,       /* the rounds of a rep prefix */
    SCALING_TILE_BYTES,   /* rows times row bytes of tile `mask` */
    SCALING_TILE_PRODUCT, /* that, times the row bytes of tile `second_tile`, over 4 */
};

struct amounts {
    int flops, read, written;
};

struct cost {
    int precision, op; /* ABSENT without arithmetic */
    const char *isa;
    int access_bytes;
    struct amounts fixed, per_unit;
    enum scaling scaling;
    ZydisRegister mask, second_tile;
    int lanes, lane_bytes;
};

struct cost instruction_cost(const struct instruction *instruction);
