#include "record/naming.h"

#include "record/run/launch.h"
#include "util/file.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_NAME 100

static const char *const launchers[] = {"mpirun*", "mpiexec*",   "orterun", "srun",    "aprun",
                                        "jsrun",   "env",        "taskset", "numactl", "nice",
                                        "nohup",   "time",       "timeout", "stdbuf",  "setarch",
                                        "chrt",    "likwid-pin", NULL};
static const char *const interpreters[] = {
    "python", "python[0-9]*", "pypy*", "sh",      "bash",    "dash", "zsh",  "perl", "ruby",
    "node",   "nodejs",       "julia", "Rscript", "octave*", "lua*", "java", NULL};

static const char *as_file_name(const char *word, bool without_extension)
{
    const char *base = path_base(word);
    base = text_printable(without_extension ? path_with_extension(base, "") : base);
    base += strspn(base, ".-");
    return *base ? text_valid_utf8(text_slice(base, MIN(strlen(base), LONGEST_NAME))) : "program";
}

/* A launcher's options have values that look like anything, but only its program can be run. */
static char *const *launched_program(char *const *argv)
{
    for (argv++; *argv; argv++) {
        const char *path;
        struct error ignored;
        if (**argv != '-' && launch_find_program(*argv, &path, &ignored))
            return argv;
    }
    return NULL;
}

static const char *script_of(char *const *argv)
{
    for (char *const *word = argv + 1; *word; word++) {
        if (text_equal(*word, "-m") && word[1])
            return as_file_name(word[1], false);
        if ((text_equal(*word, "-c") || text_equal(*word, "-e")))
            break;
        if ((text_equal(*word, "-cp") || text_equal(*word, "-classpath")) && word[1])
            word++;
        else if (**word != '-' && (file_is_regular(*word) || text_equal(path_base(*argv), "java")))
            return as_file_name(*word, file_is_regular(*word));
    }
    return as_file_name(*argv, false);
}

const char *naming_for_command(char *const *argv)
{
    static const char *const scripts[] = {"*.py", "*.sh", "*.js", "*.jl",
                                          "*.pl", "*.rb", "*.R",  NULL};
    while (text_matches_any(path_base(*argv), launchers) && launched_program(argv))
        argv = launched_program(argv);
    if (text_matches_any(path_base(*argv), interpreters))
        return script_of(argv);
    return as_file_name(*argv, text_matches_any(*argv, scripts));
}
