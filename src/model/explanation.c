#include "model/explanation.h"

#include "util/text.h"

const char *const cause_names[] = {"L1",
                                   "L2",
                                   "L3",
                                   "DRAM",
                                   "compute",
                                   "divider",
                                   "instructions",
                                   "dependencies",
                                   "branches",
                                   "memory-latency",
                                   "shared-core",
                                   "unexplained",
                                   NULL};

struct explanation explanation_blank(void)
{
    struct gains none = {NAN, NAN, NAN, NAN, NAN};
    struct explanation explanation = {.modelled_seconds = NAN, .what_if = none, .ladder = none};
    ARRAY_EACH (share, explanation.causes)
        *share = NAN;
    return explanation;
}

double explanation_share(const struct explanation *explanation)
{
    int cause = explanation->cause ? text_find(explanation->cause, cause_names) : ABSENT;
    return cause < 0 ? NAN : explanation->causes[cause];
}

int explanation_own_cause(const struct explanation *explanation)
{
    int largest = ABSENT;
    for (int cause = 0; explanation->cause && cause < CAUSE_SHARED_CORE; cause++)
        if (explanation->causes[cause] > (largest == ABSENT ? 0 : explanation->causes[largest]))
            largest = cause;
    return largest;
}

struct fix fix_blank(const char *name)
{
    return (struct fix){name, NAN, NAN, NULL, ABSENT, NULL, {ABSENT, ABSENT, ABSENT, ABSENT}};
}

int explanation_close_second(const struct explanation *explanation)
{
    int first = explanation_own_cause(explanation);
    if (first == ABSENT)
        return ABSENT;
    struct explanation rest = *explanation;
    rest.causes[first] = NAN;
    int second = explanation_own_cause(&rest);
    return second != ABSENT && rest.causes[second] >= 0.75 * explanation->causes[first] ? second
                                                                                        : ABSENT;
}
