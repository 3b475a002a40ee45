/* The CPUs that this process may use, as hwloc describes them. */
#pragma once

#include "measure/limits.h"
#include "model/machine.h"
#include "util/error.h"

/* One hardware thread. The other numbers are identities: equal means shared. */
struct cpu {
    int os_index;
    int core, sibling;       /* sibling 0 is the first allowed thread of its core */
    int cache[CACHE_LEVELS]; /* ABSENT where the level does not exist or is not reported */
    int node;
    int kind;
};

struct core_kind {
    const char *name;                  /* NULL if there is only one */
    struct cache caches[CACHE_LEVELS]; /* size_bytes is ABSENT for a level that is not reported */
};

struct topology {
    struct hwloc_topology *hwloc;
    /* Best first for spreading work: faster kinds, then across nodes and caches, siblings last. */
    VEC(struct cpu) cpus;
    VEC(struct core_kind) kinds; /* fastest first */
    int cores, packages, nodes;
    struct limits limits;
    const char *cpu_name, *cpu_set, *hardware_id;
};

enum cpu_choice {
    CPUS_OF_THIS_PROCESS,
    CPUS_OF_THE_JOB, /* all that its control group allows, whatever it is bound to */
};

/* Honours HWLOC_XMLFILE and HWLOC_SYNTHETIC, which describe another machine. */
bool topology_load(struct topology *topology, enum cpu_choice choice, struct error *error);
/* `cpu_set` is a list such as "0-3,8", and may be NULL or malformed. */
bool topology_lies_within(const struct topology *topology, const char *cpu_set);
/* The same machine as `known`, with those CPUs and no limits. Free it even on failure. */
bool topology_of_cpus(const struct topology *known, const char *cpu_set, struct topology *topology);
bool topology_is_this_machine(const struct topology *topology);
/* NULL where the kernel does not control the clock. */
const char *topology_governor(const struct topology *topology);
bool topology_pin_thread(const struct topology *topology, int os_index);
/* The threads that can run at once, given the CPU quota. */
int topology_thread_limit(const struct topology *topology);
void topology_free(struct topology *topology);
