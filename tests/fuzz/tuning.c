/* Trial logs, policies, and what people type: parameters, scripts, quantities and a trial's output.
 */
#include "fuzz.h"

#include "formats/quantity.h"
#include "model/names.h"
#include "tune/output.h"
#include "tune/view.h"
#include "util/text.h"

#include <string.h>

void fuzz_trial_log(const struct fuzz_input *input)
{
    static struct policy policy;
    struct journal journal;
    struct replay replay;
    struct error error;
    if (!policy.networks.count && !policy_load(NULL, &policy, &error))
        abort();
    if (journal_load(input->path, &journal, &error)) {
        view_journal(&journal, REPORT_JSON, input->nowhere);
        if (replay_log(&journal, "log", &policy, &replay, &error))
            view_replays(&replay, 1, REPORT_TABLE, input->nowhere);
    }
    journal_free(&journal);
}

void fuzz_policy(const struct fuzz_input *input)
{
    struct policy policy;
    struct error error;
    if (policy_load(input->path, &policy, &error))
        view_policy(&policy, REPORT_TABLE, input->nowhere);
    policy_free(&policy);
}

static struct buffer buffer_of(const char *text)
{
    struct buffer buffer;
    fputs(text, buffer_open(&buffer));
    buffer_close(&buffer);
    return buffer;
}

/* The input is a parameter, a script and two outputs, with a form feed after each. */
void fuzz_typed(const struct fuzz_input *input)
{
    const char *parts[4];
    char *rest = input->text;
    parameter_list grid = {0};
    struct error error;
    double number;
    ARRAY_EACH (part, parts)
        *part = rest ? strsep(&rest, "\f") : "";
    text_parse_duration(parts[1], &number);
    names_abbreviate(parts[1], 30);
    if (grid_parse(&grid, parts[0], &error) && grid_check(&grid, "typed", &error)) {
        struct setting last = {{(int)grid.items[0].values.count - 1}};
        string_list words = grid_fill_script(&grid, &last, parts[1]);
        struct reference reference = {&grid, NAN, true, buffer_of(parts[2])};
        struct buffer output = buffer_of(parts[3]);
        reference_compare(&reference, &output, &last);
        reference_learn(&reference, &output);
        reference_checked_numbers(&reference);
        reference_free(&reference);
        buffer_free(&output);
        VEC_FREE(words);
    }
    grid_free(&grid);
}
