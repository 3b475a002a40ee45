#include "record/symbols/demangle.h"

#include "util/text.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <string.h>

/* What stands between module and procedure: gfortran, then Intel's. */
static const struct {
    const char *prefix, *separator, *suffix;
} fortran_styles[] = {{"__", "_MOD_", ""}, {"", "_mp_", "_"}};

const char *demangle_original(const char *symbol)
{
    static const char *const suffixes[] = {
        ".cold*",    ".part.*", ".isra.*", ".constprop.*", ".lto_priv.*", ".localalias*", ".llvm.*",
        ".default*", ".arch_*", ".avx*",   ".fma*",        ".sse*",       "@*",           NULL};
    const char *end = symbol;
    while (*(end += strcspn(end, ".@")) && (end == symbol || !text_matches_any(end, suffixes)))
        end++;
    /* An OpenMP region keeps its mark: it is other code than the function around it. */
    return strstr(end, "._omp_fn") ? symbol : text_slice(symbol, (size_t)(end - symbol));
}

const char *demangle(const char *symbol)
{
    symbol = demangle_original(symbol);
    char *plain = cplus_demangle(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO);
    if (plain) {
        const char *name = text_valid_utf8(plain);
        free(plain);
        return name;
    }
    ARRAY_EACH (style, fortran_styles) {
        if (!text_starts_with(symbol, style->prefix) || !text_ends_with(symbol, style->suffix))
            continue;
        const char *module = symbol + strlen(style->prefix),
                   *separator = strstr(module, style->separator);
        const char *procedure = separator ? separator + strlen(style->separator) : "";
        if (strlen(procedure) > strlen(style->suffix))
            return text_valid_utf8(text_format("%.*s::%.*s", (int)(separator - module), module,
                                               (int)(strlen(procedure) - strlen(style->suffix)),
                                               procedure));
    }
    return text_valid_utf8(symbol);
}

/* Whether `name` is the end of `whole`, from the start of one of its scopes or after its type. */
static bool is_tail_of(const char *name, const char *whole)
{
    size_t start = strlen(whole) - strlen(name);
    return text_ends_with(whole, name) && (!start || strchr(": ", whole[start - 1]));
}

static void drop_template_arguments(char *name)
{
    int depth = 0;
    char *to = name;
    for (const char *at = name; *at; at++) {
        depth += *at == '<';
        if (!depth)
            *to++ = *at;
        depth -= depth && *at == '>';
    }
    *to = '\0';
}

/* Every symbol of the function has its own identifier in it, which spares demangling the others. */
static bool may_be_called(const char *symbol, const char *name)
{
    size_t end = strcspn(name, "<("), start = end;
    while (start > 0 && !strchr(": ~", name[start - 1]))
        start--;
    return text_starts_with(name + start, "operator") ||
           memmem(symbol, strlen(symbol), name + start, end - start);
}

bool demangle_is_called(const char *symbol, const char *name)
{
    if (text_equal(symbol, name))
        return true;
    /* A function is not entered at its cold part. */
    if (!may_be_called(symbol, name) || strstr(symbol, ".cold"))
        return false;
    const char *original = demangle_original(symbol);
    char *bare = cplus_demangle(original, DMGL_AUTO);
    bool fits = is_tail_of(name, demangle(symbol)) || (bare && is_tail_of(name, bare)) ||
                text_equal(original, text_format("%s_", name));
    if (bare)
        drop_template_arguments(bare);
    fits |= bare && is_tail_of(name, bare);
    free(bare);
    return fits;
}
