#include "record/translator/cache/account.h"

/* With at least this share of misses among its lines, an instruction's data do not fit the cache.
 */
#define STREAMING_SHARE 0.15
/* Bursts that agree may all have missed another use of the instruction. That adds this error, over
 * their number. */
#define FEW_BURSTS_ERROR 0.4
#define FEW_BURSTS_IN_L1 8
/* With less than this share of its traced runs after warming, those during it have to serve. Their
 * misses may be of lines that the gap had just loaded. */
#define LEAST_WARM_SHARE 0.08
#define COLD_ERROR 0.3
/* With this share of its reads in sets that are known, those stand for the rest. */
#define LEAST_SURE_SHARE 0.1
#define UNSURE_ERROR 0.3
/* A burst that caught only the edge of a loop would stand for so many times what its weight says.
 */
#define MAX_SCALE 30

struct traffic {
    TRAFFIC_FIELDS(double);
};

struct weighed_sums {
    struct traffic traffic;
    double measured, first_reads;              /* unweighted */
    unsigned bursts, bursts_in_l1, last_burst; /* in which it was measured */
    struct replicate {                         /* sums in which each burst has a sign of its own */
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

void account_add_burst(struct traffic_account *sum, const struct traffic_account *part)
{
    for (int level = LEVEL_L2; level < LEVEL_COUNT; level++) {
        sum->read[level] += part->read[level];
        sum->written[level] += part->written[level];
    }
    sum->streamed_bytes += part->streamed_bytes;
    sum->measured += part->measured;
    sum->measured_in_l1 += part->measured_in_l1;
    sum->sure_reads += part->sure_reads;
    sum->repeated_reads += part->repeated_reads;
    sum->unsure_misses += part->unsure_misses;
    sum->stale_reads += part->stale_reads;
    sum->stale_writes += part->stale_writes;
    sum->first_reads += part->first_reads;
}

void account_weigh_burst(struct traffic_account *account, unsigned burst, double weight,
                         bool fitted)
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
    sums->bursts_in_l1 += account->measured_in_l1 > 0;
    sums->last_burst = account->measured ? burst : sums->last_burst;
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
    sum->sure_reads += weight * (double)account->sure_reads;
    sum->repeated_reads += weight * (double)account->repeated_reads;
    sum->unsure_misses += weight * (double)account->unsure_misses;
    sum->stale_reads += weight * (double)account->stale_reads;
    /* In such a phase lines stay dirty, whatever the instruction does in others. */
    if (!fitted ||
        (double)account->written[LEVEL_DRAM] > STREAMING_SHARE * (double)account->stale_writes)
        sum->stale_writes += weight * (double)account->stale_writes;
    sum->first_reads += weight * (double)account->first_reads;
    *account = (struct traffic_account){account->place, account->region, .whole = account->whole,
                                        .whole_bytes = account->whole_bytes, .sums = sums};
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

/* A line that the model lacks may yet have been loaded just before the burst. */
static struct estimate settle_reads(const struct weighed_sums *sums, double scale)
{
    const struct traffic *sum = &sums->traffic;
    double misses = sum->read[LEVEL_DRAM], open = sum->unsure_misses + sum->stale_reads,
           sure_misses = fmax(misses - sum->unsure_misses, 0);
    struct estimate guess =
        settle(scale * fmax(misses - sum->first_reads, 0), scale * sum->stale_reads,
               scale * sum->first_reads, sums->first_reads);
    if (sum->sure_reads <= LEAST_SURE_SHARE * open) {
        guess.doubt += UNSURE_ERROR * scale * (sum->unsure_misses - sum->first_reads);
        return guess;
    }
    double lines =
        scale *
        (sure_misses + fmin(open, (open + sum->repeated_reads) * sure_misses / sum->sure_reads));
    return (struct estimate){lines, UNSURE_ERROR * fabs(lines - guess.lines)};
}

/* The ratio of traffic to runs varies from burst to burst. Each replicate is one draw of its error.
 */
static void add_deviations(const struct traffic_account *account, int source, struct site *site)
{
    const struct weighed_sums *sums = account->sums;
    const struct traffic *sum = &sums->traffic;
    double bytes = (double)(site->read + site->written),
           bursts = source == LEVEL_L2 ? sums->bursts_in_l1 : sums->bursts,
           reads = sum->read[source] + (source == LEVEL_DRAM ? sum->stale_reads : 0),
           measured = source == LEVEL_L2 ? sum->measured_in_l1 : sum->measured,
           unseen = fmax(1 - sums->measured / (double)account->whole, 0);
    for (int i = 0; bursts > 0 && i < TRAFFIC_REPLICATES; i++) {
        const struct replicate *replicate = &sums->replicates[i];
        double relative =
            (hash_mix(~sums->last_burst) >> i & 1 ? 1 : -1) * FEW_BURSTS_ERROR / bursts;
        if (bursts >= 2 && reads > 0)
            relative += (replicate->read[source] / reads -
                         (source == LEVEL_L2 ? replicate->measured_in_l1 : replicate->measured) /
                             measured) *
                        sqrt(bursts / (bursts - 1));
        site->deviations[i] = llround(bytes * relative * sqrt(unseen));
    }
}

/* L2 has at least the traffic of the level below, of which far more is seen. */
static bool l1_saw_too_little(const struct weighed_sums *sums, const struct account_scales *scales)
{
    const struct traffic *sum = &sums->traffic;
    return !sum->measured_in_l1 || (scales->had_gap && sums->bursts_in_l1 < FEW_BURSTS_IN_L1 &&
                                    sum->read[LEVEL_L2] * sum->measured / sum->measured_in_l1 <
                                        sum->read[scales->first_outer] * scales->outer);
}

static struct site site_of(const struct traffic_account *account,
                           const struct account_scales *scales, int level)
{
    const struct weighed_sums *sums = account->sums;
    const struct traffic *sum = &sums->traffic;
    int source = level == LEVEL_L2 && l1_saw_too_little(sums, scales) ? scales->first_outer : level;
    double scale =
               scales->had_gap ? fmax((double)account->whole, sums->measured) / sum->measured : 1,
           bytes = scales->line_bytes *
                   (source == LEVEL_L2 ? sum->measured / sum->measured_in_l1 : scales->outer);
    struct estimate read = {scale * sum->read[source]}, written = {scale * sum->written[source]};
    if (scales->had_gap && source == LEVEL_DRAM) {
        read = settle_reads(sums, scale);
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
    if (scales->had_gap && source != level && !sum->measured_in_l1)
        site.doubtful_bytes = site.read + site.written;
    if (scales->had_gap && account->whole > 0)
        add_deviations(account, source, &site);
    return site;
}

static double aged_share(const struct traffic *sum)
{
    double aged = sum->stale_reads + sum->unsure_misses;
    return aged > 0 ? aged / (aged + sum->repeated_reads + sum->sure_reads) : 0;
}

void account_add_to_tally(const struct traffic_account *warm, const struct traffic_account *all,
                          const struct account_scales *scales, struct tally *tally)
{
    if (scales->had_gap &&
        (!all->sums || (double)all->whole > MAX_SCALE * all->sums->traffic.measured)) {
        tally_add(tally, &(struct site){all->place, .region = all->region, .level = LEVEL_L2,
                                        .precision = ABSENT, .op = ABSENT,
                                        .untraced_bytes = all->whole_bytes});
        return;
    }
    bool is_warm =
        warm->sums && all->sums && warm->sums->measured >= LEAST_WARM_SHARE * all->sums->measured;
    for (int level = LEVEL_L2; all->sums && level < LEVEL_COUNT; level++) {
        struct site site = site_of(level == LEVEL_DRAM && is_warm ? warm : all, scales, level);
        if (level == LEVEL_L3 && scales->had_gap)
            site.aged_bytes =
                llround((double)site.read * aged_share(&(is_warm ? warm : all)->sums->traffic));
        if (level == LEVEL_DRAM && !is_warm)
            site.doubtful_bytes += llround(COLD_ERROR * (double)(site.read + site.written));
        if (site.read || site.written)
            tally_add(tally, &site);
    }
}
