/* The graph IR: flat arrays of values and nodes, joined by ids. Nodes are in execution order, and each value is
 * defined once. Shapes are in memory order. Adding a node checks it, so a graph is valid at every moment.
 * Pointers into the arrays last only until something is added. */
#ifndef XGR_IR_GRAPH_H
#define XGR_IR_GRAPH_H

#include "core/region.h"
#include "ir/op.h"
#include "ir/port.h"

typedef enum xgr_value_kind { XGR_VALUE_INPUT, XGR_VALUE_CONSTANT, XGR_VALUE_COMPUTED, XGR_VALUE_STATE } xgr_value_kind;

#define XGR_BORROWED UINT32_MAX

typedef struct xgr_value {
  xgr_value_kind kind;
  uint32_t source; /* The index of its node, input or state; for a constant, of its block, or XGR_BORROWED. */
  xgr_array array;
} xgr_value;

static inline bool xgr_value_is_owned_constant(const xgr_value* value) {
  return value->kind == XGR_VALUE_CONSTANT && value->source != XGR_BORROWED;
}

/* Where in its file a node comes from. What a rewrite makes of a node comes from the same place. */
typedef struct xgr_provenance {
  const char* exported; /* Its operator as the user knows it, such as "aten::index_put.out". It outlives the graph. */
  bool may_flush;       /* It is in an XNNPACK delegate, where subnormal numbers count as zero. */
} xgr_provenance;

typedef struct xgr_node {
  const xgr_op* op;
  const void* params;
  xgr_range range;
  uint32_t input_count;
  uint32_t output_count;
  xgr_value_id* inputs;
  xgr_value_id* outputs;
  xgr_provenance provenance;
} xgr_node;

/* Also XGR_NO_VALUE past the last input. */
static inline xgr_value_id xgr_node_input(const xgr_node* node, uint32_t index) {
  return index < node->input_count ? node->inputs[index] : XGR_NO_VALUE;
}

/* Whether a state is one with those of other methods that have its key. By place, only if no method's graph
 * `has_own_places`. As a cache, by name: it holds every position of a context, and they must agree on its shape. */
typedef enum xgr_sharing { XGR_NOT_SHARED, XGR_SHARED_BY_NAME, XGR_SHARED_BY_PLACE, XGR_SHARED_AS_CACHE } xgr_sharing;

/* A tensor that keeps its contents from one run to the next. Within a run it is plain data flow. */
typedef struct xgr_state {
  xgr_value_id value;  /* What it holds when a run starts. */
  xgr_value_id update; /* What it holds afterwards, of the same type and shape; XGR_NO_VALUE if that is the same. */
  xgr_digest key;      /* Names it within its program. */
  xgr_sharing sharing;
  bool is_halved;    /* Its file declares float32, and it is stored as float16. */
  xgr_bytes initial; /* Borrowed. No bytes: zeros. */
  bool is_foreign;   /* Its one reader is an XGR_OP_FOREIGN, which changes it out of the graph's sight. */
  size_t positions;  /* Then, how many it holds if it is a cache that is only written at positions; or 0. */
} xgr_state;

struct xgr_graph {
  xgr_region region; /* Parameters, lists of ids, scales. */
  XGR_VECTOR(xgr_value) values;
  XGR_VECTOR(xgr_node) nodes;
  XGR_VECTOR(xgr_port) inputs;
  XGR_VECTOR(xgr_port) outputs;
  XGR_VECTOR(xgr_state) states;
  XGR_VECTOR(const char*) symbols;
  XGR_VECTOR(xgr_block) blocks;           /* The constants that it owns, apart so that each can go once it is packed. */
  xgr_provenance provenance;              /* Of the next nodes. With no name, each has its operator's. */
  uint64_t folding_allowed, folding_done; /* Of the work of computing constants at load. 0: not yet worked out. */
  size_t passing_size;                    /* The most bytes that one weight has needed on its way to being packed. */
  bool has_own_places;                    /* Its memory was planned without regard to the other methods'. */
};

static inline xgr_allocator xgr_graph_allocator(const xgr_graph* graph) { return graph->region.allocator; }

static inline const xgr_array* xgr_graph_array(const xgr_graph* graph, xgr_value_id value) {
  return &graph->values.items[value].array;
}

/* NULL unless the value is computed. */
static inline const xgr_node* xgr_graph_producer(const xgr_graph* graph, xgr_value_id value) {
  const xgr_value* found = &graph->values.items[value];
  return found->kind == XGR_VALUE_COMPUTED ? &graph->nodes.items[found->source] : NULL;
}

/* Adds an input whose value is in memory order, and knows the dims that the port fixes. Ignores `port->value`. */
xgr_status xgr_graph_append_input(xgr_graph* graph, xgr_type type, const xgr_port* port, xgr_value_id* out_value,
                                  xgr_error* error);

/* A run whose output is outside the port's bounds is refused. */
xgr_status xgr_graph_append_output(xgr_graph* graph, const xgr_port* port, xgr_error* error);

/* Adds a state of `like`'s plain type and known shape, with no update yet. Sets `state->value`. */
xgr_status xgr_graph_append_state(xgr_graph* graph, const xgr_array* like, xgr_state* state, xgr_error* error);

/* The values that outlast a run: the outputs, and then the updates of the states. Any may be XGR_NO_VALUE. */
static inline size_t xgr_graph_result_count(const xgr_graph* graph) {
  return graph->outputs.count + graph->states.count;
}
static inline xgr_value_id* xgr_graph_result(const xgr_graph* graph, size_t index) {
  return index < graph->outputs.count ? &graph->outputs.items[index].value
                                      : &graph->states.items[index - graph->outputs.count].update;
}

typedef struct xgr_constant {
  xgr_type type;
  xgr_shape shape;
  xgr_bytes bytes;     /* Checked against the shape. Pass all that is known to be readable from there on. */
  bool borrow;         /* Use the bytes and the scales in place, where they are aligned. */
  xgr_digest identity; /* Optional: see xgr_array. */
} xgr_constant;

xgr_status xgr_graph_append_constant(xgr_graph* graph, const xgr_constant* constant, xgr_value_id* out_value,
                                     xgr_error* error);

/* Adds a constant of `like`'s type and shape with no contents yet: the caller fills `*out_data`. Any quantisation must
 * live as long as the graph. */
xgr_status xgr_graph_append_blank(xgr_graph* graph, const xgr_array* like, xgr_value_id* out_value, void** out_data,
                                  xgr_error* error);

/* Copies a borrowed constant into a block, which may be over-read. It leaves any other value, or none, alone. */
xgr_status xgr_graph_own_constant(xgr_graph* graph, xgr_value_id id, xgr_error* error);

/* Adds a constant of `like`'s type and shape on the bytes of the constant `base`, which must be enough. */
xgr_status xgr_graph_append_alias(xgr_graph* graph, const xgr_array* like, xgr_value_id base, xgr_value_id* out_value,
                                  xgr_error* error);

/* All of it is copied. */
typedef struct xgr_node_spec {
  const xgr_op* op;
  const void* params;     /* NULL: all defaults. */
  const xgr_range* range; /* NULL: the full range. */
  const xgr_value_id* inputs;
  size_t input_count;
  size_t output_count;          /* 0: the operator's own. */
  const xgr_type* output_types; /* NULL, or one for each output, all zeros where it is to follow from the inputs. */
} xgr_node_spec;

xgr_status xgr_graph_append_node(xgr_graph* graph, const xgr_node_spec* spec, xgr_value_id* out_values,
                                 xgr_error* error);

/* Checks what `infer` takes for granted: the arity, the lengths of lists, the range, and ids below `value_count`. */
xgr_status xgr_node_check_form(const xgr_node* node, size_t value_count, xgr_error* error);

/* Makes the value's unknown dims those of `shape`; runs are then checked against them. Fails if they disagree. */
xgr_status xgr_graph_refine_shape(xgr_graph* graph, xgr_value_id value, const xgr_shape* shape, xgr_error* error);

static inline xgr_call xgr_node_call(const xgr_node* node, xgr_array* const* inputs, xgr_array* const* outputs) {
  return (xgr_call){
      node->op, node->params, node->range, node->input_count, node->output_count, (const xgr_array* const*)inputs,
      outputs,  NULL};
}

/* Holds the pointer arrays of an xgr_call. Set `allocator` and zero the rest; free with xgr_call_frame_free. */
typedef struct xgr_call_frame {
  xgr_allocator allocator;
  XGR_VECTOR(xgr_array*) operands;
} xgr_call_frame;

/* The node as a call on the graph's own arrays. It lasts until the frame is next used, or the graph grows. */
xgr_status xgr_graph_call(const xgr_graph* graph, const xgr_node* node, xgr_call_frame* frame, xgr_call* out_call,
                          xgr_error* error);
void xgr_call_frame_free(xgr_call_frame* frame);

#endif
