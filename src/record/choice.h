/* Chooses the back end, and remembers why. */
#pragma once

#include "record/registry.h"

struct choice {
    const struct collector *backend; /* NULL if only times can be had */
    struct counting_offer offer;
    const char *reason;
};

/* Fails if the back end that was asked for by name cannot work here. */
bool choice_make(const struct counting_request *request, struct choice *choice,
                 struct error *error);
/* Moves on from a back end that turned out, for reason `why`, not to suit the program. */
void choice_fall_back(const struct counting_request *request, struct choice *choice,
                      const char *why);
void choice_close(struct choice *choice);
