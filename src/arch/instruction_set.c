#include "arch/instruction_set.h"

#include "util/text.h"

static const struct instruction_set *const sets[] = {&x86_64_instruction_set};

const struct instruction_set *instruction_set_named(const char *name)
{
    ARRAY_EACH (set, sets)
        if (text_equal((*set)->name, name))
            return *set;
    return NULL;
}

const struct instruction_set *instruction_set_of_host(void)
{
    return instruction_set_named(HOST_ARCHITECTURE);
}
