/* Loops that are put together from pieces, and timed in cycles, in many short rounds. */
#pragma once

#include "pieces.h"

typedef VEC(const uint8_t *) piece_list;

struct timed_loop {
    size_t start; /* in the code */
    uint64_t iterations;
    number_list cycles; /* for an iteration, from each round */
};

struct loop_bench {
    const struct piece_set *set;
    uint8_t *code, *data;
    size_t code_bytes;
    VEC(struct timed_loop) loops;
};

bool loops_open(struct loop_bench *bench, const struct piece_set *set);
/* Appends `count` of a stream's pieces, from piece `first` on and round again. */
void loops_add_stream(piece_list *body, const uint8_t *stream, size_t first, size_t count);
/* Frees the body, and returns the loop's number. */
size_t loops_add(struct loop_bench *bench, int vector_bytes, piece_list *body);
/* After the last has been added. False if the system lets us run no generated code. */
bool loops_seal(struct loop_bench *bench);
void loops_run_round(struct loop_bench *bench);
/* Of an iteration that nothing disturbed, such as another thread on the core. */
double loops_cycles(const struct loop_bench *bench, size_t loop);
void loops_close(struct loop_bench *bench);
