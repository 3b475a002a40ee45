/* Recipes: which events of a CPU family give which figures. docs/counters.md has the format. */
#pragma once

#include "model/terms.h"
#include "record/papi/agent/channel.h"
#include "util/error.h"

/* From FIGURE_L2_READ on they come in pairs, read then written, one for each level. */
enum figure {
    FIGURE_FLOPS, /* of fp64 and fp32 */
    FIGURE_FP16,
    FIGURE_BF16,
    FIGURE_INT8,
    FIGURE_LOADS,
    FIGURE_STORES,
    FIGURE_L2_READ,
    FIGURE_L2_WRITTEN,
    FIGURE_L3_READ,
    FIGURE_L3_WRITTEN,
    FIGURE_DRAM_READ,
    FIGURE_DRAM_WRITTEN,
    FIGURE_COUNT,
};
extern const char *const figure_names[];

static inline bool figure_is_arithmetic(int figure)
{
    return figure < FIGURE_LOADS;
}

/* Each narrow precision is checked apart, so that a bad event for it costs no other FLOPs. */
static inline bool figure_is_narrow(int figure)
{
    return figure != FIGURE_FLOPS && figure_is_arithmetic(figure);
}

int figure_of_precision(int precision);

static inline int figure_level(int figure)
{
    return (figure - FIGURE_LOADS) / 2;
}

static inline bool figure_is_written(int figure)
{
    return (figure - FIGURE_LOADS) % 2;
}

/* One use of an event. The same event may serve several figures. */
struct recipe_event {
    const char *name;
    int64_t raw;
    int figure;
    double weight; /* FLOPs, accesses or bytes for each count; negative for a correction */
    int precision;
    const char *isa;
    bool per_128_bits;   /* the weight grows with the SVE vector length */
    bool extra_register; /* the raw code alone does not select it */
    struct extra_replacement replace_extra;
    int line;
};

struct recipe {
    const char *origin; /* a file, or a built-in name */
    bool builtin;
    const char *name, *relative;
    string_list cpus, pmus;
    VEC(struct recipe_event) events;
    uint64_t fingerprint;
};

struct builtin_recipe {
    const char *key, *text;
};
extern const struct builtin_recipe builtin_recipes[];

/* A file, or the name of a built-in recipe. It is to be freed even on failure. */
bool recipe_load(const char *source, struct recipe *recipe, struct error *error);
/* The name of the built-in recipe for a CPU, or NULL. LIBPFM_FORCE_PMU overrides the CPU. */
const char *recipe_for_cpu(const char *cpu);
/* Vendor, family, model and stepping, as in "GenuineIntel-6-8F-8"; or on Arm "0x41-0xd40". */
const char *recipe_this_cpu(void);
bool recipe_has_events(const struct recipe *recipe, int figure);
/* Whether an event of arithmetic counts instructions of this precision and register width. */
bool recipe_event_fits(const struct recipe_event *event, int precision, const char *isa);
void recipe_free(struct recipe *recipe);
