/* What is read about programs and for them: recipes, JIT maps, machine code and matrices. */
#include "fuzz.h"

#include "../../kernels/sparse/matrix.h"
#include "analyse/flow.h"
#include "record/papi/recipe.h"
#include "record/symbols/symbols.h"
#include "util/text.h"

#include <string.h>
#include <unistd.h>

void fuzz_recipe(const struct fuzz_input *input)
{
    struct recipe recipe;
    struct error error;
    recipe_load(input->path, &recipe, &error);
    recipe_free(&recipe);
}

void fuzz_matrix(const struct fuzz_input *input)
{
    struct matrix matrix = {0};
    struct error error;
    /* A matrix of a billion rows is in order, and would only use up the fuzzer's memory. */
    for (const char *at = input->text; *at; at++)
        if (strspn(at, "0123456789") > 6 && strspn(at, "0123456789") < 11)
            return;
    if (market_read(input->path, &matrix, &error)) {
        struct matrix transpose = matrix_transpose(&matrix);
        market_write(input->nowhere, &transpose);
        matrix_free(&transpose);
        matrix_free(&matrix);
    }
}

void fuzz_perf_map(const struct fuzz_input *input)
{
    struct modules modules = {0};
    struct symbols symbols;
    const char *path = text_format("/tmp/perf-%d.map", getpid());
    uint32_t module = modules_find(&modules, "//anon", getpid());
    if (symlink(input->path, path))
        abort();
    symbols_open(&symbols, &modules);
    uint32_t found = symbols_find(&symbols, (struct place){0x1010, module});
    symbols_name(&symbols, &symbols.found.items[found]);
    symbols_close(&symbols);
    modules_free(&modules);
    unlink(path);
}

void fuzz_machine_code(const struct fuzz_input *input)
{
    struct flow flow = {0};
    flow_analyse(&x86_64_instruction_set, input->bytes, input->length, 0x1000, &flow);
    flow_loop_at(&flow, 0x1008);
    flow_free(&flow);
}
