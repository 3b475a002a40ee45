#include "measure/core/loops.h"

#include "util/clock.h"
#include "util/hashmap.h"
#include "util/stats.h"
#include "witness.h"

#include <string.h>
#include <sys/mman.h>

#define CODE_ROOM ((size_t)4 << 20)
#define RUN_SECONDS 6e-6
#define FEWEST_ITERATIONS 4
#define LINE_BYTES 64

static size_t piece_bytes(const uint8_t *piece)
{
    return piece[0] | (size_t)piece[1] << 8;
}

bool loops_open(struct loop_bench *bench, const struct piece_set *set)
{
    uint8_t *memory = mmap(NULL, CODE_ROOM + PIECE_DATA_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    *bench = (struct loop_bench){set, memory, memory + CODE_ROOM};
    static const uint8_t ring[] = {0, 2, 1, 4, 3};
    for (size_t i = 0; i < COUNT_OF(ring); i++)
        ((uint8_t **)(void *)(bench->data + PIECE_RING_OFFSET))[ring[i]] =
            bench->data + sizeof(void *) * ring[(i + 1) % COUNT_OF(ring)];
    for (size_t i = PIECE_RANDOM_OFFSET; i < PIECE_DATA_BYTES; i++)
        bench->data[i] = (uint8_t)hash_mix(i);
    return true;
}

void loops_add_stream(piece_list *body, const uint8_t *stream, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        const uint8_t *piece = stream;
        for (size_t skipped = 0; skipped < i % STREAM_PIECES; skipped++)
            piece += 2 + piece_bytes(piece);
        VEC_PUSH(*body, piece);
    }
}

static void append(struct loop_bench *bench, const uint8_t *piece)
{
    if (!piece)
        return;
    if (bench->code_bytes + piece_bytes(piece) > CODE_ROOM)
        abort();
    memcpy(bench->code + bench->code_bytes, piece + 2, piece_bytes(piece));
    bench->code_bytes += piece_bytes(piece);
}

size_t loops_add(struct loop_bench *bench, int vector_bytes, piece_list *body)
{
    const struct piece_set *set = bench->set;
    const uint8_t *widen = vector_bytes == 64   ? set->widen_to_64
                           : vector_bytes == 32 ? set->widen_to_32
                                                : NULL;
    /* The body starts on a cache line. */
    size_t before = piece_bytes(set->enter) + (widen ? piece_bytes(widen) : 0);
    bench->code_bytes += -(bench->code_bytes + before) % LINE_BYTES;
    VEC_PUSH(bench->loops, (struct timed_loop){bench->code_bytes, FEWEST_ITERATIONS});
    append(bench, set->enter);
    append(bench, widen);
    size_t top = bench->code_bytes;
    VEC_EACH (piece, *body)
        append(bench, *piece);
    append(bench, set->repeat);
    int32_t distance = (int32_t)(top - bench->code_bytes);
    memcpy(bench->code + bench->code_bytes - sizeof distance, &distance, sizeof distance);
    append(bench, set->leave);
    VEC_FREE(*body);
    return bench->loops.count - 1;
}

bool loops_seal(struct loop_bench *bench)
{
    return !mprotect(bench->code, CODE_ROOM, PROT_READ | PROT_EXEC);
}

static double seconds_for(const struct loop_bench *bench, const struct timed_loop *loop,
                          uint64_t iterations)
{
    double start = clock_seconds();
    ((piece_loop *)(void *)(bench->code + loop->start))(iterations, bench->data);
    return clock_seconds() - start;
}

/* The first run wakes the vector units and trains the branch predictor. The difference of the
 * others leaves out the way in and the reading of the clock. */
void loops_run_round(struct loop_bench *bench)
{
    double ghz = witness_clock_ghz();
    VEC_EACH (loop, bench->loops) {
        while (seconds_for(bench, loop, loop->iterations) < RUN_SECONDS)
            loop->iterations += loop->iterations / 2;
        double seconds = seconds_for(bench, loop, 2 * loop->iterations + 1),
               overhead = fmin(seconds_for(bench, loop, 1), seconds_for(bench, loop, 1)),
               ghz_after = witness_clock_ghz();
        if (overhead < seconds / 4)
            VEC_PUSH(loop->cycles, (seconds - overhead) * fmax(ghz, ghz_after) * GIGA / 2 /
                                       (double)loop->iterations);
        ghz = ghz_after;
    }
}

/* The very least may come from a reading of the clock that was disturbed. */
double loops_cycles(const struct loop_bench *bench, size_t loop)
{
    const number_list *cycles = &bench->loops.items[loop].cycles;
    stats_median(cycles->items, cycles->count);
    return cycles->count ? cycles->items[cycles->count / 32] : NAN;
}

void loops_close(struct loop_bench *bench)
{
    if (bench->code)
        munmap(bench->code, CODE_ROOM + PIECE_DATA_BYTES);
    VEC_EACH (loop, bench->loops)
        VEC_FREE(loop->cycles);
    VEC_FREE(bench->loops);
    bench->code = NULL;
}
