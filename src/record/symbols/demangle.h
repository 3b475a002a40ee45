/* Symbols as their authors wrote them. */
#pragma once

#include <stdbool.h>

/* C++, Rust, and procedures of Fortran modules. Anything else comes back as it is. */
const char *demangle(const char *symbol);
/* Without the suffixes of a compiler's copies and parts: "f.constprop.0.cold" gives "f". */
const char *demangle_original(const char *symbol);
/* Whether a user who writes `name` means this symbol's function. Scopes, template arguments and
 * parameters may be left out, and so may the underscore that Fortran adds. */
bool demangle_is_called(const char *symbol, const char *name);
