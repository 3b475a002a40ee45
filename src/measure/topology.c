#include "measure/topology.h"

#include "util/file.h"
#include "util/hashmap.h"
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <hwloc.h>
#include <string.h>

static const hwloc_obj_type_t cache_types[CACHE_LEVELS] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                                           HWLOC_OBJ_L3CACHE};

static int identity(hwloc_topology_t hwloc, hwloc_obj_type_t type, hwloc_obj_t pu)
{
    hwloc_obj_t object = hwloc_get_ancestor_obj_by_type(hwloc, type, pu);
    return object ? (int)object->logical_index : ABSENT;
}

static int node_of(hwloc_topology_t hwloc, hwloc_obj_t pu)
{
    hwloc_obj_t node = NULL;
    while ((node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node)))
        if (hwloc_bitmap_isset(node->cpuset, pu->os_index))
            return (int)node->os_index;
    return 0;
}

static int64_t or_absent(int64_t value)
{
    return value > 0 ? value : ABSENT;
}

static struct cache describe_cache(hwloc_topology_t hwloc, hwloc_obj_t pu, int level)
{
    struct cache cache = {level, NULL, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};
    hwloc_obj_t object = hwloc_get_ancestor_obj_by_type(hwloc, cache_types[level], pu);
    if (!object)
        return cache;
    cache.size_bytes = or_absent((int64_t)object->attr->cache.size);
    cache.line_bytes = or_absent(object->attr->cache.linesize);
    cache.ways = or_absent(object->attr->cache.associativity);
    int cores = hwloc_get_nbobjs_inside_cpuset_by_type(hwloc, object->cpuset, HWLOC_OBJ_CORE);
    cache.shared_by_cores = MAX(cores, 1);
    return cache;
}

/*
 * hwloc also tells apart cores that differ only in their turbo limit. Those share their roofs
 * here: a kind is a core type with its private cache sizes.
 */
static const char *kind_signature(hwloc_topology_t hwloc, hwloc_obj_t pu, int *rank,
                                  const char **type)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    const char *capacity = "";
    *rank = hwloc_cpukinds_get_by_cpuset(hwloc, pu->cpuset, 0);
    *type = NULL;
    if (*rank >= 0)
        hwloc_cpukinds_get_info(hwloc, (unsigned)*rank, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++) {
        if (!strcmp(infos[i].name, "CoreType"))
            *type = text_intern(infos[i].value);
        if (!strcmp(infos[i].name, "LinuxCapacity")) /* out of 1024; turbo limits differ by less */
            capacity = text_format("%ld", (strtol(infos[i].value, NULL, 10) + 128) / 256);
    }
    return text_format("%s %lld %lld", *type ? *type : capacity,
                       (long long)describe_cache(hwloc, pu, LEVEL_L1).size_bytes,
                       (long long)describe_cache(hwloc, pu, LEVEL_L2).size_bytes);
}

struct found_kind {
    const char *signature, *type;
    int rank;
    hwloc_obj_t first;
};
typedef VEC(struct found_kind) found_kinds;

static int find_kind(hwloc_topology_t hwloc, hwloc_obj_t pu, found_kinds *kinds)
{
    struct found_kind kind = {.first = pu};
    kind.signature = kind_signature(hwloc, pu, &kind.rank, &kind.type);
    VEC_EACH (known, *kinds)
        if (known->signature == kind.signature)
            return (int)(known - kinds->items);
    VEC_PUSH(*kinds, kind);
    return (int)kinds->count - 1;
}

static int fastest_first(const void *a, const void *b)
{
    const struct found_kind *x = a, *y = b;
    return x->rank != y->rank ? y->rank - x->rank : COMPARE(x->first->os_index, y->first->os_index);
}

static void add_kind(struct topology *topology, const struct found_kind *found, size_t kinds)
{
    struct core_kind *kind = VEC_GROW(topology->kinds, 1);
    if (kinds == 2 && found->type)
        kind->name = text_equal(found->type, "IntelAtom") ? "efficiency" : "performance";
    else if (kinds > 1)
        kind->name = text_format("kind%zu", topology->kinds.count - 1);
    for (int level = 0; level < CACHE_LEVELS; level++) {
        kind->caches[level] = describe_cache(topology->hwloc, found->first, level);
        kind->caches[level].core_kind = kind->name;
    }
}

static void add_cpu(struct topology *topology, hwloc_obj_t pu, int kind)
{
    hwloc_topology_t hwloc = topology->hwloc;
    struct cpu cpu = {.os_index = (int)pu->os_index, .node = node_of(hwloc, pu), .kind = kind};
    cpu.core = identity(hwloc, HWLOC_OBJ_CORE, pu);
    if (cpu.core == ABSENT)
        cpu.core = (int)pu->logical_index;
    for (int level = 0; level < CACHE_LEVELS; level++)
        cpu.cache[level] = identity(hwloc, cache_types[level], pu);
    bool new_node = true;
    VEC_EACH (other, topology->cpus) {
        cpu.sibling += other->core == cpu.core;
        new_node &= other->node != cpu.node;
    }
    topology->cores += cpu.sibling == 0;
    topology->nodes += new_node;
    VEC_PUSH(topology->cpus, cpu);
}

struct ranked_cpu {
    int key[6];
    struct cpu cpu;
};

static int by_key(const void *a, const void *b)
{
    const struct ranked_cpu *x = a, *y = b;
    for (size_t i = 0; i < COUNT_OF(x->key); i++)
        if (x->key[i] != y->key[i])
            return x->key[i] - y->key[i];
    return 0;
}

static void order_for_spreading(struct topology *topology)
{
    VEC(struct ranked_cpu) ranked = {0};
    VEC_EACH (cpu, topology->cpus) {
        int in_l2 = 0, in_l3 = 0, in_node = 0; /* how many came before it there */
        for (const struct cpu *other = topology->cpus.items; other < cpu; other++) {
            if (other->sibling != cpu->sibling || other->kind != cpu->kind ||
                other->node != cpu->node)
                continue;
            in_l2 +=
                other->cache[LEVEL_L2] == cpu->cache[LEVEL_L2] && cpu->cache[LEVEL_L2] != ABSENT;
            in_l3 += other->cache[LEVEL_L3] == cpu->cache[LEVEL_L3];
            in_node++;
        }
        VEC_PUSH(ranked,
                 (struct ranked_cpu){
                     {cpu->sibling, cpu->kind, in_l2, in_l3, in_node, cpu->os_index}, *cpu});
    }
    VEC_SORT(ranked, by_key);
    topology->cpus.count = 0;
    VEC_EACH (entry, ranked)
        VEC_PUSH(topology->cpus, entry->cpu);
    VEC_FREE(ranked);
}

static void list_cpus(struct topology *topology, hwloc_const_cpuset_t allowed)
{
    hwloc_topology_t hwloc = topology->hwloc;
    found_kinds kinds = {0};
    hwloc_obj_t pu = NULL;
    while ((pu = hwloc_get_next_obj_inside_cpuset_by_type(hwloc, allowed, HWLOC_OBJ_PU, pu)))
        find_kind(hwloc, pu, &kinds);
    VEC_SORT(kinds, fastest_first);
    VEC_EACH (kind, kinds)
        add_kind(topology, kind, kinds.count);
    while ((pu = hwloc_get_next_obj_inside_cpuset_by_type(hwloc, allowed, HWLOC_OBJ_PU, pu)))
        add_cpu(topology, pu, find_kind(hwloc, pu, &kinds));
    VEC_FREE(kinds);
    order_for_spreading(topology);

    hwloc_obj_t package = NULL;
    while ((package = hwloc_get_next_obj_covering_cpuset_by_type(hwloc, allowed, HWLOC_OBJ_PACKAGE,
                                                                 package)))
        topology->packages++;
    char *list = NULL;
    hwloc_bitmap_list_asprintf(&list, allowed);
    topology->cpu_set = text_intern(list ? list : "");
    free(list);
}

static const char *info(hwloc_topology_t hwloc, const char *name)
{
    for (hwloc_obj_t object = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0); object;
         object = object->parent)
        if (hwloc_obj_get_info_by_name(object, name))
            return hwloc_obj_get_info_by_name(object, name);
    return "";
}

/* From the whole machine, so that it does not change with the CPUs that a job is granted. */
static void identify(struct topology *topology)
{
    static const char *const facts[] = {"CPUVendor",      "CPUModel",       "CPUFamilyNumber",
                                        "CPUModelNumber", "CPUImplementer", "CPUPart"};
    hwloc_topology_t hwloc = topology->hwloc;
    const char *name = info(hwloc, "CPUModel");
    size_t length = strlen(name);
    while (length && name[length - 1] == ' ') /* AMD pads it */
        length--;
    topology->cpu_name = text_valid_utf8(
        length ? text_slice(name, length) : text_format("%s CPU", info(hwloc, "Architecture")));
    const char *all = text_format("%d", hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PU));
    ARRAY_EACH (fact, facts)
        all = text_format("%s/%s", all, info(hwloc, *fact));
    for (int level = 0; level < CACHE_LEVELS; level++)
        all = text_format(
            "%s/%lld", all,
            (long long)describe_cache(hwloc, hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0), level)
                .size_bytes);
    topology->hardware_id =
        text_format("%016llx", (unsigned long long)hash_bytes(all, strlen(all)));
}

bool topology_load(struct topology *topology, enum cpu_choice choice, struct error *error)
{
    *topology = (struct topology){.limits = {NAN, NAN}};
    if (hwloc_topology_init(&topology->hwloc) ||
        hwloc_topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
        hwloc_topology_load(topology->hwloc))
        return FAIL(error, "hwloc cannot describe this machine: %s. Check it with `lstopo`.",
                    strerror(errno));
    hwloc_cpuset_t allowed = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology->hwloc));
    if (topology_is_this_machine(topology)) {
        hwloc_cpuset_t bound = hwloc_bitmap_alloc();
        if (choice == CPUS_OF_THIS_PROCESS &&
            !hwloc_get_cpubind(topology->hwloc, bound, HWLOC_CPUBIND_THREAD) &&
            hwloc_bitmap_intersects(bound, allowed))
            hwloc_bitmap_and(allowed, allowed, bound);
        hwloc_bitmap_free(bound);
        topology->limits = limits_read("");
    }
    list_cpus(topology, allowed);
    hwloc_bitmap_free(allowed);
    if (!topology->cpus.count)
        return FAIL(error, "hwloc finds no CPU that this process may use. Check it with `lstopo`.");
    identify(topology);
    return true;
}

/* NULL if it is no list. hwloc allocates a bit for every number up to the highest. */
static hwloc_bitmap_t parse_cpu_set(const char *list)
{
    enum { MAX_DIGITS = 6 };
    if (!list || list[strspn(list, "0123456789,-")])
        return NULL;
    for (const char *at = list; *at; at++)
        if (strspn(at, "0123456789") > MAX_DIGITS ||
            (*at == '-' && (at == list || !isdigit(at[-1]) || !isdigit(at[1]))))
            return NULL;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (!hwloc_bitmap_list_sscanf(set, list))
        return set;
    hwloc_bitmap_free(set);
    return NULL;
}

bool topology_lies_within(const struct topology *topology, const char *cpu_set)
{
    hwloc_bitmap_t set = parse_cpu_set(cpu_set);
    bool within = set;
    VEC_EACH (cpu, topology->cpus)
        within = within && hwloc_bitmap_isset(set, (unsigned)cpu->os_index);
    hwloc_bitmap_free(set);
    return within;
}

bool topology_of_cpus(const struct topology *known, const char *cpu_set, struct topology *topology)
{
    *topology = (struct topology){
        .limits = {NAN, NAN}, .cpu_name = known->cpu_name, .hardware_id = known->hardware_id};
    hwloc_bitmap_t set = parse_cpu_set(cpu_set);
    if (set && !hwloc_topology_dup(&topology->hwloc, known->hwloc))
        list_cpus(topology, set);
    hwloc_bitmap_free(set);
    return topology->cpus.count;
}

bool topology_is_this_machine(const struct topology *topology)
{
    return hwloc_topology_is_thissystem(topology->hwloc);
}

const char *topology_governor(const struct topology *topology)
{
    return file_first_line(text_format("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor",
                                       topology->cpus.items[0].os_index));
}

bool topology_pin_thread(const struct topology *topology, int os_index)
{
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_only(set, (unsigned)os_index);
    bool pinned = !hwloc_set_cpubind(topology->hwloc, set, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(set);
    return pinned;
}

int topology_thread_limit(const struct topology *topology)
{
    return (int)fmax(1, fmin((double)topology->cpus.count, floor(topology->limits.cpus + 0.01)));
}

void topology_free(struct topology *topology)
{
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    VEC_FREE(topology->cpus);
    VEC_FREE(topology->kinds);
    topology->hwloc = NULL;
}
