#include "unit.h"

#ifdef AGENT_FILE

#include "record/papi/recipe.h"

TEST(each_cpu_finds_its_recipe)
{
    static const char *const cases[][2] = {
        {"GenuineIntel-6-4F-1", "broadwell"},
        {"GenuineIntel-6-55-4", "skylake"},
        {"GenuineIntel-6-55-7", "skylake"},
        {"GenuineIntel-6-55-11", "cooperlake"},
        {"GenuineIntel-6-8F-8", "sapphirerapids"},
        {"GenuineIntel-6-AA-4", "meteorlake"},
        {"GenuineIntel-6-AC-0", "meteorlake"},
        {"GenuineIntel-6-B5-0", "meteorlake"},
        {"GenuineIntel-6-BD-1", "lunarlake"},
        {"GenuineIntel-6-C5-2", "lunarlake"},
        {"GenuineIntel-6-C6-2", "lunarlake"},
        {"AuthenticAMD-23-31-0", "zen2"},
        {"AuthenticAMD-25-01-1", "zen3"},
        {"AuthenticAMD-25-11-1", "zen4"},
        {"AuthenticAMD-26-02-1", "zen5"},
        {"0x41-0xd84", "neoverse"},
        {"0x41-0xd8e", "neoverse"},
        {"0x6d-0xd49", "neoverse"},
        {"0x46-0x001", "a64fx"},
    };
    unsetenv("LIBPFM_FORCE_PMU");
    ARRAY_EACH (pair, cases) {
        const char *found = recipe_for_cpu((*pair)[0]);
        assert_string_equal(found ? found : "none", (*pair)[1]);
    }
    assert_null(recipe_for_cpu("0x41-0xd0c")); /* Neoverse N1 has no FLOP event */
    assert_null(recipe_for_cpu("AuthenticAMD-23-01-1"));
}

TEST(every_built_in_recipe_loads_and_has_flops_and_dram)
{
    for (const struct builtin_recipe *builtin = builtin_recipes; builtin->key; builtin++) {
        struct recipe recipe;
        struct error error;
        assert_true(recipe_load(builtin->key, &recipe, &error));
        assert_true(recipe_has_events(&recipe, FIGURE_FLOPS));
        assert_true(recipe_has_events(&recipe, FIGURE_DRAM_READ));
        recipe_free(&recipe);
    }
}

TEST_GROUP(recipe)
{
    const struct CMUnitTest recipe[] = {
        cmocka_unit_test(each_cpu_finds_its_recipe),
        cmocka_unit_test(every_built_in_recipe_loads_and_has_flops_and_dram),
    };
    return cmocka_run_group_tests(recipe, NULL, NULL);
}

#endif
