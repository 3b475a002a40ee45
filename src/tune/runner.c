#include "tune/runner.h"

#include "formats/document.h"
#include "formats/yaml.h"
#include "record/run/input.h"
#include "record/run/interrupt.h"
#include "tune/objective.h"
#include "tune/step.h"
#include "util/clock.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES ((size_t)256 << 20)
/* A run hangs if it takes this many times the baseline's, and some more for a first JIT compile. */
#define HANG_FACTOR 5
#define HANG_SECONDS 10
#define BUILD_HANG_SECONDS 600

/* One setting on its way through the steps. */
struct attempt {
    struct runner *runner;
    const struct setting *setting;
    struct measurement *measurement;
    struct error *error;
};

bool runner_open(struct runner *runner, struct error *error)
{
    const struct problem *problem = &runner->journal->problem;
    interrupt_install();
    runner->input = input_create(!isatty(STDIN_FILENO));
    runner->nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    runner->by = problem->by;
    runner->reference = (struct reference){&problem->grid, problem->tolerance, !problem->check};
    runner->machine = file_open_scratch();
    struct tree tree = {0};
    struct buffer text;
    document_to_tree(&(struct document){.profile.machine = runner->journal->profile.machine}, &tree,
                     NULL);
    yaml_write(tree.root, buffer_open(&text));
    buffer_close(&text);
    bool ok = (runner->machine >= 0 && file_write_all(runner->machine, text.bytes, text.length)) ||
              FAIL(error, "cannot write a temporary file: %s. Set TMPDIR.", strerror(errno));
    buffer_free(&text);
    tree_free(&tree);
    return ok;
}

void runner_close(struct runner *runner)
{
    if (runner->input)
        input_destroy(runner->input);
    const int files[] = {runner->nothing, runner->machine};
    ARRAY_EACH (file, files)
        if (*file > 0)
            close(*file);
    reference_free(&runner->reference);
}

static bool is_baseline(const struct attempt *attempt)
{
    return setting_equal(attempt->setting, BASELINE);
}

static bool goes_on(const struct attempt *attempt)
{
    return !attempt->measurement->rejected;
}

/* Without a working baseline there is nothing to compare with. */
static bool conclude(const struct attempt *attempt)
{
    return goes_on(attempt) || !is_baseline(attempt) ||
           FAIL(attempt->error, "the baseline (%s) does not work: %s",
                grid_assignments(&attempt->runner->journal->problem.grid, BASELINE),
                attempt->measurement->rejected);
}

static struct step step_for(const struct attempt *attempt, double limit_seconds)
{
    return (struct step){&attempt->runner->journal->problem.grid, attempt->setting,
                         attempt->runner->nothing, limit_seconds, .pipe = -1};
}

static double run_limit(const struct attempt *attempt)
{
    const struct runner *runner = attempt->runner;
    return runner->timeout > 0    ? runner->timeout
           : is_baseline(attempt) ? INFINITY
                                  : HANG_FACTOR * runner->baseline_seconds + HANG_SECONDS;
}

/* Frees `argv`. `subject` is what a failure is told of. */
static bool take_step(const struct attempt *attempt, struct step *step, string_list argv,
                      const char *subject)
{
    double left = fmax(attempt->runner->deadline - clock_seconds(), 0);
    bool hurried = !is_baseline(attempt) && left < step->limit_seconds;
    step->limit_seconds = hurried ? left : step->limit_seconds;
    bool ok = step_run(step, &argv, attempt->error);
    /* Under `roofline profile`, the last words are ours and not the program's. */
    const char *failure = ok ? step_failure(step, step->pipe < 0) : NULL;
    if (failure)
        attempt->measurement->rejected = text_format("%s %s", subject, failure);
    attempt->measurement->out_of_time = hurried && step->timed_out;
    VEC_FREE(argv);
    return ok;
}

static bool build(const struct attempt *attempt)
{
    struct runner *runner = attempt->runner;
    const struct problem *problem = &runner->journal->problem;
    *attempt->measurement = (struct measurement){NAN, NAN, ABSENT};
    if (!problem->build || (runner->is_built && setting_equal(&runner->built, attempt->setting)))
        return true;
    struct step step =
        step_for(attempt, is_baseline(attempt)
                              ? INFINITY
                              : HANG_FACTOR * runner->baseline_build_seconds + BUILD_HANG_SECONDS);
    bool ok =
        take_step(attempt, &step,
                  grid_fill_script(&problem->grid, attempt->setting, problem->build), "the build");
    if (is_baseline(attempt))
        runner->baseline_build_seconds = fmax(runner->baseline_build_seconds, step.outcome.seconds);
    runner->is_built = ok && goes_on(attempt);
    runner->built = *attempt->setting;
    step_close(&step);
    return ok;
}

/* Runs the program, behind `prefix` if that has words. Frees `prefix`. */
static bool run_program(const struct attempt *attempt, struct step *step, string_list prefix)
{
    struct runner *runner = attempt->runner;
    const struct problem *problem = &runner->journal->problem;
    string_list command = grid_fill_command(&problem->grid, attempt->setting, &problem->command);
    const char *path;
    bool ok = launch_find_program(command.items[0], &path, attempt->error);
    VEC_EACH (word, command)
        VEC_PUSH(prefix, *word);
    VEC_FREE(command);
    step->input = isatty(STDIN_FILENO) ? runner->nothing : -1;
    if (ok && input_begin_run(runner->input, &step->replacements, attempt->error)) {
        ok = take_step(attempt, step, prefix, "the program");
        input_end_run(runner->input);
    } else {
        ok = false;
        VEC_FREE(prefix);
    }
    int status = attempt->error->status;
    if (ok || is_baseline(attempt) ||
        (status != STATUS_NOT_FOUND && status != STATUS_NOT_EXECUTABLE))
        return ok;
    attempt->measurement->rejected = text_intern(attempt->error->message);
    return true;
}

/* The profile comes back through a pipe, so that no chart is drawn and no file is left. */
static bool run_profiled(const struct attempt *attempt, struct step *step, const char *backend,
                         struct document *document)
{
    const struct runner *runner = attempt->runner;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return FAIL(attempt->error, "cannot make a pipe: %s", strerror(errno));
    const char *const words[] = {text_format("/proc/%d/exe", getpid()), "profile",
                                 text_format("--backend=%s", backend),
                                 text_format("--by=%s", runner->by ? runner->by : "function"),
                                 text_format("--output=%s", launch_path_to(ends[1]))};
    string_list prefix = {0};
    ARRAY_EACH (word, words)
        VEC_PUSH(prefix, *word);
    if (runner->machine_given || text_equal(backend, "none"))
        VEC_PUSH(prefix, text_format("--machine=%s", launch_path_to(runner->machine)));
    VEC_PUSH(prefix, "--");
    step->pipe = ends[0];
    bool ok =
        run_program(attempt, step, prefix) &&
        (!goes_on(attempt) || document_load(launch_path_to(step->piped), document, attempt->error));
    close(ends[0]);
    close(ends[1]);
    return ok;
}

/* Looks among functions, regions and loops, until the kernel has been found once. */
static bool profile_objective(const struct attempt *attempt, struct step *step, const char *backend,
                              struct kernel *objective)
{
    static const char *const groupings[] = {"function", "region", "loop"};
    struct runner *runner = attempt->runner;
    const char *name = runner->journal->problem.kernel, *candidates = "";
    const struct step blank = *step;
    bool searching = name && !runner->by, found = false, ok = true;
    for (size_t i = 0; ok && goes_on(attempt) && !found && i < (searching ? 3 : 1); i++) {
        struct document document = {0};
        runner->by = searching ? groupings[i] : runner->by;
        step_close(step);
        *step = blank;
        ok = run_profiled(attempt, step, backend, &document);
        found = ok && goes_on(attempt) && objective_find(&document.profile, name, objective);
        attempt->measurement->program_seconds = document.profile.total.seconds;
        runner->journal->profile.unverified |= document.profile.unverified;
        journal_adopt_devices(runner->journal, &document.profile.machine);
        if (objective_candidates(&document.profile))
            candidates = text_format("%s --by %s finds %s.", candidates,
                                     runner->by ? runner->by : "function",
                                     objective_candidates(&document.profile));
        document_free(&document);
    }
    if (!ok || found || !goes_on(attempt))
        return ok;
    if (searching || (is_baseline(attempt) && !runner->has_seen_kernel))
        return BAD_INPUT(attempt->error, "--kernel %s: the baseline spent no time there.%s",
                         name ? name : "",
                         *candidates ? candidates : " It may be too short to be sampled.");
    attempt->measurement->rejected = text_format("%s was not seen: is it inlined?", name);
    return true;
}

/* What the program printed, or what --check makes of that. */
static bool read_output(const struct attempt *attempt, const struct step *program,
                        struct buffer *output)
{
    const struct problem *problem = &attempt->runner->journal->problem;
    struct step check = step_for(attempt, run_limit(attempt) + BUILD_HANG_SECONDS);
    check.input = program->output;
    bool ok =
        !problem->check ||
        take_step(attempt, &check,
                  grid_fill_script(&problem->grid, attempt->setting, problem->check), "the check");
    struct error cause;
    if (ok && goes_on(attempt) &&
        !file_read_fd(problem->check ? check.output : program->output, "the output",
                      MAX_OUTPUT_BYTES, output, &cause))
        attempt->measurement->rejected = "its output is too large to compare. Try --check md5sum";
    step_close(&check);
    return ok;
}

/* A run without the profiler has the program's own complaint, if it fails as well. */
static bool explain_failure(const struct attempt *attempt)
{
    struct step step = step_for(attempt, run_limit(attempt));
    bool ok = run_program(attempt, &step, (string_list){0});
    step_close(&step);
    return ok;
}

static bool run_and_read(const struct attempt *attempt, bool profiled, struct buffer *output)
{
    struct measurement *measurement = attempt->measurement;
    struct runner *runner = attempt->runner;
    struct step step = step_for(attempt, run_limit(attempt));
    struct kernel objective = kernel_blank();
    bool ok = build(attempt);
    if (ok && goes_on(attempt))
        ok = profiled ? profile_objective(attempt, &step, "none", &objective)
                      : run_program(attempt, &step, (string_list){0});
    if (ok && profiled && !step.timed_out && outcome_status(&step.outcome))
        ok = explain_failure(attempt);
    if (ok && goes_on(attempt)) {
        measurement->seconds = profiled ? objective.seconds : step.outcome.seconds;
        measurement->samples = objective.kind == KERNEL_REGION ? ABSENT : objective.samples;
        runner->has_seen_kernel |= profiled;
        if (is_baseline(attempt))
            runner->baseline_seconds = step.outcome.seconds;
        ok = read_output(attempt, &step, output);
    }
    kernel_free(&objective);
    step_close(&step);
    return ok;
}

bool runner_build(struct runner *runner, const struct setting *setting,
                  struct measurement *measurement, struct error *error)
{
    struct attempt attempt = {runner, setting, measurement, error};
    return build(&attempt) && conclude(&attempt);
}

bool runner_warm_up(struct runner *runner, struct error *error)
{
    struct attempt attempt = {runner, BASELINE, &(struct measurement){0}, error};
    return run_and_read(&attempt, false, &runner->reference.text) && conclude(&attempt);
}

bool runner_measure(struct runner *runner, const struct setting *setting,
                    struct measurement *measurement, struct error *error)
{
    struct attempt attempt = {runner, setting, measurement, error};
    struct buffer output = {0};
    bool ok = run_and_read(&attempt, runner->journal->problem.kernel, &output);
    const char *difference = !ok || !goes_on(&attempt) ? NULL
                             : is_baseline(&attempt)
                                 ? reference_learn(&runner->reference, &output)
                                 : reference_compare(&runner->reference, &output, setting);
    if (difference)
        measurement->rejected =
            text_format(is_baseline(&attempt) ? "what --check prints varies from run to run: %s"
                                              : OUTPUT_DIFFERS ": %s",
                        difference);
    buffer_free(&output);
    return ok && conclude(&attempt);
}

bool runner_count(struct runner *runner, const struct setting *setting, double limit_seconds,
                  struct kernel *counts, struct measurement *measurement, struct error *error)
{
    struct attempt attempt = {runner, setting, measurement, error};
    struct step step = step_for(&attempt, limit_seconds);
    bool ok = build(&attempt) &&
              (!goes_on(&attempt) || profile_objective(&attempt, &step, runner->backend, counts));
    step_close(&step);
    return ok;
}
