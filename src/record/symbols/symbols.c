#include "record/symbols/symbols.h"

#include "record/symbols/demangle.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <string.h>

struct module_symbols {
    bool opened;
    uint64_t identity; /* equal for one file in every run */
    struct image *image;
    struct hashmap by_original_name;
    VEC(struct symbol) generated; /* in the order written, so later ones cover earlier ones */
};

void symbols_open(struct symbols *symbols, const struct modules *modules)
{
    *symbols =
        (struct symbols){modules, alloc_zeroed(modules->list.count, sizeof *symbols->by_module)};
}

void symbols_close(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->modules->list.count; i++) {
        image_close(symbols->by_module[i].image);
        VEC_FREE(symbols->by_module[i].generated);
        hashmap_free(&symbols->by_module[i].by_original_name);
    }
    free(symbols->by_module);
    VEC_FREE(symbols->found);
    hashmap_free(&symbols->by_start);
    hashmap_free(&symbols->by_identity);
}

/* JITs list their code in /tmp/perf-PID.map, as lines of "START SIZE NAME" in hexadecimal. */
static void read_perf_map(struct module_symbols *own, const struct module *module)
{
    struct buffer text;
    struct error ignored;
    const char *path = module->fd >= 0 ? text_format("/proc/self/fd/%d", module->fd)
                                       : text_format("/tmp/perf-%d.map", module->pid);
    if (!file_is_regular(path) || !file_read(path, (size_t)1 << 30, &text, &ignored))
        return;
    char *rest = text.bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
        if (size && *line == ' ')
            VEC_PUSH(own->generated, (struct symbol){start, start + size, text_intern(line + 1)});
    }
    buffer_free(&text);
}

static uint64_t name_key(const char *name)
{
    return hash_bytes(name, strlen(name));
}

static struct module_symbols *opened(struct symbols *symbols, uint32_t index)
{
    struct module_symbols *own = &symbols->by_module[index];
    const struct module *module = &symbols->modules->list.items[index];
    if (own->opened)
        return own;
    if (module->kind == MODULE_FILE && (module->fd >= 0 || file_is_regular(module->path)))
        own->image =
            image_open(module->path, module->fd < 0 ? -1 : fcntl(module->fd, F_DUPFD_CLOEXEC, 0));
    if (module->kind == MODULE_GENERATED)
        read_perf_map(own, module);
    own->identity = own->image ? image_identity(own->image) : 0;
    own->identity = own->identity ? own->identity : name_key(module->path);
    own->opened = true;
    return own;
}

struct image *symbols_image(struct symbols *symbols, uint32_t module)
{
    return opened(symbols, module)->image;
}

/* Static functions of two files can share a name, but not a declaration. */
static bool are_copies(struct image *image, const struct symbol *a, const struct symbol *b)
{
    if (text_equal(a->name, b->name))
        return false;
    struct source_position first = debug_info_declaration(image_debug_info(image), a->start),
                           second = debug_info_declaration(image_debug_info(image), b->start);
    return text_equal(first.file, second.file) && first.line == second.line;
}

/* For a function that is about to be added to `found`. */
static uint32_t original_of(struct symbols *symbols, struct module_symbols *own,
                            const struct symbol *symbol)
{
    uint32_t next = (uint32_t)symbols->found.count;
    uint64_t identity = own->image     ? hash_mix(own->identity ^ symbol->start)
                        : symbol->name ? name_key(symbol->name)
                                       : own->identity;
    uint32_t original = hashmap_get(&symbols->by_identity, identity);
    if (own->image && symbol->name) {
        uint64_t name = name_key(demangle_original(symbol->name));
        uint32_t namesake = hashmap_get(&own->by_original_name, name);
        if (namesake == NO_INDEX)
            hashmap_put(&own->by_original_name, name, next);
        else if (original == NO_INDEX &&
                 are_copies(own->image, &symbols->found.items[namesake].symbol, symbol))
            original = symbols->found.items[namesake].original;
    }
    original = original == NO_INDEX ? next : original;
    hashmap_put(&symbols->by_identity, identity, original);
    return original;
}

static struct symbol generated_at(const struct module_symbols *own, uint64_t address)
{
    for (size_t i = own->generated.count; i-- > 0;)
        if (address >= own->generated.items[i].start && address < own->generated.items[i].end)
            return own->generated.items[i];
    return (struct symbol){0};
}

uint32_t symbols_find(struct symbols *symbols, struct place place)
{
    struct module_symbols *own = opened(symbols, place.module);
    uint64_t address = own->image ? image_address(own->image, place.offset) : place.offset;
    struct symbol symbol =
        own->image ? image_function_at(own->image, address) : generated_at(own, address);
    uint64_t key = hash_mix(hash_mix(symbol.start) ^ symbol.end) + place.module;
    uint32_t index = hashmap_get(&symbols->by_start, key);
    if (index != NO_INDEX)
        return index;
    hashmap_put(&symbols->by_start, key, (uint32_t)symbols->found.count);
    VEC_PUSH(symbols->found,
             (struct found_function){
                 place.module, original_of(symbols, own, &symbol),
                 place.offset - MIN(address - symbol.start, (uint64_t)place.offset), symbol});
    return (uint32_t)symbols->found.count - 1;
}

const char *symbols_name(const struct symbols *symbols, const struct found_function *function)
{
    const struct module *module = &symbols->modules->list.items[function->module];
    if (function->symbol.name)
        return module->kind == MODULE_FILE ? demangle(function->symbol.name)
                                           : text_valid_utf8(function->symbol.name);
    if (!symbols->by_module[function->module].image)
        return text_valid_utf8(path_base(module->path));
    return text_valid_utf8(text_format("%s+0x%llx", path_base(module->path),
                                       (unsigned long long)function->symbol.start));
}
