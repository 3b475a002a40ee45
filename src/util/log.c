#include "util/log.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static bool progress_shown, notes_silenced;

bool log_is_terminal(void)
{
    return isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

static void labelled(const char *label, const char *colour, const char *text)
{
    const char *no_colour = getenv("NO_COLOR");
    log_progress_end();
    if (log_is_terminal() && !(no_colour && *no_colour))
        label = text_format("\033[%sm%s\033[0m", colour, label);
    fprintf(stderr, "%s %s\n", label, text_printable(text));
}

void log_silence_notes(bool silent)
{
    notes_silenced = silent;
}

void log_note(const char *format, ...)
{
    if (notes_silenced)
        return;
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_line(text);
}

void log_line(const char *text)
{
    log_progress_end();
    fprintf(stderr, "%s\n", text_printable(text));
}

void log_warning(const char *text)
{
    labelled("warning:", "33", text);
}

void log_error(const char *text)
{
    labelled("roofline:", "1;31", text);
}

void log_progress(const char *format, ...)
{
    if (!log_is_terminal() || notes_silenced)
        return;
    char text[72];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%-*s", (int)sizeof text, text);
    progress_shown = true;
}

void log_progress_end(void)
{
    if (progress_shown)
        fprintf(stderr, "\r%72s\r", "");
    progress_shown = false;
}
