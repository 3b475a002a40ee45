#include "record/symbols/symbols.h"

#include "record/symbols/demangle.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <string.h>

struct module_symbols {
    bool opened;
    uint64_t path_key;
    struct image *image;
    VEC(struct routine) routines;
    struct hashmap routine_by_start, routine_by_name;
    VEC(struct function) generated; /* in the order written, so later ones cover earlier ones */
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
        VEC_FREE(symbols->by_module[i].routines);
        hashmap_free(&symbols->by_module[i].routine_by_start);
        hashmap_free(&symbols->by_module[i].routine_by_name);
    }
    free(symbols->by_module);
}

/* JITs list their code in /tmp/perf-PID.map, as lines of "START SIZE NAME" in hexadecimal. */
static void read_perf_map(struct module_symbols *own, pid_t pid)
{
    struct buffer text;
    struct error ignored;
    const char *path = text_format("/tmp/perf-%d.map", pid);
    if (!file_is_regular(path) || !file_read(path, (size_t)1 << 30, &text, &ignored))
        return;
    char *rest = text.bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
        if (size && *line == ' ')
            VEC_PUSH(own->generated, (struct function){start, start + size, text_intern(line + 1)});
    }
    buffer_free(&text);
}

static struct module_symbols *opened(struct symbols *symbols, uint32_t index)
{
    struct module_symbols *own = &symbols->by_module[index];
    const struct module *module = &symbols->modules->list.items[index];
    if (!own->opened && module->kind == MODULE_FILE &&
        (module->fd >= 0 || file_is_regular(module->path)))
        own->image =
            image_open(module->path, module->fd < 0 ? -1 : fcntl(module->fd, F_DUPFD_CLOEXEC, 0));
    if (!own->opened && module->kind == MODULE_GENERATED)
        read_perf_map(own, module->pid);
    own->opened = true;
    return own;
}

struct image *symbols_image(struct symbols *symbols, uint32_t module)
{
    return opened(symbols, module)->image;
}

static uint64_t name_key(const char *name)
{
    return hash_bytes(name, strlen(name));
}

/* Static functions of two files can share a name, but not a declaration. */
static bool are_copies(struct image *image, const struct function *a, const struct function *b)
{
    struct source_position first = image_declaration(image, a->start),
                           second = image_declaration(image, b->start);
    return !text_equal(a->symbol, b->symbol) && text_equal(first.file, second.file) &&
           first.line == second.line;
}

/* The copies and parts that a compiler makes of one function share a key. */
static struct routine routine_in_image(struct module_symbols *own, struct routine routine)
{
    uint32_t index = hashmap_get(&own->routine_by_start, routine.function.start);
    if (index != NO_INDEX)
        return own->routines.items[index];
    routine.key = hash_mix(routine.key ^ routine.function.start);
    index = (uint32_t)own->routines.count;
    if (routine.function.symbol) {
        uint64_t name = name_key(demangle_original(routine.function.symbol));
        uint32_t namesake = hashmap_get(&own->routine_by_name, name);
        if (namesake == NO_INDEX)
            hashmap_put(&own->routine_by_name, name, index);
        else if (are_copies(own->image, &own->routines.items[namesake].function, &routine.function))
            routine.key = own->routines.items[namesake].key;
    }
    hashmap_put(&own->routine_by_start, routine.function.start, index);
    VEC_PUSH(own->routines, routine);
    return routine;
}

struct routine symbols_routine_at(struct symbols *symbols, struct place place)
{
    struct module_symbols *own = opened(symbols, place.module);
    if (!own->path_key && !(own->image && (own->path_key = image_identity(own->image))))
        own->path_key = name_key(symbols->modules->list.items[place.module].path);
    struct routine routine = {own->path_key, place.module, {0}};
    if (own->image) {
        routine.function = image_function_at(own->image, image_address(own->image, place.offset));
        return routine_in_image(own, routine);
    }
    for (size_t i = own->generated.count; i-- > 0;) {
        const struct function *function = &own->generated.items[i];
        if (place.offset >= function->start && place.offset < function->end)
            return (struct routine){name_key(function->symbol), place.module, *function};
    }
    return routine;
}

const char *symbols_name(const struct symbols *symbols, const struct routine *routine)
{
    const struct module *module = &symbols->modules->list.items[routine->module];
    if (routine->function.symbol)
        return module->kind == MODULE_FILE ? demangle(routine->function.symbol)
                                           : text_valid_utf8(routine->function.symbol);
    if (!symbols->by_module[routine->module].image)
        return text_valid_utf8(path_base(module->path));
    return text_valid_utf8(text_format("%s+0x%llx", path_base(module->path),
                                       (unsigned long long)routine->function.start));
}
