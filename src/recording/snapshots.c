#include "recording/snapshots.h"

#define MAX_KEPT 16384

void snapshots_add(struct snapshots *snapshots, const struct snapshot *snapshot)
{
    if (hash_mix(++snapshots->offered) & ((1ULL << snapshots->halvings) - 1))
        return;
    VEC_PUSH(snapshots->kept, *snapshot);
    if (snapshots->kept.count < MAX_KEPT)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < MAX_KEPT; i++)
        if (hash_mix(snapshots->offered << 20 ^ i) & 1)
            snapshots->kept.items[kept++] = snapshots->kept.items[i];
    snapshots->kept.count = kept;
    snapshots->halvings++;
}
