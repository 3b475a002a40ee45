#include "record/mpi/exchange.h"

#include "recording/database.h"
#include "recording/merge.h"
#include "util/text.h"

#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

bool exchange_leave(const char *folder, int run, const struct recording *recording,
                    const struct profile *profile, const struct error *cause, struct error *error)
{
    struct utsname system;
    struct buffer bytes;
    struct recording own = *recording;
    uname(&system);
    own.header = *profile;
    own.header.machine.host = text_valid_utf8(system.nodename);
    own.cause = *cause;
    bool ok = database_encode(&own, &bytes, error) &&
              file_replace(text_format("%s/run%d-%s-%d.db", folder, run, system.nodename, getpid()),
                           &bytes, error);
    buffer_free(&bytes);
    return ok;
}

static void list_ranks(const char *folder, int run, string_list *paths)
{
    glob_t found = {0};
    const char *escaped = "";
    for (const char *at = folder; *at; at++)
        escaped = text_format("%s%s%c", escaped, strchr("*?[\\", *at) ? "\\" : "", *at);
    glob(text_format("%s/run%d-*.db", escaped, run), 0, NULL, &found);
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

/* The first rank speaks for all. The run that counted says how; the first says the rest. */
static void merge_header(const struct recording *part, bool first, struct recording *recording,
                         struct profile *profile, struct error *cause)
{
    const struct profile *header = &part->header;
    /* The ranks that a launcher then kills are not the cause. */
    if (header->partial && (!profile->partial || cause->status > STATUS_SIGNAL_BASE))
        *cause = part->cause;
    if (!profile->name)
        *profile = profile_copy_header(header);
    if (first && header->method.flops) {
        profile->method.flops = header->method.flops;
        memcpy(profile->method.bytes, header->method.bytes, sizeof header->method.bytes);
        recording->no_work = part->no_work;
    }
    profile->unverified |= header->unverified;
    profile->partial |= header->partial;
    profile->exit_status = MAX(profile->exit_status, header->exit_status);
    warnings_merge(&profile->warnings, &header->warnings);
}

bool exchange_merge(const char *folder, int run, struct recording *recording,
                    struct profile *profile, struct error *cause)
{
    string_list paths = {0};
    struct merge merge = {recording};
    const char *backend = NULL;
    list_ranks(folder, run, &paths);
    bool ok = paths.count || FAIL(cause,
                                  "no rank left a result in %s. Every node must see this folder, "
                                  "and roofline at the same path.",
                                  folder);
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct recording part;
        ok = database_load(paths.items[i], &part, cause) &&
             (!backend || text_equal(backend, part.header.backend) ||
              FAIL(cause, "the ranks chose different back ends. Name one with --backend."));
        if (ok) {
            backend = part.header.backend;
            merge_add(&merge, &part);
            merge_header(&part, !i, recording, profile, cause);
        }
        recording_free(&part);
    }
    size_t nodes = merge_finish(&merge);
    profile->nodes = nodes > 1 ? (int64_t)nodes : ABSENT;
    VEC_FREE(paths);
    return ok;
}

void exchange_leave_first_run(const char *folder, const struct first_run *first)
{
    struct buffer text = {0};
    struct error ignored;
    fprintf(buffer_open(&text), "%g %g %g %d\n", first->seconds, first->sampled_seconds,
            first->translating_seconds, first->launched_opencl);
    buffer_close(&text);
    file_replace(text_format("%s/first-run", folder), &text, &ignored);
    buffer_free(&text);
}

struct first_run exchange_first_run(const char *folder)
{
    struct first_run first = {0};
    char text[128], *at = text;
    if (file_read_start(text_format("%s/first-run", folder), text, sizeof text)) {
        first.seconds = strtod(at, &at);
        first.sampled_seconds = strtod(at, &at);
        first.translating_seconds = strtod(at, &at);
        first.launched_opencl = strtol(at, NULL, 10);
    }
    return first;
}
