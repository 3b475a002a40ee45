#include "core/predictor.h"

#include "util/hashmap.h"

#define TABLES 6
#define ENTRIES 4096
#define HISTORY 256
#define FACTOR 0x9e3779b97f4a7c15
#define MOST_CONFIDENCE 3

static const unsigned lengths[TABLES] = {0, 2, 6, 16, 44, 128};

struct entry {
    uint32_t next;
    uint16_t tag;
    uint8_t confidence, useful;
};

struct predictor {
    /* The hash of a path's last n branches is the difference of two of these. */
    uint64_t prefixes[HISTORY], powers[TABLES], taken, chance;
    struct entry entries[TABLES][ENTRIES];
};

struct predictor *predictor_create(void)
{
    struct predictor *predictor = alloc_zeroed(1, sizeof *predictor);
    for (int table = 0; table < TABLES; table++) {
        predictor->powers[table] = 1;
        for (unsigned i = 0; i < lengths[table]; i++)
            predictor->powers[table] *= FACTOR;
    }
    return predictor;
}

void predictor_note_taken(struct predictor *predictor, uint32_t block, uint32_t next)
{
    uint64_t before = predictor->prefixes[predictor->taken % HISTORY];
    predictor->prefixes[++predictor->taken % HISTORY] =
        before * FACTOR + hash_mix((uint64_t)block << 32 | next);
}

static void train(struct entry *entry, uint32_t next)
{
    if (entry->next == next)
        entry->confidence += entry->confidence < MOST_CONFIDENCE;
    else if (entry->confidence)
        entry->confidence--;
    else
        entry->next = next;
}

bool predictor_foresees(struct predictor *predictor, uint32_t block, uint32_t next)
{
    struct entry *entries[TABLES], *longest = NULL, *trusted = NULL;
    uint16_t tags[TABLES];
    int provider = -1;
    uint64_t now = predictor->prefixes[predictor->taken % HISTORY];
    for (int table = 0; table < TABLES; table++) {
        uint64_t path = now - predictor->prefixes[(predictor->taken - lengths[table]) % HISTORY] *
                                  predictor->powers[table],
                 hash = ((path ^ path >> 31) + block + 1) * FACTOR;
        entries[table] = &predictor->entries[table][hash >> 52];
        tags[table] = (uint16_t)(hash >> 32) | 1;
        if (entries[table]->tag != tags[table])
            continue;
        provider = table;
        longest = entries[table];
        /* A new entry has seen its path only once. */
        trusted = !trusted || longest->confidence ? longest : trusted;
    }
    bool foreseen = trusted && trusted->next == next;
    if (trusted && trusted != longest)
        train(trusted, next);
    if (longest) {
        longest->useful = longest->next == next && longest->confidence;
        train(longest, next);
    }
    bool is_learnt = foreseen || (longest && longest != trusted && longest->confidence);
    int skipped = provider >= 0 && provider < TABLES - 2 && hash_mix(++predictor->chance) % 4 == 0;
    for (int table = provider + 1 + skipped; !is_learnt && table < TABLES; table++) {
        is_learnt = !entries[table]->useful;
        if (is_learnt)
            *entries[table] = (struct entry){next, tags[table]};
        entries[table]->useful = false;
    }
    return foreseen;
}
