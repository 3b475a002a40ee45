#include "analyse/match.h"

#include "analyse/opencl.h"
#include "util/text.h"

/* No core is slower than this, even waiting for memory at every step. */
#define MIN_INSTRUCTIONS_A_SECOND 1e5
#define MIN_SAMPLES 10
/* Below this, wall times say more about starting up than about the program. */
#define TELLING_SECONDS 0.3
#define POLLING_CLOCK_READS 50

static void differ(struct profile *profile, const char *how)
{
    profile->runs_match = RUNS_DIFFER;
    warnings_add(&profile->warnings, WARNING_RUNS_DIFFER,
                 "The two runs differ: %s. Rates that would mix the time of one with the "
                 "counts of the other are withheld. "
                 "--single-run takes both from one run; --prepare can reset the program's "
                 "state before each.",
                 how);
}

static int64_t clock_reads(const struct recording *recording)
{
    int64_t reads = 0;
    VEC_EACH (site, recording->tally.sites)
        reads += site->reads_clock ? site->instructions : 0;
    return reads;
}

/* A busy program that is made slower, yet ends at the same moment, is going by the clock. */
static bool runs_for_fixed_time(const struct recording *recording, const struct outcome *timed,
                                const struct outcome *counted)
{
    /* MPI polls the clock by itself, and the waits of its start-up absorb the delays of translation
     * with no deadline. So there only the cache model's delays tell. */
    bool mpi =
        modules_include(&recording->modules, (const char *const[]){"libmpi.*", "libmpich.*", NULL});
    double held = counted->held_seconds - (mpi ? counted->translating_seconds : 0),
           longer = counted->seconds - timed->seconds;
    if (timed->seconds < TELLING_SECONDS || timed->user_seconds < 0.5 * timed->seconds ||
        held <= 0 || longer < -0.02 * timed->seconds)
        return false;
    if (held > 0.5 * counted->seconds && longer < 0.25 * held)
        return true;
    if (clock_reads(recording) < POLLING_CLOCK_READS || (mpi && held < 0.25 * timed->seconds))
        return false;
    /* Counting never makes the same work cheaper. */
    if (counted->user_seconds < 0.65 * timed->user_seconds)
        return true;
    /* Beside much translation, the little that tells the two cases apart is lost in noise. */
    if (mpi || longer > 0.25 * timed->seconds)
        return false;
    return longer < 0.02 * timed->seconds + fmin(held, counted->translating_seconds);
}

static const char *difference_between(const struct recording *recording, const struct timing *timing,
                                      const struct outcome *counted)
{
    const struct outcome *timed = &timing->outcome;
    bool followed = timing->sampler && !timing->samples.lost;
    if (followed && counted->processes != timed->processes)
        return text_format("the first had %lld processes and the counted one %lld",
                           (long long)timed->processes, (long long)counted->processes);
    /* Pools and compilers start a few threads more or fewer from run to run. */
    if (followed &&
        (counted->threads > 2 * timed->threads + 2 || timed->threads > 2 * counted->threads + 2))
        return text_format("the first had %s and the counted one %lld",
                           text_count(timed->threads, "thread"), (long long)counted->threads);
    if (counted->read_back)
        return text_format("the counted one read %s, which the first had written, as a restart "
                           "from a checkpoint does",
                           counted->read_back);
    if (timed->seconds > TELLING_SECONDS && counted->seconds < 0.5 * timed->seconds &&
        counted->user_seconds < 0.5 * timed->user_seconds)
        return text_format("the first took %s and the counted one only %s",
                           text_duration(timed->seconds), text_duration(counted->seconds));
    if (runs_for_fixed_time(recording, timed, counted))
        return text_format("the first took %s and the counted one %s, too little for the same "
                           "work, so it seems to run for a fixed time",
                           text_duration(timed->seconds), text_duration(counted->seconds));
    return NULL;
}

void match_runs(const struct recording *recording, struct profile *profile)
{
    const char *difference = NULL;
    if (!recording->counted_runs.count)
        return;
    /* An OpenCL driver compiles in one run and finds its cache in the next, so only launches tell.
     */
    int64_t launches = opencl_launches(recording, false) / (int64_t)recording->timings.count,
            counted_launches = opencl_launches(recording, true);
    VEC_EACH (counted, recording->counted_runs)
        difference = difference || launches
                         ? difference
                         : difference_between(recording, recording->timings.items, counted);
    if (counted_launches && counted_launches != launches)
        difference =
            text_format("the first launched %s and the counted one %lld",
                        text_count(launches, "OpenCL kernel"), (long long)counted_launches);
    profile->runs_match = RUNS_CONSISTENT;
    if (difference)
        differ(profile, difference);
    profile->total.rates_withheld = difference;
    VEC_EACH (kernel, profile->kernels) {
        if (kernel_is_opencl(kernel))
            continue; /* its own launches were compared */
        bool missing =
            kernel->samples >= MIN_SAMPLES && kernel->work.instructions != ABSENT &&
            (double)kernel->work.instructions < kernel->cpu_seconds * MIN_INSTRUCTIONS_A_SECOND;
        kernel->rates_withheld = difference || missing;
        if (missing && !profile->total.rates_withheld &&
            kernel->seconds > 0.05 * profile->total.seconds) {
            differ(profile,
                   text_format("%s took time in the first, but hardly ran in the counted one",
                               text_shorten(kernel->name, 60)));
            profile->total.rates_withheld = true;
        }
    }
}
