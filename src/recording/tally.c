#include "recording/tally.h"

#include "util/text.h"

void tally_add(struct tally *tally, const struct site *site)
{
    uint64_t kind = (uint64_t)(uint8_t)site->precision << 56 | (uint64_t)(uint8_t)site->op << 48 |
                    (uintptr_t)site->isa;
    uint64_t key =
        hash_mix(hash_mix(hash_mix(place_key(site->place)) + site->function) ^ kind) +
        (site->access_bytes | (uint64_t)site->level << 8 | (uint64_t)site->unsized << 16 |
         (uint64_t)site->reads_clock << 17 | (uint64_t)site->calls_system << 19 |
         (uint64_t)site->spins << 18 | (uint64_t)site->region << 32);
    uint32_t index = hashmap_get(&tally->index, key);
    if (index == NO_INDEX) {
        hashmap_put(&tally->index, key, (uint32_t)tally->sites.count);
        VEC_PUSH(tally->sites, *site);
        return;
    }
    struct site *sum = &tally->sites.items[index];
    sum->instructions += site->instructions;
    sum->flops += site->flops;
    sum->read += site->read;
    sum->written += site->written;
    sum->uncounted_nanoseconds += site->uncounted_nanoseconds;
    sum->untimed_instructions += site->untimed_instructions;
    sum->added_instructions += site->added_instructions;
    for (int i = 0; i < TRAFFIC_REPLICATES; i++)
        sum->deviations[i] += site->deviations[i];
    sum->doubtful_bytes += site->doubtful_bytes;
    sum->aged_bytes += site->aged_bytes;
    sum->untraced_bytes += site->untraced_bytes;
}

void tally_free(struct tally *tally)
{
    VEC_FREE(tally->sites);
    hashmap_free(&tally->index);
}

bool site_subtracts(const struct site *site)
{
    return site->instructions < 0 || site->flops < 0 || site->read < 0 || site->written < 0;
}

static struct site limited_to(const struct work *work, struct site site)
{
    int64_t flops = 0, read = work->bytes_read[site.level],
            written = work->bytes_written[site.level];
    VEC_EACH (entry, work->mix)
        if (entry->precision == site.precision && entry->op == site.op &&
            text_equal(entry->isa, site.isa))
            flops = entry->flops;
    if (site.level == LEVEL_L1) {
        read = written = 0;
        VEC_EACH (entry, work->accesses) {
            read += entry->access_bytes == site.access_bytes ? entry->read : 0;
            written += entry->access_bytes == site.access_bytes ? entry->written : 0;
        }
    }
    site.instructions = MAX(site.instructions, -MAX(work->instructions, 0));
    site.flops = MAX(site.flops, -flops);
    site.read = MAX(site.read, -MAX(read, 0));
    site.written = MAX(site.written, -MAX(written, 0));
    return site;
}

static void add_to_work(const struct site *site, struct work *work)
{
    if (work->instructions != ABSENT)
        work->instructions += site->instructions;
    work_add_operations(work,
                        (struct mix_entry){site->precision, site->isa, site->op, site->flops});
    if (work->bytes[site->level] == ABSENT)
        return;
    if (site->level == LEVEL_L1)
        work_add_accesses(work,
                          (struct access_entry){site->access_bytes, site->read, site->written});
    else
        work_add_traffic(work, site->level, site->read,
                         work->bytes_written[site->level] == ABSENT ? ABSENT : site->written);
}

void site_add_to_work(const struct site *site, struct work *work)
{
    struct site limited = site_subtracts(site) ? limited_to(work, *site) : *site;
    add_to_work(&limited, work);
}
