/*
 * Tensors, as far as counting needs them: element type, shape, and the values of small constants.
 * Sizes and values are doubles. They are exact to 2^53, and arithmetic on whatever a file claims
 * cannot overflow.
 */
#pragma once

#include "model/terms.h"

#define MAX_AXES 12
/* Shape arithmetic works on short vectors. Longer constants keep only their shape. */
#define MAX_TENSOR_VALUES 1024

/* ONNX's numbers. Those that no rule names are only in the table of element types. */
enum element {
    ELEMENT_UNKNOWN = 0,
    ELEMENT_FLOAT = 1,
    ELEMENT_UINT8 = 2,
    ELEMENT_INT32 = 6,
    ELEMENT_INT64 = 7,
    ELEMENT_BOOL = 9,
    ELEMENT_DOUBLE = 11,
};

struct element_type {
    const char *name;
    int bits;
    int precision; /* of arithmetic on it; ABSENT for integers wider than 8 bits */
    bool real, is_signed;
};

struct shape {
    int rank; /* ABSENT unless every size is known */
    double sizes[MAX_AXES];
};

#define UNKNOWN_SHAPE ((struct shape){ABSENT})

/* A sequence that was split off a tensor is that tensor, with the way to cut it. */
struct cut {
    bool is_sequence, drops_axis;
    int axis;
    const struct tensor *sizes; /* one for all parts, one for each, or NULL for parts of 1 */
};

struct tensor {
    const char *name;
    int element;
    struct shape shape;
    struct cut cut;
    bool constant;          /* known before the network runs */
    bool dequantized;       /* from 8 bits or fewer */
    double *values;         /* of a small constant, else NULL */
    size_t number;          /* its place among the network's tensors */
    int64_t producer;       /* its layer's place; ABSENT for an input or a constant */
    struct tensor *storage; /* where its data lies: itself, unless it is a view or a cast weight */
};

/* A number that ONNX does not define gives the type "unknown". */
const struct element_type *element_type(int element);
int element_of_number(double number);
/* What `value` becomes when it is stored in this type. */
double element_round(int element, double value);

/* One axis too many makes the shape invalid. */
void shape_push(struct shape *shape, double size);
/* Appends the axes from `first` up to, but without, `end`. */
void shape_append(struct shape *shape, const struct shape *source, int first, int end);
double shape_product(const struct shape *shape, int first, int end);
double shape_elements(const struct shape *shape);
/* Whether it is known, with whole sizes that are not negative and not absurdly large. */
bool shape_is_valid(const struct shape *shape);
/* Widens `shape` by NumPy's rules. False if the two do not fit. */
bool shape_broadcast(struct shape *shape, const struct shape *other);
/* "1x3x224x224", "scalar" or "?". */
const char *shape_text(const struct shape *shape);
