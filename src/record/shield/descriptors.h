/*
 * The files, folders, sockets and devices that the program inherits. They are real, and share their
 * position with the shell, so the second run gets others in their place. Pipes are run/input.h's.
 */
#pragma once

#include "record/run/inherited.h"
#include "record/run/launch.h"
#include "record/shield/guard.h"

struct descriptor {
    struct inherited is;
    const char *path; /* NULL if it has none */
    int copy;         /* of a file without a path, as it was at the start; or -1 */
};

typedef VEC(struct descriptor) descriptor_list;

/* Before the first run. Has the journal keep the files that are open for writing. */
descriptor_list descriptors_survey(struct journal *journal);
/* Opens each anew in the guard's view, unless the launch has a replacement for it already. */
bool descriptors_replace(const descriptor_list *descriptors, const struct guard *guard,
                         struct launch *launch, struct error *error);
void descriptors_free(descriptor_list *descriptors);
