#include "tune/caveats.h"

#include "util/text.h"

#define SHORT_SECONDS 0.01
#define HIGH_NOISE 0.1
#define SAME_WORK 0.1

static void warn_of_rejections(struct journal *journal)
{
    size_t rejected = 0, for_output = 0;
    VEC_EACH (trial, journal->trials) {
        rejected += trial->rejected != NULL;
        for_output += trial->rejected && text_starts_with(trial->rejected, OUTPUT_DIFFERS);
    }
    if (rejected && rejected + 1 == journal->trials.count)
        warnings_add(&journal->warnings, WARNING_ALL_REJECTED,
                     "Every setting but the baseline was rejected.");
    if (for_output)
        warnings_add(&journal->warnings, WARNING_OUTPUT_CHANGED,
                     "%s changed the output. If that is harmless, allow for rounding with "
                     "--tolerance, or pick what matters with --check 'grep result'.",
                     text_count((int64_t)for_output, "setting"));
    if (!journal->checked_numbers && !journal->problem.check)
        warnings_add(&journal->warnings, WARNING_RESULT_UNCHECKED,
                     "The program prints no number that stays the same from run to run, so a wrong "
                     "result may pass. Give --check a command that tests or prints the result.");
}

static double quickest_run(const struct trial *trial)
{
    double quickest = INFINITY;
    VEC_EACH (run, trial->runs)
        quickest = fmin(quickest, *run);
    return quickest;
}

static void warn_of_timing(struct journal *journal, const struct trial *first,
                           const struct trial *best)
{
    if (journal->samples != ABSENT && journal->samples < SAMPLES_FOR_VERDICT)
        warnings_add(&journal->warnings, WARNING_FEW_SAMPLES,
                     "The kernel's time comes from only %s a run. Give it more work, or "
                     "mark it as a region, which is timed exactly.",
                     text_count(journal->samples, "sample"));
    if (!journal->problem.kernel && best->seconds < SHORT_SECONDS)
        warnings_add(&journal->warnings, WARNING_STARTUP_DOMINATES,
                     "The program is so short that starting it takes much of its "
                     "time. Give it more work, or name a region with --kernel.");
    if (journal->noise > HIGH_NOISE)
        warnings_add(&journal->warnings, WARNING_NOISY_RUNS,
                     "Runs of one setting vary by %.0f%%, which hides smaller gains. Is "
                     "the machine busy?",
                     100 * journal->noise);
    /* A function's time leaves out its callees, so a setting can win by moving work to them. */
    double saved = quickest_run(first) - quickest_run(best);
    if (journal->samples != ABSENT && saved > 0.2 * first->program_seconds &&
        first->program_seconds - best->program_seconds < saved / 3)
        warnings_add(&journal->warnings, WARNING_WORK_MOVED,
                     "The kernel got %s faster, but the whole program went from %s to %s. "
                     "The work may only have moved elsewhere.",
                     text_duration(saved), text_duration(first->program_seconds),
                     text_duration(best->program_seconds));
}

void caveats_of_search(struct journal *journal)
{
    warn_of_rejections(journal);
    warn_of_timing(journal, journal->trials.items, journal_trial(journal, &journal->best));
    const struct kernel *before = journal_counts(journal, BASELINE),
                        *after = journal_counts(journal, &journal->best);
    double share = before && after ? (double)work_operations(&after->work) /
                                         (double)work_operations(&before->work)
                                   : NAN;
    /* A kernel of integers has a few stray FLOPs, which say nothing. */
    if (before && share < 1 - SAME_WORK && before->derived.intensity[LEVEL_L1] > 1e-3)
        warnings_add(&journal->warnings, WARNING_LESS_WORK,
                     "The best setting does only %.0f%% of the baseline's FLOPs. Check that "
                     "it solves the same problem.",
                     100 * share);
    if (journal->stopped == STOP_GAIN && journal->profile.machine.noisy)
        warnings_add(&journal->warnings, WARNING_BUSY_MACHINE,
                     "The roofs were measured on a busy machine, so more may be left "
                     "to gain. Run `roofline measure` when it is idle.");
    journal_derive(journal);
    warnings_append(&journal->warnings, &journal->profile.warnings);
}
