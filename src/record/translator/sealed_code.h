/*
 * Writable code checks its bytes on each run, which triples the time of a generated numerical
 * kernel. So the second run takes the right to write away from pages that hold hot, long blocks. A
 * write then faults, and gets that page back for good.
 */
#pragma once

#include "record/translator/thread.h"

/* For a time sample. It may interrupt the thread. */
void sealed_code_on_sample(struct thread *thread, uint64_t address);
/* For an interrupted thread that wants a seal, once its registers are its own. */
void sealed_code_seal(struct thread *thread);
/* Whether a signal is the fault of a write to a sealed page. The write may then be tried again. */
bool sealed_code_on_signal(struct thread *thread, int number);
/* The program unmaps or reprotects the range itself. */
void sealed_code_drop(struct space *space, uint64_t start, uint64_t length);
void sealed_code_inherit(struct space *child, const struct space *parent);
