#include "record/mpi/exchange.h"

#include "formats/document.h"
#include "util/file.h"
#include "util/text.h"

#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Process and CPU numbers of different nodes are kept apart by this much. */
#define NODE_STRIDE (1U << 22)

/* Records go as they lie in memory, between copies of one program; strings follow their record. */
static void put(FILE *out, const void *bytes, size_t size)
{
    fwrite(bytes, size, 1, out);
}

static void put_text(FILE *out, const char *text)
{
    fprintf(out, "%s%c", text ? text : "", 0);
}

#define PUT_EACH(out, item, vec, ...)              \
    do {                                           \
        put(out, &(vec).count, sizeof(vec).count); \
        VEC_EACH (item, vec) {                     \
            put(out, item, sizeof *item);          \
            __VA_ARGS__;                           \
        }                                          \
    } while (0)

static void write_evidence(FILE *out, const struct recording *recording, const struct error *cause)
{
    put(out, cause, sizeof *cause);
    put(out, &recording->count_samples, sizeof recording->count_samples);
    PUT_EACH(out, module, recording->modules.list, put_text(out, module->path);
             put_text(out, module->device_kernel));
    PUT_EACH(out, record, recording->opencl, );
    PUT_EACH(out, path, recording->regions.paths, put_text(out, path->name));
    PUT_EACH(out, time, recording->regions.times, put_text(out, time->name));
    PUT_EACH(out, site, recording->tally.sites, put_text(out, site->isa));
    PUT_EACH(out, outcome, recording->counted_runs, put_text(out, outcome->read_back));
    PUT_EACH(out, timing, recording->timings, put_text(out, timing->sampler);
             PUT_EACH(out, sample, timing->samples.kept, ));
}

bool exchange_leave(const char *folder, int run, const struct recording *recording,
                    const struct profile *profile, const struct error *cause, struct error *error)
{
    struct utsname system;
    struct buffer bytes;
    struct document summary = {.has_profile = true, .profile = *profile};
    uname(&system);
    const char *stem = text_format("%s/run%d-%s-%d", folder, run, system.nodename, getpid());
    summary.profile.total = kernel_blank();
    summary.profile.offload = profile_blank().offload;
    summary.profile.total.work = recording->no_work;
    summary.profile.machine.host = text_valid_utf8(system.nodename);
    write_evidence(buffer_open(&bytes), recording, cause);
    buffer_close(&bytes);
    bool ok = document_save(&summary, text_format("%s.yaml", stem), error) &&
              file_replace(text_format("%s.recording", stem), &bytes, error);
    buffer_free(&bytes);
    return ok;
}

static void list_ranks(const char *folder, int run, string_list *paths)
{
    glob_t found = {0};
    const char *escaped = "";
    for (const char *at = folder; *at; at++)
        escaped = text_format("%s%s%c", escaped, strchr("*?[\\", *at) ? "\\" : "", *at);
    glob(text_format("%s/run%d-*.recording", escaped, run), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        VEC_PUSH(*paths, text_intern(found.gl_pathv[i]));
    globfree(&found);
}

size_t exchange_count(const char *folder, int run)
{
    string_list paths = {0};
    list_ranks(folder, run, &paths);
    size_t count = paths.count;
    VEC_FREE(paths);
    return count;
}

struct merging {
    struct recording *recording;
    const char *at, *end;
    uint32_t node;
    VEC(uint32_t) modules, paths; /* our numbers for the rank's */
    bool timed, counted;          /* this run's entry exists */
};

static bool get(struct merging *merging, void *bytes, size_t size)
{
    if ((size_t)(merging->end - merging->at) < size)
        return false;
    memcpy(bytes, merging->at, size);
    merging->at += size;
    return true;
}

static const char *get_text(struct merging *merging)
{
    const char *text = merging->at;
    merging->at = MIN(text + strlen(text) + 1, merging->end);
    return *text ? text_intern(text) : NULL;
}

#define GET_EACH(merging, item)                                         \
    for (size_t left_ = 0, begun_ = get(merging, &left_, sizeof left_); \
         begun_ && left_-- && get(merging, &(item), sizeof(item));)

static void renumber(const struct merging *merging, struct place *place, uint32_t *region)
{
    place->module =
        place->module < merging->modules.count ? merging->modules.items[place->module] : 0;
    *region = *region < merging->paths.count ? merging->paths.items[*region] : 0;
}

static void merge_outcome(struct outcome *sum, const struct outcome *part)
{
    sum->seconds = fmax(sum->seconds, part->seconds);
    sum->held_seconds = fmax(sum->held_seconds, part->held_seconds);
    sum->translating_seconds = fmax(sum->translating_seconds, part->translating_seconds);
    sum->user_seconds += part->user_seconds;
    sum->system_seconds += part->system_seconds;
    sum->threads += part->threads;
    sum->processes += part->processes;
    sum->written_bytes += part->written_bytes;
    sum->read_back = part->read_back ? part->read_back : sum->read_back;
}

static void merge_regions(struct merging *merging, struct regions *longest)
{
    struct regions *regions = &merging->recording->regions;
    struct region_path path;
    struct region_time time;
    GET_EACH (merging, path) {
        const char *name = get_text(merging);
        uint32_t parent =
            path.parent < merging->paths.count ? merging->paths.items[path.parent] : 0;
        VEC_PUSH(merging->paths, merging->paths.count
                                     ? regions_path(regions, parent, name ? name : text_intern(""),
                                                    path.from_worker)
                                     : 0);
    }
    GET_EACH (merging, time) {
        const char *name = get_text(merging);
        name = name ? name : text_intern("");
        struct region_time *sum = regions_time(regions, name), *most = regions_time(longest, name);
        sum->seconds += fmax(time.seconds - most->seconds, 0);
        most->seconds = fmax(most->seconds, time.seconds);
        sum->thread_seconds += time.thread_seconds;
        sum->calls += time.calls;
    }
}

static void merge_timing(struct merging *merging, const struct timing *part)
{
    struct timing *sum = merging->timed ? &VEC_LAST(merging->recording->timings)
                                        : VEC_GROW(merging->recording->timings, 1);
    struct sample sample;
    merging->timed = true;
    sum->sampler = get_text(merging);
    sum->samples.lost += part->samples.lost;
    sum->samples.unseen_seconds += part->samples.unseen_seconds;
    sum->samples.queued_seconds += part->samples.queued_seconds;
    merge_outcome(&sum->outcome, &part->outcome);
    GET_EACH (merging, sample) {
        renumber(merging, &sample.place, &sample.region);
        sample.thread += merging->node * NODE_STRIDE;
        sample.process += merging->node * NODE_STRIDE;
        sample.cpu += merging->node * NODE_STRIDE;
        for (uint64_t copies = 1ULL << part->samples.halvings; copies > 0; copies--)
            samples_add(&sum->samples, sample);
    }
}

static void merge_evidence(struct merging *merging, struct regions *longest, struct error *cause)
{
    struct recording *recording = merging->recording;
    struct module module;
    struct device_record record;
    struct site site;
    struct outcome outcome;
    struct timing timing;
    int64_t count_samples = 0;
    merging->modules.count = merging->paths.count = 0;
    get(merging, cause, sizeof *cause);
    get(merging, &count_samples, sizeof count_samples);
    recording->count_samples += count_samples;
    GET_EACH (merging, module) {
        const char *path = get_text(merging);
        VEC_PUSH(merging->modules,
                 modules_find(&recording->modules, path ? path : UNKNOWN_MODULE, module.pid));
        const char *device_kernel = get_text(merging);
        if (device_kernel)
            recording->modules.list.items[VEC_LAST(merging->modules)].device_kernel = device_kernel;
    }
    GET_EACH (merging, record)
        VEC_PUSH(recording->opencl, record);
    merge_regions(merging, longest);
    GET_EACH (merging, site) {
        site.isa = get_text(merging);
        renumber(merging, &site.place, &site.region);
        tally_add(&recording->tally, &site);
    }
    GET_EACH (merging, outcome) {
        outcome.read_back = get_text(merging);
        merge_outcome(merging->counted ? &VEC_LAST(recording->counted_runs)
                                       : VEC_GROW(recording->counted_runs, 1),
                      &outcome);
        merging->counted = true;
    }
    GET_EACH (merging, timing)
        merge_timing(merging, &timing);
}

static uint32_t position_in(string_list *list, const char *text)
{
    VEC_EACH (known, *list)
        if (text_equal(*known, text))
            return (uint32_t)(known - list->items);
    VEC_PUSH(*list, text);
    return (uint32_t)list->count - 1;
}

/* The first rank speaks for all. The run that counted says how; the first says the rest. */
static void merge_summary(struct profile *part, bool first, struct recording *recording,
                          struct profile *profile)
{
    if (!profile->name) {
        *profile = *part;
        *part = (struct profile){0};
        part = profile;
    }
    if (first && part->method.flops) {
        profile->method.flops = part->method.flops;
        memcpy(profile->method.bytes, part->method.bytes, sizeof part->method.bytes);
        recording->no_work = part->total.work;
    }
    profile->unverified |= part->unverified;
    profile->partial |= part->partial;
    profile->exit_status = MAX(profile->exit_status, part->exit_status);
    warnings_merge(&profile->warnings, &part->warnings);
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct sample *)a)->seconds, ((const struct sample *)b)->seconds);
}

bool exchange_merge(const char *folder, int run, struct recording *recording, struct profile *profile,
                    struct error *cause)
{
    string_list paths = {0}, hosts = {0}, backends = {0};
    struct merging merging = {.recording = recording};
    struct regions longest = {0};
    list_ranks(folder, run, &paths);
    bool ok = paths.count || FAIL(cause,
                                  "no rank left a result in %s. Every node must see this folder, "
                                  "and roofline at the same path.",
                                  folder);
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct document summary;
        struct buffer bytes = {0};
        struct error rank_cause = {0};
        ok = document_load(path_with_extension(paths.items[i], ".yaml"), &summary, cause) &&
             file_read(paths.items[i], SIZE_MAX, &bytes, cause);
        if (ok) {
            merging.node = position_in(&hosts, summary.profile.machine.host);
            merging.at = bytes.bytes;
            merging.end = bytes.bytes + bytes.length;
            position_in(&backends, summary.profile.backend);
            merge_evidence(&merging, &longest, &rank_cause);
            /* The ranks that a launcher then kills are not the cause. */
            if (summary.profile.partial &&
                (!profile->partial || cause->status > STATUS_SIGNAL_BASE))
                *cause = rank_cause;
            merge_summary(&summary.profile, !i, recording, profile);
        }
        buffer_free(&bytes);
        document_free(&summary);
    }
    ok = ok && (backends.count == 1 ||
                FAIL(cause, "the ranks chose different back ends. Name one with --backend."));
    if (merging.timed)
        VEC_SORT(VEC_LAST(recording->timings).samples.kept, by_time);
    recording->ranks = (int64_t)paths.count;
    profile->nodes = hosts.count > 1 ? (int64_t)hosts.count : ABSENT;
    regions_free(&longest);
    VEC_FREE(merging.modules);
    VEC_FREE(merging.paths);
    VEC_FREE(backends);
    VEC_FREE(hosts);
    VEC_FREE(paths);
    return ok;
}
