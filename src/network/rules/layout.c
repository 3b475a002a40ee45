/* Operators that make constants, or give the same elements another shape or order. */
#include "network/rules/site.h"

#include "network/store.h"
#include "util/text.h"

#include <string.h>

static void copy_values(double *values, const double *source, const struct shape *shape)
{
    if (values && source)
        memcpy(values, source, (size_t)shape_elements(shape) * sizeof *values);
}

static void push_all(struct site *site, struct numbers sizes)
{
    site_require(site, sizes.count != ABSENT);
    for (int i = 0; i < sizes.count; i++)
        shape_push(site->out, sizes.at[i]);
}

static void constant(struct site *site)
{
    struct tensor *result = site_output(site, 0);
    if (!site_require(site, result && site->attributes->count) || !result)
        return;
    const struct onnx_attribute *value = site->attributes->items;
    if (value->tensor.at || value->sparse_tensor.at) {
        store_constant(site->network, result,
                       value->tensor.at ? value->tensor : value->sparse_tensor, !value->tensor.at);
        return;
    }
    bool is_list = text_ends_with(value->name, "s");
    if (is_list)
        shape_push(site->out,
                   value->numbers.count <= MAX_TENSOR_VALUES ? (double)value->numbers.count : NAN);
    site_require(site, !strstr(value->name, "string") && (is_list || value->numbers.count));
    site_set_element(site, value->real ? ELEMENT_FLOAT : ELEMENT_INT64);
    copy_values(site_fold(site, 0), value->numbers.items, site->out);
}

static void constant_of_shape(struct site *site)
{
    const struct onnx_attribute *value = site_attribute(site, "value");
    struct tensor filler = {.element = ELEMENT_FLOAT};
    number_list fill = {0};
    if (value)
        onnx_read_tensor(value->tensor, false, &filler, &fill);
    push_all(site, site_numbers(site, NULL, 0));
    site_set_element(site, filler.element);
    double *values = !value || fill.count ? site_fold(site, 0) : NULL;
    for (size_t i = 0; values && fill.count && i < (size_t)shape_elements(site->out); i++)
        values[i] = fill.items[0];
    VEC_FREE(fill);
}

static void random_tensor(struct site *site)
{
    push_all(site, site_numbers(site, "shape", NO_INPUT));
    site_set_element(site, element_of_number(site_number(site, "dtype", ELEMENT_FLOAT)));
}

static void range(struct site *site)
{
    double start = numbers_at(site_numbers(site, NULL, 0), 0, NAN);
    double limit = numbers_at(site_numbers(site, NULL, 1), 0, NAN);
    double step = numbers_at(site_numbers(site, NULL, 2), 0, NAN);
    double count = ceil((limit - start) / step);
    shape_push(site->out, count <= 0 ? 0 : count);
    double *values = site_fold(site, 0);
    for (size_t i = 0; values && i < (size_t)site->out->sizes[0]; i++)
        values[i] = start + (double)i * step;
}

/* The result is a constant although the input is not. */
static void describe_input(struct site *site, const double *values)
{
    struct tensor *result = site_output(site, 0);
    site_set_element(site, ELEMENT_INT64);
    if (result) {
        result->constant = true;
        copy_values(store_values(site->network, result), values, site->out);
    }
}

static int clamped_axis(double axis, int rank)
{
    return (int)fmin(fmax(axis < 0 ? axis + rank : axis, 0), rank);
}

static void shape_of(struct site *site)
{
    int rank = site->in->rank, start = clamped_axis(site_number(site, "start", 0), rank);
    shape_push(site->out, MAX(clamped_axis(site_number(site, "end", rank), rank) - start, 0));
    describe_input(site, site->in->sizes + start);
}

static void size_of(struct site *site)
{
    describe_input(site, &(double){shape_elements(site->in)});
}

static void keep_elements(struct site *site)
{
    site_require(site, shape_elements(site->out) == shape_elements(site->in));
    copy_values(site_fold(site, 0), site_input(site, 0)->values, site->out);
}

static void identity(struct site *site)
{
    *site->out = *site->in;
    keep_elements(site);
}

static void dropout(struct site *site)
{
    *site->out = *site->in;
    site_set_output(site, 1, site->in,
                    site->network->opset < 10 ? site_input(site, 0)->element : ELEMENT_BOOL);
}

static void reshape(struct site *site)
{
    struct shape *out = site->out;
    int open = ABSENT;
    push_all(site, site_numbers(site, "shape", 1));
    for (int axis = 0; axis < out->rank; axis++) {
        if (out->sizes[axis] == 0 && site_number(site, "allowzero", 0) == 0) {
            out->sizes[axis] = axis < site->in->rank ? site->in->sizes[axis] : NAN;
        } else if (out->sizes[axis] == -1 && open == ABSENT) {
            open = axis;
            out->sizes[axis] = 1;
        }
    }
    if (open != ABSENT)
        out->sizes[open] = shape_elements(site->in) / shape_elements(out);
    keep_elements(site);
}

static void flatten(struct site *site)
{
    int axis = clamped_axis(site_number(site, "axis", 1), site->in->rank);
    shape_push(site->out, shape_product(site->in, 0, axis));
    shape_push(site->out, shape_product(site->in, axis, site->in->rank));
    keep_elements(site);
}

static void squeeze(struct site *site)
{
    unsigned dropped = site_axes(site, site_numbers(site, "axes", 1), site->in->rank);
    for (int axis = 0; axis < site->in->rank; axis++)
        if (dropped ? !(dropped >> axis & 1) : site->in->sizes[axis] != 1)
            shape_push(site->out, site->in->sizes[axis]);
    keep_elements(site);
}

static void unsqueeze(struct site *site)
{
    struct numbers axes = site_numbers(site, "axes", 1);
    int rank = site->in->rank + axes.count;
    unsigned added = site_axes(site, axes, rank);
    if (!site_require(site, __builtin_popcount(added) == axes.count))
        return;
    for (int axis = 0, next = 0; axis < rank; axis++)
        shape_push(site->out, added >> axis & 1 ? 1 : site->in->sizes[next++]);
    keep_elements(site);
}

static void transpose(struct site *site)
{
    struct numbers order = site_numbers(site, "perm", NO_INPUT);
    int rank = site->in->rank, last_long = ABSENT;
    double strides[MAX_AXES];
    bool keeps_order = true;
    site_require(site, order.count <= 0 || (order.count == rank &&
                                            site_axes(site, order, rank) == (1U << rank) - 1));
    for (int axis = 0; axis < rank; axis++) {
        int source = site_axis(site, numbers_at(order, axis, rank - 1 - axis), rank);
        shape_push(site->out, site->in->sizes[source]);
        strides[axis] = shape_product(site->in, source + 1, rank);
        if (site->in->sizes[source] > 1) {
            keeps_order &= source > last_long;
            last_long = source;
        }
    }
    site->layer->is_view = keeps_order;
    site_fold_strided(site, 0, strides, 0);
}

static void expand(struct site *site)
{
    double strides[MAX_AXES];
    push_all(site, site_numbers(site, NULL, 1));
    if (!site_require(site, shape_broadcast(site->out, site->in)))
        return;
    site->layer->is_view = shape_elements(site->out) == shape_elements(site->in);
    site_broadcast_strides(site->in, site->out, strides);
    site_fold_strided(site, 0, strides, 0);
}

static void tile(struct site *site)
{
    struct numbers repeats = site_numbers(site, NULL, 1);
    site_require(site, repeats.count == site->in->rank);
    for (int axis = 0; axis < site->in->rank; axis++)
        shape_push(site->out, site->in->sizes[axis] * numbers_at(repeats, axis, 1));
    double *values = site->in->rank == 1 ? site_fold(site, 0) : NULL;
    for (size_t i = 0; values && i < (size_t)site->out->sizes[0]; i++)
        values[i] = site_input(site, 0)->values[i % (size_t)site->in->sizes[0]];
}

static void move_blocks(struct site *site, bool to_space)
{
    const double *in = site->in->sizes;
    double block = site_number(site, "blocksize", NAN);
    site_require(site, site->in->rank == 4);
    *site->out =
        to_space ? (struct shape){4, {in[0], in[1] / (block * block), in[2] * block, in[3] * block}}
                 : (struct shape){4, {in[0], in[1] * block * block, in[2] / block, in[3] / block}};
}

static void depth_to_space(struct site *site)
{
    move_blocks(site, true);
}

static void space_to_depth(struct site *site)
{
    move_blocks(site, false);
}

const struct rule layout_rules[] = {
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape, 1},
    {"RandomUniform RandomNormal", random_tensor, 0, 0, 1, RULE_RANDOM},
    {"Range", range, 3},
    {"Shape", shape_of, 1},
    {"Size", size_of, 1},
    {"Identity", identity, 1, .flags = RULE_VIEW},
    {"Dropout", dropout, 1, .flags = RULE_VIEW},
    {"Reshape", reshape, 1, .flags = RULE_VIEW},
    {"Flatten", flatten, 1, .flags = RULE_VIEW},
    {"Squeeze", squeeze, 1, .flags = RULE_VIEW},
    {"Unsqueeze", unsqueeze, 1, .flags = RULE_VIEW},
    {"Transpose", transpose, 1, .flags = RULE_REARRANGES},
    {"Expand", expand, 2, .flags = RULE_REARRANGES},
    {"Tile", tile, 2, .flags = RULE_REARRANGES},
    {"DepthToSpace", depth_to_space, 1, .flags = RULE_REARRANGES},
    {"SpaceToDepth", space_to_depth, 1, .flags = RULE_REARRANGES},
    {0},
};
