/*
 * ONNX's messages. A model's framing is checked once, and its parts are then read where they lie,
 * when they are needed. Names are interned, so equal names are equal pointers.
 */
#pragma once

#include "network/tensor.h"
#include "network/wire.h"
#include "util/error.h"

struct onnx_attribute {
    const char *name;
    const char *reference; /* inside a function: the caller's attribute that it stands for, or "" */
    const char *text;
    number_list numbers; /* one more than MAX_TENSOR_VALUES at most */
    bool real;
    struct span tensor, sparse_tensor, graph;
};

typedef VEC(struct onnx_attribute) onnx_attributes;

struct onnx_node {
    const char *name;
    const char *type;     /* "Conv", or with its domain "com.microsoft.Gelu" */
    const char *overload; /* of a function */
    string_list inputs, outputs;
    onnx_attributes attributes;
};

/* A tensor as a graph declares it. A size is NAN where it is symbolic or left open. */
struct onnx_declaration {
    const char *name;
    int element;
    struct shape shape;
    const char *symbols[MAX_AXES];
};

struct onnx_initializer {
    const char *name;
    struct span message;
    bool sparse;
};

/* A graph or a function. */
struct onnx_body {
    VEC(struct onnx_node) nodes;
    VEC(struct onnx_declaration) inputs, outputs, others;
    VEC(struct onnx_initializer) initializers;
    onnx_attributes defaults;
};

struct onnx_function {
    const char *type, *overload;
    struct span message;
};

struct onnx_model {
    int64_t opset; /* of the standard operators */
    struct span graph;
    VEC(struct onnx_function) functions; /* for the caller to free */
};

/* `path` is for messages. */
bool onnx_open(struct span bytes, const char *path, struct onnx_model *model, struct error *error);
struct onnx_body onnx_read_graph(struct span graph);
struct onnx_body onnx_read_function(struct span function);
void onnx_body_free(struct onnx_body *body);
/* Fills the type and the shape, and `values` for a small tensor whose data is in the file. */
void onnx_read_tensor(struct span message, bool sparse, struct tensor *tensor, number_list *values);
