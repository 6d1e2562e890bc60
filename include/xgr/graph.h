/* Builds a graph by hand, and turns it into a program. A graph serves one thread at a time.
 * docs/operators.md lists the operators with their inputs and attributes. A failed call leaves the graph as it was. */
#ifndef XGR_GRAPH_H
#define XGR_GRAPH_H

#include "xgr/program.h"

typedef struct xgr_graph xgr_graph;

/* Names a tensor within one graph. */
typedef uint32_t xgr_value_id;

/* Stands for an optional input that is not given. */
#define XGR_NO_VALUE ((xgr_value_id)0xFFFFFFFFu)

typedef enum xgr_quantization_kind {
  XGR_QUANTIZED_PER_TENSOR = 1, /* `scale` and `zero_point`. */
  XGR_QUANTIZED_PER_AXIS = 2,   /* Constants: one of `scales` for each index of `axis`. */
  XGR_QUANTIZED_PER_ROW = 3,    /* int8 whose parameters `convert` finds at run time, for each row. */
  XGR_QUANTIZED_PER_BLOCK = 4   /* Constant matrices: one of `scales` for each `block_size` elements of a row. */
} xgr_quantization_kind;

/* A stored integer q stands for scale * (q - zero_point). */
typedef struct xgr_quantization {
  size_t struct_size;
  xgr_quantization_kind kind;
  int32_t zero_point;
  float scale;
  uint32_t axis;
  uint32_t row_rank; /* How many of the innermost dims make one row. */
  uint32_t block_size;
  xgr_dtype scales_dtype; /* XGR_FLOAT32 per axis; that or XGR_BFLOAT16 per block. */
  const void* scales;
  size_t scale_count;
} xgr_quantization;

typedef struct xgr_type {
  xgr_dtype dtype;
  const xgr_quantization* quantization; /* NULL: plain numbers. */
} xgr_type;

/* One dim of an input, from `min` to `max` inclusive: equal for a constant dim, and a `max` of -1 for no bound.
 * Dims that have the same `name` must be equal in each run. It may be NULL. */
typedef struct xgr_dim {
  int64_t min;
  int64_t max;
  const char* name;
} xgr_dim;

/* One attribute of a node: `count` integers, or `count` reals. */
typedef struct xgr_attribute {
  const char* name;
  const int64_t* ints;
  const double* reals;
  size_t count;
} xgr_attribute;

typedef struct xgr_node_options {
  size_t struct_size;
  const xgr_attribute* attributes;
  size_t attribute_count;
  xgr_type output_type; /* Of the first output. All zeros: what follows from the inputs. */
} xgr_node_options;

/* `allocator` may be NULL. It also serves the plans of a program made from the graph, so it must outlive that. */
XGR_API xgr_status xgr_graph_create(const xgr_allocator* allocator, xgr_graph** out_graph, xgr_error* error);

/* Accepts NULL. */
XGR_API void xgr_graph_destroy(xgr_graph* graph);

/* Adds the next input. All arguments are copied. */
XGR_API xgr_status xgr_graph_add_input(xgr_graph* graph, xgr_type type, const xgr_dim* dims, size_t rank,
                                       xgr_value_id* out_value, xgr_error* error);

/* `tensor` must be contiguous, and `quantization` may be NULL. If `borrow` is set, the data and the scales may be
 * used in place, and must stay valid and unchanged while the graph or its program lives. Otherwise they are copied. */
XGR_API xgr_status xgr_graph_add_constant(xgr_graph* graph, const xgr_tensor* tensor,
                                          const xgr_quantization* quantization, bool borrow, xgr_value_id* out_value,
                                          xgr_error* error);

/* Adds a node of the operator named `op`, checking types and shapes as far as they are known. `options` may be NULL. */
XGR_API xgr_status xgr_graph_add_node(xgr_graph* graph, const char* op, const xgr_value_id* inputs, size_t input_count,
                                      const xgr_node_options* options, xgr_value_id* out_values, size_t output_count,
                                      xgr_error* error);

/* Makes `value` the next output. */
XGR_API xgr_status xgr_graph_add_output(xgr_graph* graph, xgr_value_id value, xgr_error* error);

/* Prints the graph as text, one node a line. */
XGR_API void xgr_graph_print(const xgr_graph* graph, xgr_writer writer);

/* Makes a program whose one method, "forward", is the graph. It takes the graph over, whether or not it succeeds. */
XGR_API xgr_status xgr_program_from_graph(xgr_graph* graph, const xgr_program_options* options,
                                          xgr_program** out_program, xgr_error* error);

#endif
