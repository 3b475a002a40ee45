/* Finds the function that a place belongs to, in any kind of module. */
#pragma once

#include "record/symbols/image.h"
#include "recording/modules.h"

struct found_function {
    uint32_t module;
    uint32_t original; /* the first found that is the same to the programmer */
    uint64_t offset;   /* of its start */
    struct symbol symbol;
};

struct symbols {
    const struct modules *modules;
    struct module_symbols *by_module;
    VEC(struct found_function) found; /* in the order in which they were asked for */
    struct hashmap by_start, by_identity;
};

/* No module may be added afterwards. */
void symbols_open(struct symbols *symbols, const struct modules *modules);
void symbols_close(struct symbols *symbols);

/* Returns its position in `found`. */
uint32_t symbols_find(struct symbols *symbols, struct place place);
/* Demangled, or MODULE+0xADDRESS for stripped code. */
const char *symbols_name(const struct symbols *symbols, const struct found_function *function);
/* NULL unless the module is a readable ELF file. */
struct image *symbols_image(struct symbols *symbols, uint32_t module);
