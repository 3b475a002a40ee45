/*
 * Private mount and IPC namespaces, in which everything is read-only but for overlays on the
 * folders that the first run changed. A process of ours makes them, restores the journal there, and
 * stays to hold them open.
 */
#pragma once

#include "record/shield/journal.h"

struct overlay {
    pid_t holder; /* 0 if there is none */
    int lifeline; /* the holder ends when this closes */
    bool has_user_namespace;
};

/* `base` is a new folder for the overlays' layers. False if the kernel, or what the first run did,
 * rules an overlay out. */
bool overlay_open(struct overlay *overlay, const struct journal *journal, const char *base);
/* For the program's process, before its exec. */
bool overlay_enter(const struct overlay *overlay);
void overlay_close(struct overlay *overlay);
