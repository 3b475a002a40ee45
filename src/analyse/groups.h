/* Sums samples and counts in groups: one for each function, loop or region. */
#pragma once

#include "recording/recording.h"
#include "record/symbols/symbols.h"

struct group {
    struct routine routine; /* where it was first met */
    struct kernel kernel;
    int64_t pauses, clock_reads;
    bool unsized;
    VEC(struct sample) samples; /* of the run at hand */
    double fastest, slowest;
};

typedef VEC(uint32_t) group_list;

struct groups {
    const struct recording *recording;
    struct symbols *symbols;
    int64_t ranks; /* processes that worked side by side */
    VEC(struct group) list;
    struct hashmap by_key;
};

/* Adds to `list` each one that work at this place and in this region belongs to. */
typedef void classifier(struct groups *groups, void *context, struct place place, uint32_t region,
                        group_list *list);

/* Opens the group if it is new, which moves the others. */
uint32_t groups_find(struct groups *groups, uint64_t key, const struct routine *routine);

void groups_fill(struct groups *groups, classifier *classify, void *context);
/* Takes the kernel out of its group, with its times completed. */
struct kernel groups_take_kernel(const struct groups *groups, struct group *group);
/* Gives it the name, module and declaration of its routine. */
void groups_describe_function(const struct groups *groups, const struct routine *routine,
                              struct kernel *kernel);
const char *groups_module_path(const struct groups *groups, const struct group *group);
void groups_free(struct groups *groups);
