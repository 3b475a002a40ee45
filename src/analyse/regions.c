#include "analyse/regions.h"

#include "util/text.h"

#define ROOFLINE_LAYOUT_ONLY_
#include "roofline.h"

/* Samples tell how many threads worked in a region only once there are this many. */
#define SAMPLES_FOR_THREADS 20

/*
 * A region that a worker opens lies, like the same region of the first thread, inside whatever is
 * around that one. 0 if the first thread has it in no place, or in several.
 */
static uint32_t parent_of(const struct regions *regions, uint32_t path)
{
    const struct region_path *own = &regions->paths.items[path];
    uint32_t parent = own->parent, places = 0;
    VEC_EACH (other, regions->paths) {
        if (!own->parent && own->from_worker && !other->from_worker && other->name == own->name) {
            parent = other->parent;
            places++;
        }
    }
    return places > 1 ? 0 : parent;
}

static void add_groups(struct groups *groups, uint32_t path, group_list *list)
{
    const struct regions *regions = &groups->recording->regions;
    for (; path; path = parent_of(regions, path)) {
        const char *name = regions->paths.items[path].name;
        uint32_t index = groups_find(groups, (uintptr_t)name, &(struct routine){0}),
                 parent = parent_of(regions, path);
        struct kernel *kernel = &groups->list.items[index].kernel;
        bool listed = false;
        VEC_EACH (earlier, *list)
            listed |= *earlier == index;
        if (!listed)
            VEC_PUSH(*list, index);
        kernel->name = name;
        if (parent && regions->paths.items[parent].name != name)
            kernel->region.parent = regions->paths.items[parent].name;
    }
}

static void classify(struct groups *groups, void *working, struct place place, uint32_t region,
                     group_list *list)
{
    if (region && hashmap_get(working, symbols_routine_at(groups->symbols, place).key) != NO_INDEX)
        add_groups(groups, region, list);
}

/* The markers time a region exactly. Only the number of threads in it comes from samples. */
static void time_region(const struct recording *recording, const struct region_time *time,
                        struct kernel *kernel)
{
    double runs = (double)recording->timings.count;
    bool threaded = recording->timings.items[0].outcome.threads > 1;
    kernel->entries = (int64_t)((double)time->calls / runs);
    kernel->seconds = time->seconds / runs;
    kernel->seconds_spread = NAN;
    if (!threaded || kernel->samples < SAMPLES_FOR_THREADS)
        kernel->cpu_seconds = time->thread_seconds / runs;
    kernel->threads = fmax(kernel->cpu_seconds / kernel->seconds, 1);
    /* With few samples, helpers without markers of their own could have gone unseen. */
    if (!threaded || kernel->samples >= SAMPLES_FOR_VERDICT)
        kernel->samples = ABSENT;
}

static void warn_of_misuse(const struct regions *regions, struct profile *profile)
{
    if (!regions->times.count)
        warnings_add(&profile->warnings, WARNING_NO_REGIONS,
                     "The program marked no region. Include roofline.h and call "
                     "roofline_begin and roofline_end, or leave out --by region.");
    if (regions->mismatches)
        warnings_add(&profile->warnings, WARNING_REGIONS_NOT_NESTED,
                     "%s of roofline_end did not name the innermost "
                     "open region of its thread. Regions must nest.",
                     text_count(regions->mismatches, "call"));
    if (regions->left_open && !profile->partial)
        warnings_add(&profile->warnings, WARNING_REGIONS_LEFT_OPEN,
                     "%s never ended, and lasted to the end of the run.",
                     text_count(regions->left_open, "region"));
    if (regions->dropped)
        warnings_add(
            &profile->warnings, WARNING_TOO_MANY_REGIONS,
            "Some regions were not recorded: the limits are %d in each thread, and %d threads.",
            ROOFLINE_NODES_ - 1, ROOFLINE_THREADS_);
}

void regions_add_kernels(const struct groups *functions, const struct hashmap *working,
                        struct profile *profile)
{
    const struct regions *regions = &functions->recording->regions;
    struct groups groups = {functions->recording, functions->symbols, .ranks = functions->ranks};
    group_list ignored = {0};
    for (uint32_t path = 1; path < regions->paths.count; path++)
        add_groups(&groups, path, &ignored);
    VEC_FREE(ignored);
    groups_fill(&groups, classify, (void *)working);
    VEC_EACH (group, groups.list) {
        struct kernel kernel = groups_take_kernel(&groups, group);
        kernel.kind = KERNEL_REGION;
        VEC_EACH (time, regions->times)
            if (time->name == kernel.name)
                time_region(groups.recording, time, &kernel);
        VEC_PUSH(profile->kernels, kernel);
    }
    warn_of_misuse(regions, profile);
    groups_free(&groups);
}
