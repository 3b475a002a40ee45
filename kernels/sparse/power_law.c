/* Chung and Lu's random graph: both ends of each edge are drawn in proportion to a weight. */
#include "matrix.h"

#include "util/hashmap.h"
#include "util/text.h"

static double draw(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15;
    return (double)(hash_mix(*state) >> 11) * 0x1p-53;
}

/* Cubing gives rank r a weight of r^(-2/3), and so degree d a share of d^(-2.5). */
static uint32_t draw_rank(uint64_t *state, int nodes)
{
    double uniform = draw(state);
    return (uint32_t)(uniform * uniform * uniform * nodes);
}

bool matrix_power_law(int nodes, int degree, int seed, struct matrix *matrix, struct error *error)
{
    size_t edges = (size_t)nodes * (size_t)degree / 2;
    const char *what = text_format("a graph of %d nodes and degree %d", nodes, degree);
    if (2 * edges > MAX_ENTRIES)
        return BAD_INPUT(error, "%s has more than %d entries. Use a smaller one.", what,
                         MAX_ENTRIES);
    if (!array_check_room(40.0 * (double)edges + 12.0 * nodes, what, error))
        return false;

    /* Shuffled, or the busy nodes would lie side by side and flatter the caches. */
    uint64_t state = hash_mix((uint64_t)seed);
    uint32_t *node_of_rank = array_make((size_t)nodes);
    for (uint32_t rank = 0; rank < (uint32_t)nodes; rank++) {
        uint32_t other = (uint32_t)(draw(&state) * (rank + 1));
        node_of_rank[rank] = node_of_rank[other];
        node_of_rank[other] = rank;
    }
    entry_list entries = {0};
    struct entry *next = VEC_GROW(entries, 2 * edges);
    for (size_t edge = 0; edge < edges; edge++) {
        uint32_t from = node_of_rank[draw_rank(&state, nodes)];
        uint32_t to = node_of_rank[draw_rank(&state, nodes)];
        *next++ = (struct entry){from, to, 1};
        *next++ = (struct entry){to, from, 1};
    }
    free(node_of_rank);
    *matrix = matrix_from_entries((uint32_t)nodes, (uint32_t)nodes, &entries);
    return true;
}
