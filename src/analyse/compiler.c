#include "analyse/compiler.h"

#include "util/text.h"

#include <string.h>

struct build compiler_read(const char *producer)
{
    static const char *const old[] = {"x86-64",   "x86-64-v2", "nocona", "core2",    "nehalem",
                                      "corei7",   "westmere",  "k8*",    "opteron*", "athlon*",
                                      "amdfam10", "barcelona", NULL},
                             *const shown[] = {"-O*",
                                               "-march=*",
                                               "-ffast-math",
                                               "-f*tree-vectorize",
                                               "-fno-vectorize",
                                               NULL};
    struct build build = {0};
    if (!producer)
        return build;
    const char *flags = strstr(producer, " -"), *level = NULL, *target = NULL, *vectors = NULL;
    bool has_avx = false,
         is_gcc = text_starts_with(producer, "GNU ") && !text_starts_with(producer, "GNU AS");
    build.summary =
        text_slice(producer, MIN(flags ? (size_t)(flags - producer) : strlen(producer), 60));
    for (const char *at = flags; at; at = strstr(at + 1, " -")) {
        const char *flag = text_slice(at + 1, strcspn(at + 1, " "));
        level = text_starts_with(flag, "-O") ? flag : level;
        target = text_starts_with(flag, "-march=") ? flag + strlen("-march=") : target;
        vectors = text_ends_with(flag, "vectorize") ? flag : vectors;
        has_avx |= text_starts_with(flag, "-mavx");
        if (text_matches_any(flag, shown) && strlen(build.summary) < 200)
            build.summary = text_format("%s %s", build.summary, flag);
    }
    build.summary = text_valid_utf8(build.summary);
    build.has_flags = flags && (is_gcc || strstr(producer, "clang"));
    /* The unit that link-time optimisation makes has the flags of the link. */
    build.unoptimised = build.has_flags && (level ? text_equal(level, "-O0")
                                                  : !text_starts_with(producer, "GNU GIMPLE"));
    build.vectorises = vectors ? !text_starts_with(vectors, "-fno")
                               : !is_gcc || text_equal(level, "-O3") || text_equal(level, "-Ofast");
    build.old_target = target && !has_avx && text_matches_any(target, old) ? target : NULL;
    return build;
}
