#include "measure/plan.h"

#include "util/text.h"

#include <limits.h>
#include <string.h>

#define MIB (1024.0 * 1024)
/* In a VM another guest may keep one core's second hardware thread busy for seconds. */
#define CORES_TAKING_TURNS 2

/* ABSENT matches everything. */
struct filter {
    int kind, node, l3;
};

static const struct filter any_cpu = {ABSENT, ABSENT, ABSENT};

static bool passes(const struct cpu *cpu, struct filter filter)
{
    return (filter.kind == ABSENT || cpu->kind == filter.kind) &&
           (filter.node == ABSENT || cpu->node == filter.node) &&
           (filter.l3 == ABSENT || cpu->cache[LEVEL_L3] == filter.l3);
}

/* Up to `most` CPUs in spreading order; second hardware threads only if `siblings`. */
static struct team gather(const struct topology *topology, const char *placement,
                          struct filter filter, int most, bool siblings)
{
    struct team team = {.scope.placement = placement};
    int kind = ABSENT;
    bool mixed = false;
    VEC_EACH (cpu, topology->cpus) {
        if ((int)team.cpus.count == most || !passes(cpu, filter) || (cpu->sibling && !siblings))
            continue;
        mixed |= kind != ABSENT && kind != cpu->kind;
        kind = cpu->kind;
        VEC_PUSH(team.cpus, (int)(cpu - topology->cpus.items));
    }
    team.scope.threads = (int64_t)team.cpus.count;
    team.scope.core_kind = mixed || kind == ABSENT ? NULL : topology->kinds.items[kind].name;
    return team;
}

struct team plan_lone_team(const struct topology *topology, int kind)
{
    struct filter filter = {kind, ABSENT, ABSENT};
    VEC_EACH (cpu, topology->cpus)
        if (cpu->kind == kind && filter.node == ABSENT)
            filter.node = cpu->node;
    struct team team = gather(topology, "core", filter, CORES_TAKING_TURNS, false);
    team.scope.threads = 1;
    return team;
}

static int number_after(const char *placement, const char *prefix)
{
    int number;
    return text_starts_with(placement, prefix) &&
                   text_parse_int(placement + strlen(prefix), 0, INT_MAX, &number)
               ? number
               : ABSENT;
}

bool plan_team_of_scope(const struct topology *topology, const struct scope *scope,
                        struct team *team)
{
    if (!scope->placement || scope->threads < 1 || scope->threads > (int64_t)topology->cpus.count)
        return false;
    struct filter filter = {ABSENT, number_after(scope->placement, "numa:"),
                            number_after(scope->placement, "L3:")};
    VEC_EACH (kind, topology->kinds)
        if (scope->core_kind && text_equal(kind->name, scope->core_kind))
            filter.kind = (int)(kind - topology->kinds.items);
    *team = gather(topology, scope->placement, filter, (int)scope->threads, true);
    if (team->scope.threads == scope->threads &&
        text_equal(team->scope.core_kind, scope->core_kind))
        return true;
    team_free(team);
    return false;
}

void team_free(struct team *team)
{
    VEC_FREE(team->cpus);
}

const struct cpu *team_cpu(const struct topology *topology, const struct team *team, size_t member)
{
    return &topology->cpus.items[team->cpus.items[member]];
}

static bool same_members(const struct team *a, const struct team *b)
{
    if (a->scope.threads != b->scope.threads)
        return false;
    for (size_t i = 0; i < MIN((size_t)a->scope.threads, MIN(a->cpus.count, b->cpus.count)); i++)
        if (a->cpus.items[i] != b->cpus.items[i])
            return false;
    return true;
}

static void add_team(struct plan *plan, struct team team, bool surveyed)
{
    bool redundant = !team.cpus.count;
    VEC_EACH (other, plan->teams)
        redundant |= same_members(other, &team);
    team.surveyed = surveyed;
    if (redundant)
        team_free(&team);
    else
        VEC_PUSH(plan->teams, team);
}

static void add_lone_teams(const struct topology *topology, struct plan *plan)
{
    for (size_t kind = 0; kind < topology->kinds.count; kind++)
        add_team(plan, plan_lone_team(topology, (int)kind), true);
}

static int last_node(const struct topology *topology)
{
    int last = 0;
    VEC_EACH (cpu, topology->cpus)
        last = MAX(last, cpu->node);
    return last;
}

static void add_default_teams(const struct topology *topology, struct plan *plan)
{
    int limit = MIN(topology_thread_limit(topology), topology->cores);
    add_lone_teams(topology, plan);
    add_team(plan, gather(topology, "all", any_cpu, limit, false), false);
    for (int node = 0; node <= last_node(topology); node++)
        add_team(plan,
                 gather(topology, text_format("numa:%d", node),
                        (struct filter){ABSENT, node, ABSENT}, limit, false),
                 false);
    for (int kind = 0; kind < (int)topology->kinds.count; kind++)
        add_team(plan,
                 gather(topology, "kind", (struct filter){kind, ABSENT, ABSENT}, limit, false),
                 false);
    int l3 = topology->cpus.items[0].cache[LEVEL_L3];
    add_team(plan,
             gather(topology, text_format("L3:%d", l3), (struct filter){ABSENT, ABSENT, l3}, limit,
                    false),
             false);
    for (int threads = 2; threads < limit; threads *= 2)
        add_team(plan, gather(topology, "spread", any_cpu, threads, false), false);
}

static bool add_requested_teams(const struct topology *topology, const int_list *threads,
                                struct plan *plan, struct error *error)
{
    int limit = topology_thread_limit(topology), fewest = limit;
    VEC_EACH (count, *threads) {
        if (*count > limit)
            return BAD_INPUT(
                error, "--threads %d: only %s can run at once here (CPUs %s%s). Ask for fewer.",
                *count, text_count(limit, "thread"), topology->cpu_set,
                limit < (int)topology->cpus.count ? ", under a CPU quota" : "");
        fewest = MIN(fewest, *count);
    }
    if (fewest == 1)
        add_lone_teams(topology, plan);
    for (int count = 2; count <= limit; count++)
        VEC_EACH (wanted, *threads)
            if (*wanted == count)
                add_team(plan,
                         gather(topology, count >= topology->cores ? "all" : "spread", any_cpu,
                                count, true),
                         count == fewest);
    return true;
}

int team_sharers(const struct topology *topology, const struct team *team, size_t member, int level)
{
    const struct cpu *cpu = team_cpu(topology, team, member);
    int sharers = 0;
    for (size_t i = 0; i < (size_t)team->scope.threads; i++) {
        const struct cpu *other = team_cpu(topology, team, i);
        if (cpu->cache[level] != ABSENT)
            sharers += other->cache[level] == cpu->cache[level];
        else /* not reported: take the usual arrangement */
            sharers += level == LEVEL_L3 ? other->node == cpu->node : other->core == cpu->core;
    }
    return MAX(sharers, 1);
}

/*
 * Caches that resist streaming keep a part of any working set, so it should be eight times their
 * size. Touching new memory is slow in a VM, which caps that for the very large caches.
 */
size_t plan_dram_bytes(const struct topology *topology, const struct plan *plan,
                       const struct team *team)
{
    double cached = 0, threads = (double)team->scope.threads;
    for (size_t member = 0; member < (size_t)team->scope.threads; member++) {
        const struct cache *caches =
            topology->kinds.items[team_cpu(topology, team, member)->kind].caches;
        for (int level = LEVEL_L2; level < CACHE_LEVELS; level++)
            cached += fmax((double)caches[level].size_bytes, 0) /
                      team_sharers(topology, team, member, level);
    }
    double total = fmax(fmin(8 * cached, fmax(512 * MIB, 3 * cached)), 256 * MIB);
    return (size_t)fmax(total * plan->dram_scale / threads, MIB);
}

size_t plan_node_bytes(const struct topology *topology, const struct plan *plan, int node)
{
    size_t most = 0;
    VEC_EACH (team, plan->teams) {
        size_t threads = 0;
        for (size_t member = 0; member < (size_t)team->scope.threads; member++)
            threads += team_cpu(topology, team, member)->node == node;
        most = MAX(most, threads * plan_dram_bytes(topology, plan, team));
    }
    return most;
}

double plan_buffer_bytes(const struct topology *topology, const struct plan *plan)
{
    double bytes = 0;
    for (int node = 0; node <= last_node(topology); node++)
        bytes += (double)plan_node_bytes(topology, plan, node);
    return bytes;
}

bool plan_make(const struct topology *topology, const int_list *threads, struct plan *plan,
               struct error *error)
{
    *plan = (struct plan){.dram_scale = 1};
    if (!threads->count)
        add_default_teams(topology, plan);
    else if (!add_requested_teams(topology, threads, plan, error))
        return false;
    plan->dram_scale =
        fmin(1, 0.6 * topology->limits.memory_bytes / plan_buffer_bytes(topology, plan));
    return true;
}

bool plan_is_complete(const struct topology *topology, const int_list *threads)
{
    bool one = false, all = false;
    VEC_EACH (count, *threads) {
        one |= *count == 1;
        all |= *count >= MIN(topology_thread_limit(topology), topology->cores);
    }
    return !threads->count || (one && all);
}

void plan_free(struct plan *plan)
{
    VEC_EACH (team, plan->teams)
        team_free(team);
    VEC_FREE(plan->teams);
}
