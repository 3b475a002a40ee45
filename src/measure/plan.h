/* Which groups of cores to measure, and how much memory each needs. No timing happens here. */
#pragma once

#include "measure/topology.h"

typedef VEC(int) int_list;

struct team {
    struct scope scope;
    /* Positions in topology.cpus. A team of one may list several cores, which take turns. */
    int_list cpus;
    bool surveyed; /* it runs every loop, and not just those behind the main roofs */
};

struct plan {
    VEC(struct team) teams; /* the surveyed ones first */
    double dram_scale;      /* below 1 when memory is too tight for the full DRAM working sets */
};

/* `threads` is what --threads asked for, or empty. */
bool plan_make(const struct topology *topology, const int_list *threads, struct plan *plan,
               struct error *error);
void plan_free(struct plan *plan);
/* Whether these thread counts give roofs for one core and for all, as the default does. */
bool plan_is_complete(const struct topology *topology, const int_list *threads);

/* The cores of one kind that take turns at running alone. Free with team_free. */
struct team plan_lone_team(const struct topology *topology, int kind);
/* The team behind a ceiling that was measured on `topology`. False if there can be no such team. */
bool plan_team_of_scope(const struct topology *topology, const struct scope *scope,
                        struct team *team);
void team_free(struct team *team);
const struct cpu *team_cpu(const struct topology *topology, const struct team *team, size_t member);

/* How many of the team's threads share the cache of `member` at `level`. */
int team_sharers(const struct topology *topology, const struct team *team, size_t member,
                 int level);
/* The bytes that each thread streams through to reach DRAM. */
size_t plan_dram_bytes(const struct topology *topology, const struct plan *plan,
                       const struct team *team);
/* The buffers of all nodes. */
double plan_buffer_bytes(const struct topology *topology, const struct plan *plan);
/* The buffer that a NUMA node needs, to serve every team. */
size_t plan_node_bytes(const struct topology *topology, const struct plan *plan, int node);
