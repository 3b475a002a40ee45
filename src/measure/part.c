#include "measure/part.h"

#include "measure/measure.h"
#include "model/roofs.h"
#include "util/text.h"

#define MAX_KINDS 8

/* What a team has that bandwidth depends on. */
struct shape {
    int as_fast_as[MAX_KINDS]; /* its threads on each kind of core or a faster one */
    int caches[CACHE_LEVELS], nodes;
};

/* A team that was measured, or that would be measured on the part. */
struct group {
    struct scope scope;
    struct shape shape;
    int first_cpu;
};
typedef VEC(struct group) group_list;

struct narrowing {
    const struct topology *part;
    struct topology whole; /* kinds are numbered and named as here */
    const struct device *saved;
    group_list measured, wanted;
    int most_threads; /* of any wanted team */
    unsigned kinds;   /* a bit for each that the part has */
    unsigned bounded; /* a bit for each level that has a bound in place of a measurement */
};

static const struct cpu *cpu_numbered(const struct topology *topology, int os_index)
{
    VEC_EACH (cpu, topology->cpus)
        if (cpu->os_index == os_index)
            return cpu;
    return NULL;
}

static int threads_at_once(double cores, double quota)
{
    return (int)fmax(1, fmin(cores, floor(quota + 0.01)));
}

bool part_is_covered(const struct topology *part, const struct machine *whole)
{
    return whole->source == MACHINE_MEASURED && whole->topology.cores > 0 &&
           text_equal(whole->hardware_id, part->hardware_id) &&
           text_equal(whole->cpu, part->cpu_name) &&
           topology_lies_within(part, whole->topology.cpu_set) &&
           threads_at_once((double)whole->topology.cores, whole->topology.cpu_quota) >=
               threads_at_once(part->cores, part->limits.cpus);
}

bool part_is_smaller(const struct topology *part, const struct machine *whole)
{
    return part_is_covered(part, whole) &&
           (!text_equal(part->cpu_set, whole->topology.cpu_set) ||
            threads_at_once(part->cores, part->limits.cpus) <
                threads_at_once((double)whole->topology.cores, whole->topology.cpu_quota));
}

/* `team` is one of `topology`, which is the whole or the part. */
static struct group group_of(const struct narrowing *narrowing, const struct topology *topology,
                             const struct team *team)
{
    struct group group = {team->scope, .first_cpu = team_cpu(topology, team, 0)->os_index};
    for (size_t member = 0; member < (size_t)team->scope.threads; member++) {
        const struct cpu *cpu = team_cpu(topology, team, member);
        for (int kind = cpu_numbered(&narrowing->whole, cpu->os_index)->kind; kind < MAX_KINDS;
             kind++)
            group.shape.as_fast_as[kind]++;
        bool new_node = true, new_cache[CACHE_LEVELS] = {true, true, true};
        for (size_t earlier = 0; earlier < member; earlier++) {
            const struct cpu *other = team_cpu(topology, team, earlier);
            new_node &= other->node != cpu->node;
            for (int level = 0; level < CACHE_LEVELS; level++)
                new_cache[level] &= other->cache[level] != cpu->cache[level];
        }
        group.shape.nodes += new_node;
        for (int level = 0; level < CACHE_LEVELS; level++)
            group.shape.caches[level] += new_cache[level];
    }
    return group;
}

static bool same_scope(const struct scope *a, const struct scope *b)
{
    return a->threads == b->threads && text_equal(a->placement, b->placement) &&
           text_equal(a->core_kind, b->core_kind);
}

static void list_groups(struct narrowing *narrowing)
{
    VEC_EACH (ceiling, narrowing->saved->measured.memory) {
        bool known = false;
        VEC_EACH (group, narrowing->measured)
            known |= same_scope(&group->scope, &ceiling->scope);
        struct team team;
        if (known || !plan_team_of_scope(&narrowing->whole, &ceiling->scope, &team))
            continue;
        VEC_PUSH(narrowing->measured, group_of(narrowing, &narrowing->whole, &team));
        team_free(&team);
    }
    struct plan plan;
    struct error ignored;
    plan_make(narrowing->part, &(int_list){0}, &plan, &ignored);
    VEC_EACH (team, plan.teams) {
        VEC_PUSH(narrowing->wanted, group_of(narrowing, narrowing->part, team));
        narrowing->most_threads = MAX(narrowing->most_threads, (int)team->scope.threads);
    }
    plan_free(&plan);
}

/* One die can have a larger cache than its neighbour, and only one core of a kind was swept. */
static bool has_the_same_caches(const struct narrowing *narrowing)
{
    VEC_EACH (cpu, narrowing->part->cpus) {
        const struct core_kind
            *own = &narrowing->part->kinds.items[cpu->kind],
            *swept =
                &narrowing->whole.kinds.items[cpu_numbered(&narrowing->whole, cpu->os_index)->kind];
        for (int level = 0; level < CACHE_LEVELS; level++)
            if (own->caches[level].size_bytes != swept->caches[level].size_bytes)
                return false;
    }
    return true;
}

/* Whether the part has that kind of core. If so, its name becomes the one that it has there. */
static bool adopt_kind(const struct narrowing *narrowing, const char **name)
{
    if (!*name) /* all are alike, or all ran together */
        return narrowing->kinds == (1U << narrowing->whole.kinds.count) - 1;
    VEC_EACH (cpu, narrowing->part->cpus) {
        int kind = cpu_numbered(&narrowing->whole, cpu->os_index)->kind;
        if (text_equal(narrowing->whole.kinds.items[kind].name, *name)) {
            *name = narrowing->part->kinds.items[cpu->kind].name;
            return true;
        }
    }
    return false;
}

/* For what grows with the cores wherever they lie. model/roofs.h scales it to other counts. */
static bool adopt_scope(const struct narrowing *narrowing, struct scope *scope)
{
    return scope->threads <= narrowing->most_threads && adopt_kind(narrowing, &scope->core_kind);
}

static void keep_compute(const struct narrowing *narrowing, const compute_ceilings *saved,
                         compute_ceilings *kept)
{
    VEC_EACH (original, *saved) {
        struct compute_ceiling ceiling = *original;
        if (adopt_scope(narrowing, &ceiling.scope))
            VEC_PUSH(*kept, ceiling);
    }
}

static void keep_private_levels(const struct narrowing *narrowing, const memory_ceilings *saved,
                                memory_ceilings *kept)
{
    VEC_EACH (original, *saved) {
        struct memory_ceiling ceiling = *original;
        if (roofs_level_is_private(narrowing->saved, ceiling.level) &&
            adopt_scope(narrowing, &ceiling.scope))
            VEC_PUSH(*kept, ceiling);
    }
}

/*
 * How many copies of a measured team it takes to have as many cores, caches and memory controllers
 * as the wanted one. Bandwidth grows no faster than those do, so that many times its rate is an
 * upper bound.
 */
static double copies_needed(const struct shape *wanted, const struct shape *measured)
{
    double copies = fmax(1, (double)wanted->nodes / measured->nodes);
    for (int level = 0; level < CACHE_LEVELS; level++)
        copies = fmax(copies, (double)wanted->caches[level] / measured->caches[level]);
    for (int kind = 0; kind < MAX_KINDS; kind++)
        if (wanted->as_fast_as[kind])
            copies =
                measured->as_fast_as[kind]
                    ? fmax(copies, (double)wanted->as_fast_as[kind] / measured->as_fast_as[kind])
                    : INFINITY;
    return copies;
}

static bool are_alike(const struct shape *a, const struct shape *b)
{
    return copies_needed(a, b) == 1 && copies_needed(b, a) == 1;
}

static double best_rate(const struct device *device, const struct scope *scope, int level)
{
    double best = NAN;
    VEC_EACH (ceiling, device->measured.memory)
        if (ceiling->level == level && same_scope(&ceiling->scope, scope))
            best = fmax(best, ceiling->rate.best);
    return best;
}

/* A team that is alike, and best of all on the same NUMA node; else the one with the lowest bound.
 */
static const struct group *basis_for(const struct narrowing *narrowing, const struct group *wanted,
                                     int level)
{
    const struct group *alike = NULL, *tightest = NULL;
    int node = cpu_numbered(&narrowing->whole, wanted->first_cpu)->node;
    double lowest = INFINITY;
    VEC_EACH (group, narrowing->measured) {
        double bound = best_rate(narrowing->saved, &group->scope, level) *
                       copies_needed(&wanted->shape, &group->shape);
        bool same_node = cpu_numbered(&narrowing->whole, group->first_cpu)->node == node;
        if (isfinite(bound) && are_alike(&wanted->shape, &group->shape) && (!alike || same_node))
            alike = group;
        /* Nodes can differ in their memory channels, so one that is saturated bounds no other. */
        if (bound < lowest && (!text_starts_with(group->scope.placement, "numa:") ||
                               (same_node && wanted->shape.nodes == 1))) {
            lowest = bound;
            tightest = group;
        }
    }
    return alike ? alike : tightest;
}

static struct memory_ceiling bound_from(const struct memory_ceiling *measured, double copies)
{
    struct memory_ceiling bound =
        memory_ceiling_of_rate(measured->level, measured->rate.best * copies);
    bound.pattern = measured->pattern;
    bound.read = measured->read * copies;
    bound.written = measured->written * copies;
    bound.requested = measured->requested * copies;
    bound.access_bytes = measured->access_bytes;
    return bound;
}

static void add_shared_level(struct narrowing *narrowing, const struct group *wanted, int level,
                             memory_ceilings *kept)
{
    const struct group *basis = basis_for(narrowing, wanted, level);
    if (!basis)
        return;
    bool alike = are_alike(&wanted->shape, &basis->shape);
    narrowing->bounded |= alike ? 0 : 1U << level;
    VEC_EACH (ceiling, narrowing->saved->measured.memory) {
        if (ceiling->level != level || !same_scope(&ceiling->scope, &basis->scope))
            continue;
        VEC_PUSH(*kept, alike ? *ceiling
                              : bound_from(ceiling, copies_needed(&wanted->shape, &basis->shape)));
        VEC_LAST(*kept).scope = wanted->scope;
    }
}

/* The saved clock is that of the fastest kind of core, which the part may lack. */
static double clock_of(const struct narrowing *narrowing, const struct device *device)
{
    struct compute_roof peak =
        roofs_compute(&device->measured.compute, PRECISION_FP64, NULL, ABSENT, 1);
    return narrowing->kinds & 1 || !peak.source ? narrowing->saved->clock_ghz
                                                : peak.source->rate.clock_ghz;
}

static struct device narrow_device(struct narrowing *narrowing)
{
    const struct device *saved = narrowing->saved;
    struct device device = device_blank(saved->id);
    keep_compute(narrowing, &saved->measured.compute, &device.measured.compute);
    keep_compute(narrowing, &saved->ideal.compute, &device.ideal.compute);
    keep_private_levels(narrowing, &saved->measured.memory, &device.measured.memory);
    keep_private_levels(narrowing, &saved->ideal.memory, &device.ideal.memory);
    VEC_EACH (wanted, narrowing->wanted)
        for (int level = 0; level < LEVEL_COUNT; level++)
            if (!roofs_level_is_private(saved, level))
                add_shared_level(narrowing, wanted, level, &device.measured.memory);
    VEC_EACH (original, saved->caches) {
        struct cache cache = *original;
        if (adopt_kind(narrowing, &cache.core_kind))
            VEC_PUSH(device.caches, cache);
    }
    VEC_EACH (original, saved->sweep) {
        struct sweep_point point = *original;
        if (adopt_kind(narrowing, &point.core_kind))
            VEC_PUSH(device.sweep, point);
    }
    device.clock_ghz = clock_of(narrowing, &device);
    device.fma_latency_seconds = saved->fma_latency_seconds;
    if (narrowing->kinds & 1) {
        device.core = saved->core;
        core_unshare(&device.core);
    }
    return device;
}

static void describe_part(const struct narrowing *narrowing, struct machine *machine)
{
    const char *measured_cpu_set = machine->topology.measured_cpu_set
                                       ? machine->topology.measured_cpu_set
                                       : machine->topology.cpu_set;
    struct machine host = measure_describe_host(narrowing->part);
    machine->name = host.name;
    machine->topology = host.topology;
    machine->topology.measured_cpu_set = measured_cpu_set;
    size_t kept = 0;
    VEC_EACH (warning, machine->warnings)
        if (warning->code != WARNING_CPU_QUOTA)
            machine->warnings.items[kept++] = *warning;
    machine->warnings.count = kept;
    measure_warn_of_quota(narrowing->part, machine);
    string_list levels = {0};
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (narrowing->bounded & 1U << level)
            VEC_PUSH(levels, level_names[level]);
    if (levels.count)
        warnings_add(
            &machine->warnings, WARNING_CEILINGS_BOUNDED,
            "Some roofs of %s are upper bounds, since no cores that lie like those of CPUs %s "
            "were measured together. `roofline measure` on these CPUs gives exact ones.",
            text_join(&levels, " and "), narrowing->part->cpu_set);
    VEC_FREE(levels);
}

bool part_narrow(const struct topology *part, struct machine *machine)
{
    struct narrowing narrowing = {part, .saved = machine_device(machine, "cpu")};
    bool ok = narrowing.saved && part_is_covered(part, machine) &&
              topology_of_cpus(part, machine->topology.cpu_set, &narrowing.whole) &&
              narrowing.whole.kinds.count <= MAX_KINDS && has_the_same_caches(&narrowing);
    if (ok) {
        VEC_EACH (cpu, part->cpus)
            narrowing.kinds |= 1U << cpu_numbered(&narrowing.whole, cpu->os_index)->kind;
        list_groups(&narrowing);
        struct device device = narrow_device(&narrowing),
                      *place = &machine->devices.items[narrowing.saved - machine->devices.items];
        ok = device.measured.compute.count &&
             !isnan(roofs_memory(&device, LEVEL_DRAM, ABSENT, 1).both);
        device_free(ok ? place : &device);
        if (ok) {
            *place = device;
            describe_part(&narrowing, machine);
        }
    }
    VEC_FREE(narrowing.measured);
    VEC_FREE(narrowing.wanted);
    topology_free(&narrowing.whole);
    return ok;
}
