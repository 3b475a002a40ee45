#include "record/papi/recipe.h"

#include "util/embed.h"

EMBED_TEXT(recipe_broadwell, "src/record/papi/recipes/broadwell.yaml");
EMBED_TEXT(recipe_broadwell_client, "src/record/papi/recipes/broadwell-client.yaml");
EMBED_TEXT(recipe_cooperlake, "src/record/papi/recipes/cooperlake.yaml");
EMBED_TEXT(recipe_skylake, "src/record/papi/recipes/skylake.yaml");
EMBED_TEXT(recipe_skylake_client, "src/record/papi/recipes/skylake-client.yaml");
EMBED_TEXT(recipe_icelake, "src/record/papi/recipes/icelake.yaml");
EMBED_TEXT(recipe_icelake_client, "src/record/papi/recipes/icelake-client.yaml");
EMBED_TEXT(recipe_sapphirerapids, "src/record/papi/recipes/sapphirerapids.yaml");
EMBED_TEXT(recipe_alderlake, "src/record/papi/recipes/alderlake.yaml");
EMBED_TEXT(recipe_meteorlake, "src/record/papi/recipes/meteorlake.yaml");
EMBED_TEXT(recipe_lunarlake, "src/record/papi/recipes/lunarlake.yaml");
EMBED_TEXT(recipe_zen2, "src/record/papi/recipes/zen2.yaml");
EMBED_TEXT(recipe_zen3, "src/record/papi/recipes/zen3.yaml");
EMBED_TEXT(recipe_zen4, "src/record/papi/recipes/zen4.yaml");
EMBED_TEXT(recipe_zen5, "src/record/papi/recipes/zen5.yaml");
EMBED_TEXT(recipe_neoverse, "src/record/papi/recipes/neoverse.yaml");
EMBED_TEXT(recipe_a64fx, "src/record/papi/recipes/a64fx.yaml");

/* The first that fits a CPU is taken. */
const struct builtin_recipe builtin_recipes[] = {
    {"broadwell", recipe_broadwell},
    {"broadwell-client", recipe_broadwell_client},
    {"cooperlake", recipe_cooperlake},
    {"skylake", recipe_skylake},
    {"skylake-client", recipe_skylake_client},
    {"icelake", recipe_icelake},
    {"icelake-client", recipe_icelake_client},
    {"sapphirerapids", recipe_sapphirerapids},
    {"alderlake", recipe_alderlake},
    {"meteorlake", recipe_meteorlake},
    {"lunarlake", recipe_lunarlake},
    {"zen2", recipe_zen2},
    {"zen3", recipe_zen3},
    {"zen4", recipe_zen4},
    {"zen5", recipe_zen5},
    {"neoverse", recipe_neoverse},
    {"a64fx", recipe_a64fx},
    {0},
};
