#include "measure/core/pipes.h"

/* Of one pipe. A core does not spread a mix over its pipes perfectly. */
#define LEEWAY 0.4

struct candidate {
    uint64_t kinds;
    double per_cycle;
};

/* Whether the kind runs only on pipes that the other has. */
static bool lies_within(const struct pipe_rates *rates, int kind, int other)
{
    double together = rates->together[kind][other];
    return kind == other || (together > 0 && rates->alone[kind] < rates->alone[other] + LEEWAY &&
                             together < rates->alone[other] + LEEWAY &&
                             together < 0.85 * (rates->alone[kind] + rates->alone[other]));
}

static struct candidate group_of(const struct pipe_rates *rates, int a, int b)
{
    struct candidate group = {
        0, a == b ? rates->alone[a]
                  : fmax(rates->together[a][b], fmax(rates->alone[a], rates->alone[b]))};
    bool overlap =
        a == b ||
        (rates->together[a][b] > 0 && !lies_within(rates, a, b) && !lies_within(rates, b, a) &&
         rates->together[a][b] < rates->alone[a] + rates->alone[b] - 1.5 * LEEWAY);
    for (int kind = 0; overlap && kind < KIND_COUNT; kind++)
        if (rates->alone[kind] > 0 && (lies_within(rates, kind, a) || lies_within(rates, kind, b)))
            group.kinds |= 1ULL << kind;
    return group;
}

static bool makes_needless(struct candidate wide, struct candidate narrow)
{
    return (wide.kinds & narrow.kinds) == narrow.kinds &&
           wide.per_cycle < narrow.per_cycle + LEEWAY;
}

void pipes_find(const struct pipe_rates *rates, struct core *core)
{
    VEC(struct candidate) groups = {0};
    for (int a = 0; a < KIND_COUNT; a++) {
        for (int b = a; b < KIND_COUNT; b++) {
            struct candidate group = group_of(rates, a, b);
            bool wanted = __builtin_popcountll(group.kinds) > 1 &&
                          group.per_cycle < rates->issue_width - LEEWAY;
            VEC_EACH (other, groups)
                wanted &= !makes_needless(*other, group);
            if (!wanted)
                continue;
            size_t kept = 0;
            VEC_EACH (other, groups)
                if (!makes_needless(group, *other))
                    groups.items[kept++] = *other;
            groups.count = kept;
            VEC_PUSH(groups, group);
        }
    }
    VEC_EACH (group, groups) {
        struct pipe_group *found = VEC_GROW(core->pipes, 1);
        found->vector_bytes = rates->vector_bytes;
        found->per_cycle = round(group->per_cycle * 100) / 100;
        for (int kind = 0; kind < KIND_COUNT; kind++)
            if (group->kinds >> kind & 1)
                VEC_PUSH(found->kinds, instruction_kind_names[kind]);
    }
    VEC_FREE(groups);
}
