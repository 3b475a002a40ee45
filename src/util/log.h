/* Messages to the person, all on standard error. Text is made printable on the way out. */
#pragma once

#include "util/alloc.h"

void log_note(const char *format, ...) PRINTF_LIKE(1, 2);
/* For all ranks of a job but one. Warnings and errors still show. */
void log_silence_notes(bool silent);
void log_warning(const char *text);
void log_error(const char *text);

/* One line that the next message replaces. Shown on a terminal only. */
void log_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void log_progress_end(void);
/* Whether standard error is a terminal that can show that line. */
bool log_is_terminal(void);
/* A whole line, even while notes are silenced. */
void log_line(const char *text);
