#include "analyse/loops.h"

#include "record/symbols/demangle.h"
#include "analyse/flow.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>

/* One stretch of a chosen routine's code. */
struct piece {
    struct routine routine;
    struct flow flow;
    uint32_t *list; /* of its loops, or NO_INDEX */
    int64_t *block_runs;
};

struct splitter {
    const struct hashmap *chosen;
    VEC(struct piece) pieces;
    struct hashmap piece_index;
};

static struct piece *piece_of(struct groups *groups, struct splitter *splitter,
                              const struct routine *routine)
{
    uint64_t key = hash_mix(routine->key) ^ routine->function.start;
    if (hashmap_get(&splitter->piece_index, key) == NO_INDEX) {
        hashmap_put(&splitter->piece_index, key, (uint32_t)splitter->pieces.count);
        struct piece *piece = VEC_GROW(splitter->pieces, 1);
        size_t length = routine->function.end - routine->function.start;
        const uint8_t *bytes = image_bytes(symbols_image(groups->symbols, routine->module),
                                           routine->function.start, &length);
        piece->routine = *routine;
        flow_analyse(instruction_set_of_host(), bytes, length, routine->function.start, &piece->flow);
        piece->list = alloc_zeroed(piece->flow.loops.count, sizeof *piece->list);
        memset(piece->list, 0xff, piece->flow.loops.count * sizeof *piece->list);
        piece->block_runs = alloc_zeroed(piece->flow.blocks.count, sizeof *piece->block_runs);
    }
    return &splitter->pieces.items[hashmap_get(&splitter->piece_index, key)];
}

/* The vector, remainder and unswitched copies that a compiler makes of one loop share an group.
 */
static uint32_t open_loop(struct groups *groups, const struct piece *piece,
                          const struct flow_loop *loop)
{
    struct image *image = symbols_image(groups->symbols, piece->routine.module);
    struct source_position position = image_position(image, loop->latch);
    const char *function = symbols_name(groups->symbols, &piece->routine),
               *inlined = image_inlined_at(image, loop->latch);
    uint64_t header = piece->flow.blocks.items[loop->header].start;
    const char *where = position.file
                            ? text_format("%s:%d", path_base(position.file), position.line)
                            : text_format("0x%llx", (unsigned long long)header);
    inlined = inlined ? demangle(inlined) : NULL;
    const char *name = text_format("%s, loop at %s", inlined ? inlined : function, where);
    uint32_t index =
        groups_find(groups, piece->routine.key ^ hash_mix((uintptr_t)name), &piece->routine);
    struct kernel *kernel = &groups->list.items[index].kernel;
    if (!kernel->name) {
        kernel->name = name;
        kernel->kind = KERNEL_LOOP;
        kernel->loop.function = function;
        kernel->loop.inlined = inlined;
        kernel->module = groups_module_path(groups, &groups->list.items[index]);
        kernel->offset = (int64_t)header;
        kernel->file = position.file;
        kernel->line = position.file ? position.line : ABSENT;
    }
    return index;
}

static struct piece *piece_at(struct groups *groups, struct splitter *splitter, struct place place,
                              uint64_t *address)
{
    struct routine routine = symbols_routine_at(groups->symbols, place);
    if (hashmap_get(splitter->chosen, routine.key) == NO_INDEX)
        return NULL;
    *address = image_address(symbols_image(groups->symbols, place.module), place.offset);
    return piece_of(groups, splitter, &routine);
}

static void classify(struct groups *groups, void *context, struct place place, uint32_t region,
                     group_list *list)
{
    uint64_t address;
    struct piece *piece = piece_at(groups, context, place, &address);
    (void)region;
    if (!piece)
        return;
    uint32_t loop = flow_loop_at(&piece->flow, address);
    if (loop != NO_INDEX && piece->list[loop] == NO_INDEX)
        piece->list[loop] = open_loop(groups, piece, &piece->flow.loops.items[loop]);
    VEC_PUSH(*list, loop == NO_INDEX
                            ? groups_find(groups, piece->routine.key, &piece->routine)
                            : piece->list[loop]);
}

/* Of several copies of a loop, the one that went round most gives the figures. */
static void count_trips(struct groups *groups, struct splitter *splitter)
{
    VEC_EACH (site, groups->recording->tally.sites) {
        uint64_t address;
        struct piece *piece =
            site->instructions ? piece_at(groups, splitter, site->place, &address) : NULL;
        size_t count = piece ? VEC_COUNT_UP_TO(piece->flow.blocks, address) : 0;
        if (count && piece->flow.blocks.items[count - 1].start == address)
            piece->block_runs[count - 1] += site->instructions;
    }
    VEC_EACH (piece, splitter->pieces) {
        int64_t *entries = alloc_zeroed(piece->flow.loops.count, sizeof *entries);
        flow_count_entries(&piece->flow, piece->block_runs, entries);
        for (size_t loop = 0; loop < piece->flow.loops.count; loop++) {
            int64_t iterations = piece->block_runs[piece->flow.loops.items[loop].header];
            struct kernel *kernel = piece->list[loop] == NO_INDEX
                                        ? NULL
                                        : &groups->list.items[piece->list[loop]].kernel;
            if (kernel && iterations > MAX(kernel->loop.iterations, 0)) {
                kernel->loop.iterations = iterations;
                kernel->entries = entries[loop] > 0 ? entries[loop] : ABSENT;
            }
        }
        free(entries);
    }
}

void loops_add_kernels(const struct groups *functions, const struct hashmap *chosen,
                       struct profile *profile)
{
    struct groups groups = {functions->recording, functions->symbols, .ranks = functions->ranks};
    struct splitter splitter = {.chosen = chosen};
    groups_fill(&groups, classify, &splitter);
    count_trips(&groups, &splitter);
    VEC_EACH (group, groups.list) {
        struct kernel kernel = groups_take_kernel(&groups, group);
        if (!kernel.name)
            groups_describe_function(&groups, &group->routine, &kernel);
        VEC_PUSH(profile->kernels, kernel);
    }
    VEC_EACH (piece, splitter.pieces) {
        flow_free(&piece->flow);
        free(piece->list);
        free(piece->block_runs);
    }
    VEC_FREE(splitter.pieces);
    hashmap_free(&splitter.piece_index);
    groups_free(&groups);
}
