#include "analyse/findings.h"

#include "util/file.h"
#include "util/text.h"

const struct code_finding *findings_largest(const struct cost_sums *sums, unsigned kinds)
{
    const struct code_finding *largest = NULL;
    VEC_EACH (finding, sums->findings)
        if (kinds & FINDING_BIT((*finding)->kind) &&
            (!largest || (*finding)->cycles > largest->cycles))
            largest = *finding;
    return largest;
}

static bool is_system_header(const char *file)
{
    static const char *const headers[] = {"/usr/include/*", "/usr/lib/*",    "*/include/c++/*",
                                          "*/lib/gcc/*",    "*/lib/clang/*", NULL};
    return file && text_matches_any(file, headers);
}

/* What was inlined from the system's headers is placed at the user's call of it. */
struct source_position findings_position(const struct recording *recording,
                                         const struct code_finding *finding, uint64_t offset)
{
    const struct function *function = &recording->code.functions.items[finding->function];
    struct source_line line = function_line_at(function, function_address_of(function, offset));
    struct source_position position = line.position;
    for (uint32_t frame = line.frame; frame && is_system_header(position.file);
         frame = recording->code.frames.items[frame].caller)
        position = recording->code.frames.items[frame].call;
    return position;
}

const char *findings_where(const struct recording *recording, const struct code_finding *finding,
                           uint64_t offset)
{
    const struct function *function = &recording->code.functions.items[finding->function];
    struct source_position position = findings_position(recording, finding, offset);
    return position.file
               ? text_format("%s:%d", path_base(position.file), position.line)
               : text_format("0x%llx",
                             (unsigned long long)(function->address == ABSENT
                                                      ? offset
                                                      : function_address_of(function, offset)));
}

bool findings_is_users(const struct recording *recording, const struct function *function)
{
    const struct module *module =
        function ? &recording->modules.list.items[function->module] : NULL;
    return module && function->name && module->kind == MODULE_FILE && !module->installed &&
           !is_system_header(function->declaration.file) &&
           (module->is_program || function->declaration.file || function->symbol);
}
