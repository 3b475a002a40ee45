/* What the model of a core needs of one instruction: what it waits for, and what it takes. */
#pragma once

#include "model/core.h"

/* Registers are numbered below this, the flags among them. */
#define DATAFLOW_REGISTERS 72
#define MAX_SOURCES 5
#define MAX_RESULTS 3
#define NO_REGISTER UINT8_MAX

enum transfer {
    TRANSFER_NONE,
    TRANSFER_BRANCH,
    TRANSFER_JUMP,
    TRANSFER_INDIRECT,
    TRANSFER_CALL,
    TRANSFER_RETURN
};

/* Operations whose order may be changed, at most at the price of rounding. */
enum combining {
    COMBINES_NOT,
    COMBINES_COPY,
    COMBINES_SUM,
    COMBINES_PRODUCT,
    COMBINES_EXTREME,
    COMBINES_BITS
};

/* Addresses that follow from the code alone. */
enum fixed_base { FIXED_NOT, FIXED_STACK, FIXED_MODULE };

struct dataflow {
    int64_t displacement; /* from a fixed base; for the module, from the instruction's start */
    int32_t target;       /* of a direct transfer, from the instruction's start */
    int32_t
        stack_change; /* that it makes to the stack pointer, or INT32_MIN if that is not known */
    uint8_t length;
    int8_t kind;           /* of its operation, or ABSENT if it only loads or stores */
    uint8_t operations;    /* of that kind, one after the other */
    uint8_t vector_bytes;  /* 0 without vector registers */
    uint8_t element_bytes; /* of floating-point arithmetic */
    uint8_t slots;         /* that it takes of the core's width */
    uint8_t source_count, sources[MAX_SOURCES], result_count, results[MAX_RESULTS];
    uint8_t address_count, address[2];
    uint8_t factors[2]; /* the sources that a multiply-add multiplies, or NO_REGISTER */
    uint8_t divisor;    /* NO_REGISTER if it is in memory */
    uint8_t elements;   /* that it loads or stores one by one, as a gather does; else 1 */
    uint8_t access_bytes;
    uint8_t transfer, combining, fixed_base;
    bool loads, stores, non_temporal, in_frame;
    bool computes; /* it counts as arithmetic */
    bool scalar;   /* it uses one element of its vector registers */
    bool tiles;
    bool fences; /* it waits for all accesses before it, and those after it wait for it */
    bool fuses;  /* with a branch that follows */
};
