#include "record/translator/spare_spaces.h"

#include <string.h>

#define MAX_SPARES 24
/* What we keep beside the code is about three times as much. */
#define MAX_SPARE_BYTES (32U << 20)

static struct space *take_at(struct counted_run *run, size_t index)
{
    struct space **at = run->spare_spaces.items + index, *space = *at;
    memmove(at, at + 1, (--run->spare_spaces.count - index) * sizeof(struct space *));
    return space;
}

static size_t code_bytes(const struct counted_run *run)
{
    size_t bytes = 0;
    VEC_EACH (spare, run->spare_spaces)
        bytes += (*spare)->cache.writer.code.at;
    return bytes;
}

void spare_spaces_add(struct space *space)
{
    struct counted_run *run = space->run;
    VEC_PUSH(run->spare_spaces, space);
    if (space->cache.writer.code.at > MAX_SPARE_BYTES)
        space_destroy(take_at(run, run->spare_spaces.count - 1));
    while (run->spare_spaces.count > MAX_SPARES || code_bytes(run) > MAX_SPARE_BYTES)
        space_destroy(take_at(run, 0));
}

struct space *spare_spaces_take(struct counted_run *run, uint64_t program)
{
    for (size_t i = run->spare_spaces.count; i-- > 0;)
        if (run->spare_spaces.items[i]->program == program)
            return take_at(run, i);
    return NULL;
}

void spare_spaces_destroy(struct counted_run *run)
{
    while (run->spare_spaces.count)
        space_destroy(take_at(run, 0));
    VEC_FREE(run->spare_spaces);
}
