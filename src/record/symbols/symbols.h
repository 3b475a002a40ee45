/* Names the function that a place belongs to, in any kind of module. */
#pragma once

#include "recording/modules.h"
#include "record/symbols/image.h"

struct symbols {
    const struct modules *modules;
    struct module_symbols *by_module;
};

struct routine {
    uint64_t key; /* equal for one function in every run */
    uint32_t module;
    struct function function;
};

/* No module may be added afterwards. */
void symbols_open(struct symbols *symbols, const struct modules *modules);
void symbols_close(struct symbols *symbols);

struct routine symbols_routine_at(struct symbols *symbols, struct place place);
/* Demangled, or MODULE+0xOFFSET for stripped code. */
const char *symbols_name(const struct symbols *symbols, const struct routine *routine);
/* NULL unless the module is a readable ELF file. */
struct image *symbols_image(struct symbols *symbols, uint32_t module);
