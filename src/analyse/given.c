#include "analyse/given.h"

#include "formats/document.h"
#include "util/text.h"

#include <string.h>

static bool has_work(const struct work *work)
{
    bool any = work_operations(work) != ABSENT;
    ARRAY_EACH (bytes, work->bytes)
        any |= *bytes != ABSENT;
    return any;
}

bool given_load(const char *path, struct profile *given, struct error *error)
{
    struct document document;
    bool ok = document_load(path, &document, error);
    *given = document.profile;
    if (!document.has_profile)
        given->total = kernel_blank();
    /* An imported total is only the sum of its rows, which need not be the whole program. */
    if (given->kernels.count && given->kernels.items->kind == KERNEL_IMPORTED) {
        kernel_free(&given->total);
        given->total = kernel_blank();
    }
    VEC_EACH (kernel, given->kernels)
        if (ok && (kernel->rates_only || !has_work(&kernel->work)))
            ok = BAD_INPUT(error, "%s: %s has neither flops nor bytes", path, kernel->name);
    return ok && (given->kernels.count || has_work(&given->total.work) ||
                  BAD_INPUT(error,
                            "%s gives no counts. Write, say: kernels: [{name: f, flops: 2e9, "
                            "bytes: {DRAM: 24e9}}]",
                            path));
}

/* "solve" also names "solve(double*, int)". */
static bool is_named(const struct kernel *kernel, const char *name)
{
    return text_starts_with(kernel->name, name) && strchr("(", kernel->name[strlen(name)]);
}

static void replace_work(struct kernel *kernel, const struct work *work, struct method *method)
{
    kernel_free(kernel);
    kernel->work = kernel_blank().work;
    work_add(&kernel->work, work);
    kernel->counts_given = true;
    if (work->flops != ABSENT && !method->flops)
        method->flops = PROVENANCE_GIVEN;
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (work->bytes[level] != ABSENT && !method->bytes[level])
            method->bytes[level] = PROVENANCE_GIVEN;
}

void given_apply(const struct profile *given, struct profile *profile)
{
    VEC_EACH (source, given->kernels) {
        struct kernel *found = NULL;
        VEC_EACH (kernel, profile->kernels)
            if (!found && is_named(kernel, source->name))
                found = kernel;
        if (found)
            replace_work(found, &source->work, &profile->method);
        else
            warnings_add(&profile->warnings, WARNING_GIVEN_COUNTS_UNUSED,
                         "Counts were given for %s, but no kernel of "
                         "that name took any time. Was it inlined?",
                         source->name);
    }
    if (has_work(&given->total.work))
        replace_work(&profile->total, &given->total.work, &profile->method);
}
