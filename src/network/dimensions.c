#include "network/dimensions.h"

#include "util/text.h"

#include <string.h>

#define MAX_NAMED 8
#define MAX_DIMENSIONS 4096

/* An axis with no name of its own is called after its tensor, as in "images.0". */
static const char *name_of(const struct onnx_declaration *declared, int axis)
{
    const char *symbol = declared->symbols[axis];
    return *symbol && !text_equal(symbol, "?") && !text_equal(symbol, "None")
               ? symbol
               : text_format("%s.%d", declared->name, axis);
}

static double lookup(const setting_list *settled, const char *name)
{
    double size = NAN;
    VEC_EACH (setting, *settled)
        size = text_equal(setting->name, name) ? setting->value : size;
    return size;
}

/* Exporters also write sums, such as "past_sequence_length + 1". */
static double size_of(const setting_list *settled, const char *name)
{
    double sum = lookup(settled, name);
    if (!isnan(sum) || !strchr(name, '+'))
        return sum;
    for (sum = 0; *name; name += strspn(name, "+ ")) {
        const char *term = text_slice(name, strcspn(name, "+ "));
        int number;
        sum += text_parse_int(term, 0, INT32_MAX, &number) ? number : lookup(settled, term);
        name += strlen(term);
    }
    return sum;
}

struct shape dimensions_apply(const setting_list *settled, const struct onnx_declaration *declared)
{
    struct shape shape = declared->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (isnan(shape.sizes[axis]))
            shape.sizes[axis] = size_of(settled, name_of(declared, axis));
    return shape_is_valid(&shape) ? shape : UNKNOWN_SHAPE;
}

static void add_once(string_list *names, const char *name)
{
    VEC_EACH (known, *names)
        if (*known == name)
            return;
    if (names->count < MAX_DIMENSIONS)
        VEC_PUSH(*names, name);
}

static const char *listed(const string_list *names, const char *before, const char *after,
                          const char *separator)
{
    const char *text = "";
    for (size_t i = 0; i < MIN(names->count, MAX_NAMED); i++) {
        const char *name = text_shorten(names->items[i], 60);
        const char *quote = *before && strpbrk(name, " *()[]$&;|<>") ? "'" : "";
        text = text_format("%s%s%s%s%s%s%s", text, i ? separator : "", before, quote, name, quote,
                           after);
    }
    return names->count > MAX_NAMED ? text_format("%s ...", text) : text;
}

/* The name itself, or the only one that starts so: "batch" serves for "batch_size". */
static const char *match(const string_list *names, const char *given)
{
    const char *found = NULL;
    size_t matches = 0;
    VEC_EACH (name, *names) {
        if (text_equal(*name, given))
            return *name;
        if (text_starts_with(*name, given) && !strchr(*name, '+')) {
            found = *name;
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

static bool settle(const string_list *names, const setting_list *given, const char *path,
                   setting_list *settled, struct error *error)
{
    VEC_EACH (setting, *given) {
        const char *name = match(names, setting->name);
        if (!name)
            return BAD_INPUT(
                error, "--dim %s: %s has no dimension of that name. %s", setting->name, path,
                names->count ? text_format("Its own are %s.", listed(names, "", "", ", "))
                             : "All its sizes are fixed: export it again to change them.");
        VEC_PUSH(*settled, (struct setting){name, setting->value});
        if (lookup(&(setting_list){settled->items, settled->count - 1}, name) >= 0)
            return BAD_INPUT(error, "--dim sets %s twice. Keep one of the two.", name);
    }
    string_list unset = {0};
    VEC_EACH (name, *names)
        if (isnan(size_of(settled, *name)))
            VEC_PUSH(unset, *name);
    bool ok = !unset.count ||
              BAD_INPUT(error, "%s leaves %s open, and the work depends on %s. Add %s", path,
                        listed(&unset, "", "", ", "), unset.count > 1 ? "them" : "it",
                        listed(&unset, "--dim ", "=N", " "));
    VEC_FREE(unset);
    return ok;
}

bool dimensions_settle(const declaration_list *inputs, const setting_list *given, const char *path,
                       setting_list *settled, struct error *error)
{
    string_list names = {0};
    VEC_EACH (input, *inputs)
        for (int axis = 0; axis < (*input)->shape.rank; axis++)
            if (isnan((*input)->shape.sizes[axis]))
                add_once(&names, name_of(*input, axis));
    bool ok = settle(&names, given, path, settled, error);
    VEC_FREE(names);
    return ok;
}
