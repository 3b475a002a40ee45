#include "cli/tune_learn.h"

#include "formats/yaml.h"
#include "tune/file_format.h"
#include "tune/view.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

#define FEW_LOGS 8

typedef VEC(struct journal) journal_list;

static bool load_journals(char **paths, journal_list *journals, struct error *error)
{
    if (!*paths)
        return BAD_INPUT(error, "--train and --replay need trial logs, such as *.tune.yaml");
    for (; *paths; paths++)
        if (!journal_load(*paths, VEC_GROW(*journals, 1), error))
            return false;
    return true;
}

static void free_journals(journal_list *journals)
{
    VEC_EACH (journal, *journals)
        journal_free(journal);
    VEC_FREE(*journals);
}

/* `--train -o *.tune.yaml` must not cost a log. */
static bool check_output(const char *path, struct error *error)
{
    struct tree tree = {0};
    struct error ignored;
    bool other = file_is_regular(path) && file_first_line(path) &&
                 !(yaml_read_file(path, &tree, &ignored) &&
                   file_format_check(tree.root, POLICY_FORMAT, "policy", path, &ignored));
    tree_free(&tree);
    return other && !file_is_stream(path)
               ? BAD_INPUT(error,
                           "%s is not a policy, and would be lost. Choose another name with -o.",
                           path)
               : file_check_writable(path, error);
}

bool tune_train(char **paths, const char *output, enum report_format format, struct error *error)
{
    journal_list journals = {0}, useful = {0};
    struct policy policy = {0};
    struct tree tree = {0};
    bool ok = check_output(output, error) && load_journals(paths, &journals, error);
    for (size_t i = 0; ok && i < journals.count; i++) {
        if (journals.items[i].trials.count > 1 && journal_counts(&journals.items[i], BASELINE))
            VEC_PUSH(useful, journals.items[i]);
        else
            log_warning(text_format(
                "%s is left out: it lacks the baseline's counts or a second trial.", paths[i]));
    }
    if (ok && (ok = policy_train(useful.items, useful.count, &policy, error))) {
        policy_to_tree(&policy, true, &tree);
        ok = yaml_write_file(tree.root, output, error);
    }
    if (ok) {
        view_policy(&policy, format, stdout);
        fflush(stdout);
        if (useful.count < FEW_LOGS)
            log_warning("With so few logs, the policy knows only kernels much like theirs.");
        log_note("Wrote %s. Use it with --policy.", output);
    }
    tree_free(&tree);
    policy_free(&policy);
    VEC_FREE(useful);
    free_journals(&journals);
    return ok;
}

bool tune_replay(char **paths, const struct policy *policy, enum report_format format,
                 struct error *error)
{
    journal_list journals = {0};
    VEC(struct replay) replays = {0};
    bool ok = load_journals(paths, &journals, error);
    for (size_t i = 0; ok && i < journals.count; i++)
        ok = replay_log(&journals.items[i], paths[i], policy, VEC_GROW(replays, 1), error);
    if (ok)
        view_replays(replays.items, replays.count, format, stdout);
    VEC_FREE(replays);
    free_journals(&journals);
    return ok;
}
