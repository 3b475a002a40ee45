/* The few system calls that matter to the translator. All others run at full speed. */
#pragma once

#include "record/translator/tracees.h"

/* For the child, before exec. The filter acts only on calls that come from the arena. */
bool syscalls_install_filter(const struct counted_run *run, bool has_window);

/* Both resume the thread, whose registers have been read. */
bool syscalls_on_entry(struct tracees *tracees, struct thread *thread);

bool syscalls_on_exit(struct thread *thread, struct error *error);
