/* Opens a file in the view that --by asks for, from the YAML itself or from a recording. */
#pragma once

#include "formats/document.h"
#include "recording/recording.h"

/* `variable` is an int that starts as BY_DEFAULT. */
#define VIEW_OPTION(variable)                                                                      \
    {                                                                                              \
        "by", 0, OPTION_CHOICE, &(variable), "UNIT", "what a kernel is, from the saved recording", \
            grouping_names                                                                         \
    }

/*
 * As document_load, but it takes recordings too. BY_DEFAULT gives the view that was first asked
 * for. A machine has no views, and opens as it is.
 */
bool views_load(const char *path, enum grouping grouping, struct document *document,
                struct error *error);
