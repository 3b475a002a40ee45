#include "record/translator/cache/account.h"

/* With at least this share of misses among its lines, an instruction's data do not fit the cache.
 */
#define STREAMING_SHARE 0.15
/* One burst cannot show how much an instruction's traffic varies. */
#define ONE_BURST_ERROR 0.25

struct traffic {
    TRAFFIC_FIELDS(double);
};

struct weighed_sums {
    struct traffic traffic;
    double measured, first_reads; /* unweighted */
    unsigned bursts;              /* in which it was measured */
    struct replicate {            /* sums in which each burst has a sign of its own */
        float measured, measured_in_l1, read[LEVEL_COUNT];
    } replicates[TRAFFIC_REPLICATES];
};

/* Neighbours get opposite signs. What a phase of the program changes then cancels, as it does in
 * the estimate, since every phase has its share of the bursts. */
static double sign_of(unsigned burst, int replicate)
{
    unsigned shifted = burst + (unsigned)replicate % 2;
    return (hash_mix(shifted / 2 + 1) >> replicate ^ shifted) & 1 ? 1 : -1;
}

static void add_to_replicates(const struct traffic_account *account, unsigned burst, double weight)
{
    for (int i = 0; i < TRAFFIC_REPLICATES; i++) {
        struct replicate *replicate = &account->sums->replicates[i];
        double factor = sign_of(burst, i) * weight;
        replicate->measured += (float)(factor * (double)account->measured);
        replicate->measured_in_l1 += (float)(factor * (double)account->measured_in_l1);
        for (int level = LEVEL_L2; level < LEVEL_COUNT; level++)
            replicate->read[level] +=
                (float)(factor * (double)(account->read[level] +
                                          (level == LEVEL_DRAM ? account->stale_reads : 0)));
    }
}

void account_weigh_burst(struct traffic_account *account, unsigned burst, double weight)
{
    if (!account->measured && !account->sums)
        return;
    if (!account->sums)
        account->sums = alloc_zeroed(1, sizeof *account->sums);
    struct weighed_sums *sums = account->sums;
    struct traffic *sum = &sums->traffic;
    if (account->measured)
        add_to_replicates(account, burst, weight);
    sums->bursts += account->measured > 0;
    sums->measured += (double)account->measured;
    sums->first_reads += (double)account->first_reads;
    /* Its lines can be written back in a burst that it has no part in. */
    if (!account->measured)
        weight = sum->measured / sums->measured;
    for (int level = LEVEL_L2; level < LEVEL_COUNT; level++) {
        sum->read[level] += weight * (double)account->read[level];
        sum->written[level] += weight * (double)account->written[level];
    }
    sum->streamed_bytes += weight * (double)account->streamed_bytes;
    sum->measured += weight * (double)account->measured;
    sum->measured_in_l1 += weight * (double)account->measured_in_l1;
    sum->stale_reads += weight * (double)account->stale_reads;
    sum->stale_writes += weight * (double)account->stale_writes;
    sum->first_reads += weight * (double)account->first_reads;
    *account = (struct traffic_account){account->place, account->region, .whole = account->whole,
                                        .sums = sums};
}

struct estimate {
    double lines, doubt;
};

/*
 * The bursts together touch less than the run does, so a line can survive in the model that would
 * have been evicted between them. If many of the instruction's other lines missed, its data do not
 * fit, and these would have too. If few did, they fit, and a first miss came once, in no proportion
 * to the rest.
 */
static struct estimate settle(double missed, double stale, double first, double first_once)
{
    double share = missed > 0 ? missed / (missed + stale) : 0;
    if (share >= STREAMING_SHARE)
        return (struct estimate){missed + stale + first, stale * (1 - share)};
    /* Lines that were never met again say nothing either way. */
    double unexplained = first > 0 ? fmax(first - first_once, 0) * first / (first + stale) : 0;
    return (struct estimate){missed + first_once, stale * share + unexplained};
}

/* The ratio of traffic to runs varies from burst to burst. Each replicate is one draw of its error.
 */
static void add_deviations(const struct traffic_account *account, int source, struct site *site)
{
    const struct weighed_sums *sums = account->sums;
    const struct traffic *sum = &sums->traffic;
    double bytes = (double)(site->read + site->written), bursts = sums->bursts,
           reads = sum->read[source] + (source == LEVEL_DRAM ? sum->stale_reads : 0),
           measured = source == LEVEL_L2 ? sum->measured_in_l1 : sum->measured,
           unseen = fmax(1 - sums->measured / (double)account->whole, 0);
    if (bursts < 2)
        site->doubtful_bytes += llround(ONE_BURST_ERROR * bytes * unseen);
    for (int i = 0; bursts >= 2 && reads > 0 && i < TRAFFIC_REPLICATES; i++) {
        const struct replicate *replicate = &sums->replicates[i];
        double relative =
            replicate->read[source] / reads -
            (source == LEVEL_L2 ? replicate->measured_in_l1 : replicate->measured) / measured;
        site->deviations[i] = llround(bytes * relative * sqrt(unseen * bursts / (bursts - 1)));
    }
}

static struct site site_of(const struct traffic_account *account,
                           const struct account_scales *scales, int level)
{
    const struct weighed_sums *sums = account->sums;
    const struct traffic *sum = &sums->traffic;
    /* What L1 never saw has at least the traffic of the level below. */
    int source = level == LEVEL_L2 && !sum->measured_in_l1 ? scales->first_outer : level;
    double scale =
               scales->had_gap ? fmax((double)account->whole, sums->measured) / sum->measured : 1,
           bytes = scales->line_bytes *
                   (source == LEVEL_L2 ? sum->measured / sum->measured_in_l1 : scales->outer);
    struct estimate read = {scale * sum->read[source]}, written = {scale * sum->written[source]};
    if (scales->had_gap && source == LEVEL_DRAM) {
        read = settle(fmax(read.lines - scale * sum->first_reads, 0), scale * sum->stale_reads,
                      scale * sum->first_reads, sums->first_reads);
        written = settle(written.lines, scale * sum->stale_writes, 0, 0);
    }
    struct site site = {.place = account->place,
                        .region = account->region,
                        .level = (int8_t)level,
                        .precision = ABSENT,
                        .op = ABSENT,
                        .read = llround(bytes * read.lines),
                        .written = llround(bytes * written.lines + scale * sum->streamed_bytes),
                        .doubtful_bytes = llround(bytes * (read.doubt + written.doubt))};
    if (scales->had_gap && source != level)
        site.doubtful_bytes = site.read + site.written;
    if (scales->had_gap && account->whole > 0)
        add_deviations(account, source, &site);
    return site;
}

void account_add_to_tally(const struct traffic_account *account,
                          const struct account_scales *scales, struct tally *tally)
{
    for (int level = LEVEL_L2; account->sums && level < LEVEL_COUNT; level++) {
        struct site site = site_of(account, scales, level);
        if (site.read || site.written)
            tally_add(tally, &site);
    }
}
