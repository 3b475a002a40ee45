#include "model/core.h"

#include "util/text.h"

const char *const instruction_kind_names[KIND_COUNT + 1] = {"alu",
                                                            "increment",
                                                            "move",
                                                            "shift",
                                                            "select",
                                                            "multiply",
                                                            "divide32",
                                                            "divide64",
                                                            "bit-count",
                                                            "branch",
                                                            "jump",
                                                            "load",
                                                            "store",
                                                            "blocked-load",
                                                            "atomic",
                                                            "microcoded",
                                                            "fp-add",
                                                            "fp-multiply",
                                                            "fma",
                                                            "fp-compare",
                                                            "fp-divide32",
                                                            "fp-divide64",
                                                            "sqrt32",
                                                            "sqrt64",
                                                            "convert",
                                                            "round",
                                                            "vector-move",
                                                            "vector-alu",
                                                            "vector-multiply",
                                                            "vector-shift",
                                                            "shuffle",
                                                            "permute",
                                                            "blend",
                                                            "transfer",
                                                            "vector-load",
                                                            "vector-store",
                                                            "gather"};

struct core core_blank(void)
{
    return (struct core){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, ABSENT, NAN, NAN, NAN};
}

const struct instruction_timing *core_timing(const struct core *core, enum instruction_kind kind,
                                             int vector_bytes)
{
    const struct instruction_timing *found = NULL;
    VEC_EACH (timing, core->instructions)
        if (timing->vector_bytes <= MAX(vector_bytes, 16) &&
            text_equal(timing->kind, instruction_kind_names[kind]) &&
            (!found || timing->vector_bytes > found->vector_bytes))
            found = timing;
    return found;
}

bool core_is_complete(const struct core *core)
{
    bool complete = core->clock_ghz > 0 && core->issue_width > 0 && core->window_instructions > 0 &&
                    core->scheduler_instructions > 0 && core->misprediction_cycles > 0 &&
                    core_latency_seconds(core, LEVEL_DRAM) > 0;
    for (int kind = 0; complete && kind < KIND_COUNT; kind++) {
        const struct instruction_timing *timing = core_timing(core, kind, 16);
        complete = timing && timing->per_cycle > 0;
    }
    return complete;
}

static bool has_kind(const struct pipe_group *group, enum instruction_kind kind)
{
    VEC_EACH (name, group->kinds)
        if (text_equal(*name, instruction_kind_names[kind]))
            return true;
    return false;
}

double core_shared_pipes(const struct core *core, enum instruction_kind a, enum instruction_kind b,
                         int vector_bytes)
{
    double pipes = NAN;
    VEC_EACH (group, core->pipes)
        if (group->vector_bytes == MAX(vector_bytes, 16) && has_kind(group, a) &&
            has_kind(group, b))
            pipes = fmin(pipes, group->per_cycle);
    return pipes;
}

double core_latency_seconds(const struct core *core, int level)
{
    VEC_EACH (latency, core->latencies)
        if (latency->level == level)
            return latency->seconds;
    return NAN;
}

void core_unshare(struct core *core)
{
    VEC_UNSHARE(core->instructions);
    VEC_UNSHARE(core->pipes);
    VEC_EACH (group, core->pipes)
        VEC_UNSHARE(group->kinds);
    VEC_UNSHARE(core->latencies);
    VEC_UNSHARE(core->latency_sweep);
    VEC_UNSHARE(core->random_access);
}

void core_free(struct core *core)
{
    VEC_FREE(core->instructions);
    VEC_EACH (group, core->pipes)
        VEC_FREE(group->kinds);
    VEC_FREE(core->pipes);
    VEC_FREE(core->latencies);
    VEC_FREE(core->latency_sweep);
    VEC_FREE(core->random_access);
}
