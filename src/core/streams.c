#include "core/streams.h"

#include "core/changes.h"
#include "model/roofs.h"

static bool has_only_streams(enum scenario scenario)
{
    return scenario == SCENARIO_ONLY_STREAMS || scenario == SCENARIO_PREDICTED_STREAMS ||
           scenario == SCENARIO_FLOOR;
}

bool streams_move_other_data(const struct study_site *site, enum scenario scenario)
{
    bool reorders = scenario == SCENARIO_INTERCHANGE || scenario == SCENARIO_INTERCHANGE_VECTORISED;
    return site->changed_in & SCENARIO_BIT(scenario) &&
           (reorders ? site->is_reordered
                     : scenario == SCENARIO_BLOCK || scenario == SCENARIO_PAD ||
                           scenario == SCENARIO_STREAM_STORES);
}

bool streams_leave_demand(const struct study *study, const struct traced_operation *operation,
                          enum scenario scenario)
{
    return !scenario_has_no_misses(scenario) && !has_only_streams(scenario) &&
           scenario != SCENARIO_NO_LATENCY &&
           !streams_move_other_data(study_site_of(study, operation), scenario);
}

static bool has_level(const struct device *device, int level)
{
    VEC_EACH (ceiling, device->measured.memory)
        if (ceiling->level == level)
            return true;
    return false;
}

/* Those that go no further. */
static double lines_at(const struct study *study, const double *lines, int level)
{
    int below = level + 1 + (level == LEVEL_L2 && !has_level(study->device, LEVEL_L3));
    return fmax(lines[level] - (below < LEVEL_COUNT ? lines[below] : 0), 0);
}

/* A level's rate depends on how much of the whole loop's traffic is written, and in how many
 * streams. */
static struct stream_mix mix_of(const struct study *study, const struct traced_operation *own,
                                enum scenario scenario, int level)
{
    uint32_t number = study_site_of(study, own)->loop;
    const struct study_loop *loop = number == NO_INDEX ? NULL : &study->loops.items[number];
    const struct line_traffic *traffic = &study_site_of(study, own)->traffic;
    double read = loop ? loop->traffic.read[level] : traffic->read[level],
           written = loop ? loop->traffic.written[level] : traffic->written[level];
    bool bypasses = loop && scenario == SCENARIO_STREAM_STORES && loop->could_stream_stores;
    read = bypasses ? fmax(read - written, 0) : read;
    return (struct stream_mix){written / fmax(read + written, 1),
                               loop && loop->innermost ? loop->streams : 2,
                               level == LEVEL_DRAM && (bypasses || own->flow.non_temporal ||
                                                       (loop && loop->streams_stores)),
                               loop && loop->updates && written > 0.05 * read};
}

double streams_cycles(const struct study *study, const struct traced_operation *operation,
                      enum scenario scenario, int level)
{
    const struct study_site *site = study_site_of(study, operation);
    if (scenario_has_no_misses(scenario) || !(site->runs > 0))
        return 0;
    bool changed = streams_move_other_data(site, scenario);
    struct line_traffic traffic =
        changed ? changes_traffic(study, operation, scenario) : site->traffic;
    double streamed = changed || scenario == SCENARIO_NO_LATENCY || !(site->misses > 0)
                          ? 1
                          : site->streamed / site->misses,
           lines = streamed *
                   (lines_at(study, traffic.read, level) + lines_at(study, traffic.written, level));
    if (!(lines > 0))
        return 0;
    double aged =
               level == LEVEL_L3 && !(changed && scenario == SCENARIO_BLOCK && !site->is_reordered)
                   ? site->aged_share
                   : 0,
           line = (1 - aged) /
                  roofs_typical(study->device, level, 1, mix_of(study, operation, scenario, level));
    if (aged > 0)
        line += aged / roofs_typical(study->device, LEVEL_DRAM, 1,
                                     mix_of(study, operation, scenario, level));
    return line > 0 ? lines / site->runs * LINE_BYTES * line * study->device->core.clock_ghz : 0;
}

int streams_level_of_miss(const struct study *study, const struct traced_operation *operation,
                          double chance)
{
    const struct study_site *site = &study->sites[operation->leader];
    const double *read = site->traffic.read;
    double lines = chance * fmax(read[LEVEL_L2], fmax(read[LEVEL_L3], read[LEVEL_DRAM]));
    return lines < read[LEVEL_DRAM] + site->aged_share * (read[LEVEL_L3] - read[LEVEL_DRAM])
               ? LEVEL_DRAM
           : lines < read[LEVEL_L3] ? LEVEL_L3
                                    : LEVEL_L2;
}
