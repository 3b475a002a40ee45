#include "record/papi/recipe.h"

#include "formats/schema.h"
#include "formats/yaml.h"
#include "util/file.h"
#include "util/hashmap.h"
#include "util/text.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/prctl.h>

#define RECIPE_FORMAT "roofline-events/1"
#define LINE_BYTES 64

const char *const figure_names[] = {
    "flops",      "fp16_flops", "bf16_flops", "int8_ops",  "loads",        "stores", "L2_read",
    "L2_written", "L3_read",    "L3_written", "DRAM_read", "DRAM_written", NULL};

static const int narrow_precisions[FIGURE_LOADS] = {
    [FIGURE_FP16] = PRECISION_FP16,
    [FIGURE_BF16] = PRECISION_BF16,
    [FIGURE_INT8] = PRECISION_INT8,
};

int figure_of_precision(int precision)
{
    for (int figure = FIGURE_FP16; figure_is_narrow(figure); figure++)
        if (narrow_precisions[figure] == precision)
            return figure;
    return FIGURE_FLOPS;
}

static const struct field replacement_fields[] = {
    FIELD("from", FIELD_COUNT, struct extra_replacement, from,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    FIELD("to", FIELD_COUNT, struct extra_replacement, to,
          .flags = FIELD_REQUIRED | FIELD_POSITIVE),
    {0},
};

static const struct field event_fields[] = {
    FIELD("name", FIELD_STRING, struct recipe_event, name, .flags = FIELD_REQUIRED),
    FIELD("raw", FIELD_COUNT, struct recipe_event, raw),
    FIELD("counts", FIELD_NAME, struct recipe_event, figure, .names = figure_names,
          .flags = FIELD_REQUIRED),
    FIELD("weight", FIELD_NUMBER, struct recipe_event, weight, .flags = FIELD_SIGNED),
    FIELD("precision", FIELD_NAME, struct recipe_event, precision, .names = precision_names),
    FIELD("isa", FIELD_STRING, struct recipe_event, isa),
    FIELD("per_128_bits", FIELD_FLAG, struct recipe_event, per_128_bits),
    FIELD("extra_register", FIELD_FLAG, struct recipe_event, extra_register),
    FIELD("replace_extra", FIELD_RECORD, struct recipe_event, replace_extra,
          .fields = replacement_fields),
    {0},
};

static const struct field recipe_fields[] = {
    FIELD("name", FIELD_STRING, struct recipe, name),
    FIELD("cpus", FIELD_STRINGS, struct recipe, cpus),
    FIELD("pmus", FIELD_STRINGS, struct recipe, pmus),
    FIELD("relative", FIELD_STRING, struct recipe, relative),
    FIELD_LIST("events", struct recipe, events, event_fields, .flags = FIELD_REQUIRED),
    {0},
};

/* A misspelt weight would go unnoticed and give wrong figures, so here no key may be unknown. */
static bool check_event(const struct recipe *recipe, const struct node *node,
                        struct recipe_event *event, struct error *error)
{
    event->line = node->line;
    for (const struct node *entry = node->first; entry; entry = entry->next) {
        const struct field *field = event_fields;
        while (field->key && strcasecmp(field->key, entry->key) != 0)
            field++;
        if (!field->key && !text_equal(entry->key, "<<"))
            return BAD_INPUT(error, "%s:%d: an event has no key \"%s\". See docs/counters.md.",
                             recipe->origin, entry->line, entry->key);
    }
    if (strlen(event->name) >= EVENT_NAME_BYTES)
        return BAD_INPUT(error, "%s:%d: the event's name is too long", recipe->origin, event->line);
    if (event->weight == 0)
        return BAD_INPUT(error, "%s:%d: weight must not be 0", recipe->origin, event->line);
    if (event->figure == FIGURE_FLOPS)
        event->figure = figure_of_precision(event->precision);
    if (figure_is_narrow(event->figure))
        event->precision = narrow_precisions[event->figure];
    if (isnan(event->weight))
        event->weight = event->figure >= FIGURE_L2_READ ? LINE_BYTES : 1;
    int vector_length = event->per_128_bits ? prctl(PR_SVE_GET_VL) : -1;
    if (vector_length > 0)
        event->weight *= (vector_length & PR_SVE_VL_LEN_MASK) / 16.0;
    return true;
}

static bool check_corrections(const struct recipe *recipe, struct error *error)
{
    bool adds[FIGURE_COUNT] = {false};
    VEC_EACH (event, recipe->events)
        adds[event->figure] |= event->weight > 0;
    VEC_EACH (event, recipe->events)
        if (!adds[event->figure])
            return BAD_INPUT(
                error,
                "%s:%d: weight is negative, but no event of %s has a positive one to subtract from",
                recipe->origin, event->line, figure_names[event->figure]);
    return true;
}

static bool from_tree(const struct node *root, struct recipe *recipe, struct error *error)
{
    const struct node *format = node_get(root, "format"), *events = node_get(root, "events");
    if (format ? !text_equal(format->text, RECIPE_FORMAT) : !events)
        return BAD_INPUT(error,
                         "%s:%d: not an event recipe: expected \"format: " RECIPE_FORMAT
                         "\" and a list of events",
                         recipe->origin, (format ? format : root)->line);
    if (!schema_read(recipe_fields, root, recipe, recipe->origin, error))
        return false;
    if (!recipe->events.count || recipe->events.count > MAX_EVENTS)
        return BAD_INPUT(error, "%s:%d: a recipe needs from 1 to %d events", recipe->origin,
                         events->line, MAX_EVENTS);
    const struct node *node = events->first;
    VEC_EACH (event, recipe->events) {
        if (!check_event(recipe, node, event, error))
            return false;
        const char *facts = text_format("%s %lld %d %g %s", event->name, (long long)event->raw,
                                        event->figure, event->weight, event->isa ? event->isa : "");
        recipe->fingerprint = hash_mix(recipe->fingerprint ^ hash_bytes(facts, strlen(facts)));
        node = node->next;
    }
    recipe->name = recipe->name ? recipe->name : recipe->origin;
    return check_corrections(recipe, error);
}

bool recipe_load(const char *source, struct recipe *recipe, struct error *error)
{
    struct tree tree;
    const struct builtin_recipe *builtin = builtin_recipes;
    while (builtin->key && !text_equal(builtin->key, source))
        builtin++;
    *recipe = (struct recipe){.origin = source, .builtin = builtin->key};
    bool ok = (builtin->key ? yaml_read_text(builtin->text, source, &tree, error)
                            : yaml_read_file(source, &tree, error)) &&
              from_tree(tree.root, recipe, error);
    tree_free(&tree);
    return ok;
}

/* A pattern may leave out the stepping. */
static bool fits_cpu(const char *pattern, const char *cpu)
{
    return !fnmatch(pattern, cpu, 0) || !fnmatch(text_format("%s-*", pattern), cpu, 0);
}

const char *recipe_for_cpu(const char *cpu)
{
    const char *forced = getenv("LIBPFM_FORCE_PMU"), *found = NULL;
    for (const struct builtin_recipe *builtin = builtin_recipes; builtin->key && !found;
         builtin++) {
        struct recipe recipe;
        struct error ignored;
        recipe_load(builtin->key, &recipe, &ignored);
        VEC_EACH (pattern, *(forced ? &recipe.pmus : &recipe.cpus))
            if (forced ? !fnmatch(*pattern, forced, 0) : fits_cpu(*pattern, cpu))
                found = builtin->key;
        recipe_free(&recipe);
    }
    return found;
}

static const char *cpuinfo_value(const char *text, const char *key)
{
    const char *line = strstr(text, text_format("\n%s\t", key)),
               *colon = line ? strchr(line, ':') : NULL;
    return colon && colon[1] ? text_slice(colon + 2, strcspn(colon + 2, "\n")) : "";
}

const char *recipe_this_cpu(void)
{
    struct buffer info;
    struct error ignored;
    if (!file_read("/proc/cpuinfo", SIZE_MAX, &info, &ignored))
        return "unknown";
    const char *cpu = text_format("%s-%s", cpuinfo_value(info.bytes, "CPU implementer"),
                                  cpuinfo_value(info.bytes, "CPU part"));
    if (*cpuinfo_value(info.bytes, "vendor_id"))
        cpu = text_format("%s-%s-%02lX-%s", cpuinfo_value(info.bytes, "vendor_id"),
                          cpuinfo_value(info.bytes, "cpu family"),
                          strtoul(cpuinfo_value(info.bytes, "model"), NULL, 10),
                          cpuinfo_value(info.bytes, "stepping"));
    buffer_free(&info);
    return cpu;
}

bool recipe_has_events(const struct recipe *recipe, int figure)
{
    VEC_EACH (event, recipe->events)
        if (event->figure == figure)
            return true;
    return false;
}

/* AMX has a unit of its own, which the vector unit's events do not see. */
bool recipe_event_fits(const struct recipe_event *event, int precision, const char *isa)
{
    return event->figure == figure_of_precision(precision) &&
           (event->precision == ABSENT || event->precision == precision) &&
           (event->isa ? text_equal(event->isa, isa) : !text_equal(isa, "amx"));
}

void recipe_free(struct recipe *recipe)
{
    VEC_FREE(recipe->cpus);
    VEC_FREE(recipe->pmus);
    VEC_FREE(recipe->events);
}
