/*
 * Pieces of machine code, from which `measure` puts loops together at run time: there are too many
 * mixes of instructions to compile them all. A piece is its length in two bytes, and then its code.
 */
#pragma once

#include "model/core.h"

#define STREAM_PIECES 12
/* A loop is called with its iterations and with data of this size, which start on a page. */
#define PIECE_DATA_BYTES (4096 + 65536)
#define PIECE_RANDOM_OFFSET 4096 /* from here on they are random, and before that 0 */
/* So far beyond each of the data's first words lies the address of another of them. A core may
 * learn to skip a load that always gives the same value, as one from a word that points to itself
 * does. */
#define PIECE_RING_OFFSET 16
#define HEAD_LOADS 40

typedef void piece_loop(uint64_t iterations, void *data);

struct kind_pieces {
    enum instruction_kind kind;
    int vector_bytes; /* 0 for general registers */
    unsigned needs;
    const uint8_t *stream; /* STREAM_PIECES in a row, which do not wait for each other */
    const uint8_t *chain;  /* it waits for its own last result; it may be empty */
    int helper;            /* the kind of a second instruction in the chain, or ABSENT */
};

struct piece_set {
    const struct kind_pieces *kinds; /* the last has no stream */
    unsigned features;               /* that this CPU has */
    /* `repeat` ends in the four bytes of a jump's distance, which is to be set. */
    const uint8_t *enter, *widen_to_32, *widen_to_64, *repeat, *leave;
    /* Streams of instructions that need no pipe, and of such as take up registers as programs do.
     */
    const uint8_t *issue, *ordinary;
    /* HEAD_LOADS loads in a chain, and a stream of instructions that wait for those. */
    const uint8_t *head, *waiting;
    const uint8_t *steady_branch, *random_branch; /* the second is taken half of the time */
    const uint8_t *line_jump;                     /* a cache line that is jumped over */
};

/* NULL where there are none for this CPU. */
const struct piece_set *microbench_pieces(void);
