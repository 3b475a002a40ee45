/* Signal delivery: handlers see the program's own registers, and run translated. */
#pragma once

#include "record/translator/thread.h"

/* For a thread stopped with a signal on its way. Resumes it. */
bool signals_on_stop(struct thread *thread, int number, struct error *error);
