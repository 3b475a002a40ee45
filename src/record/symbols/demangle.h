/* Symbols as their authors wrote them. */
#pragma once

/* C++, Rust, and procedures of Fortran modules. Anything else comes back as it is. */
const char *demangle(const char *symbol);
/* Without the suffixes of a compiler's copies and parts: "f.constprop.0.cold" gives "f". */
const char *demangle_original(const char *symbol);
