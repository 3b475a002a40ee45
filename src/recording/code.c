#include "recording/code.h"

uint64_t function_address_of(const struct function *function, uint64_t offset)
{
    return offset - function->offset + (uint64_t)function->address;
}

struct source_line function_line_at(const struct function *function, uint64_t address)
{
    uint64_t offset = address - (uint64_t)function->address + function->offset;
    size_t count = VEC_COUNT_UP_TO(function->lines, offset);
    const struct source_line *line = count ? &function->lines.items[count - 1] : NULL;
    return line && offset - line->offset < line->size ? *line : (struct source_line){0};
}

void code_free(struct program_code *code)
{
    VEC_EACH (function, code->functions) {
        VEC_FREE(function->bytes);
        VEC_FREE(function->lines);
    }
    VEC_FREE(code->functions);
    VEC_FREE(code->frames);
}
