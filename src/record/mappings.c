#include "record/mappings.h"

#include "util/file.h"

#include <string.h>

struct mapping mapping_make(struct modules *modules, pid_t pid, const char *path, uint64_t start,
                            uint64_t end, uint64_t offset)
{
    uint32_t module = modules_find(modules, path, pid);
    enum module_kind kind = modules->list.items[module].kind;
    return (struct mapping){start, end,
                            kind == MODULE_FILE        ? offset
                            : kind == MODULE_GENERATED ? start
                                                       : 0,
                            module, false};
}

bool mappings_read(mapping_list *mappings, struct modules *modules, pid_t pid, pid_t tid)
{
    char path[64];
    struct buffer text;
    struct error ignored;
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    if (!file_read(path, SIZE_MAX, &text, &ignored))
        return false;
    mappings->count = 0;
    char *rest = text.bytes;
    /* start-end rwxp offset device inode path */
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
        const char *access = line + 1;
        if (access[2] != 'x')
            continue;
        uint64_t offset = strtoull(access + 4, &line, 16);
        for (int field = 0; field < 2; field++)
            line = strchrnul(line + strspn(line, " "), ' ');
        struct mapping mapping =
            mapping_make(modules, pid, line + strspn(line, " "), start, end, offset);
        mapping.shared = access[3] == 's';
        mapping.changeable = access[1] == 'w' || mapping.shared;
        VEC_PUSH(*mappings, mapping);
    }
    buffer_free(&text);
    return true;
}

const struct mapping *mappings_find(const mapping_list *mappings, uint64_t address)
{
    for (size_t i = mappings->count; i-- > 0;)
        if (address >= mappings->items[i].start && address < mappings->items[i].end)
            return &mappings->items[i];
    return NULL;
}

struct place mapping_place(const struct mapping *mapping, uint64_t address)
{
    return (struct place){address - mapping->start + mapping->offset, mapping->module};
}

struct place mappings_place(const mapping_list *mappings, struct modules *modules, uint64_t address)
{
    const struct mapping *mapping = mappings_find(mappings, address);
    return mapping ? mapping_place(mapping, address)
                   : (struct place){0, modules_find(modules, UNKNOWN_MODULE, 0)};
}
