#include "planning/rewrite/match.h"

#include <string.h>

#include "core/elements.h"

enum { LONGEST_TRACE = 16 };

bool xgr_match(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_op* op, xgr_node* out_node) {
  return xgr_made_by(rewriter, value, op, out_node) && xgr_range_is_full(out_node->range);
}

static bool is_number(const xgr_array* array, double* out_number) {
  if (!array->is_constant || !xgr_dtype_is_real(array->dtype) || xgr_array_count(array) != 1) {
    return false;
  }
  *out_number = xgr_load_double(array, 0);
  return true;
}

static bool is_uniform(const xgr_array* array, double* out_number) {
  const size_t size = xgr_dtype_size(array->dtype);
  if (!array->is_constant || array->quantization != NULL || !xgr_dtype_is_real(array->dtype) || size == 0 ||
      xgr_array_count(array) == 0 ||
      memcmp(array->data, (const char*)array->data + size, xgr_array_size(array) - size) != 0) {
    return false;
  }
  *out_number = xgr_load_double(array, 0);
  return true;
}

bool xgr_match_number(const xgr_rewriter* rewriter, xgr_value_id value, double* out_number) {
  xgr_node expand;
  return is_uniform(
      xgr_rewriter_array(rewriter, xgr_match(rewriter, value, &xgr_op_expand, &expand) ? expand.inputs[0] : value),
      out_number);
}

bool xgr_match_with_number(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_op* op, xgr_value_id* out_x,
                           double* out_number) {
  xgr_node node;
  const uint32_t sides = op == &xgr_op_add || op == &xgr_op_multiply || op == &xgr_op_equal ? 2 : 1;
  for (uint32_t side = 0; side < sides && xgr_match(rewriter, value, op, &node); side++) {
    if (is_number(xgr_rewriter_array(rewriter, node.inputs[1 - side]), out_number) &&
        xgr_is_float32(rewriter, node.inputs[side]) &&
        xgr_rank_of(rewriter, node.inputs[side]) == xgr_rank_of(rewriter, value)) {
      *out_x = node.inputs[side];
      return true;
    }
  }
  return false;
}

xgr_value_id xgr_strip_factors(const xgr_rewriter* rewriter, xgr_value_id value, double* factor) {
  for (uint32_t i = 0; i < LONGEST_TRACE && xgr_is_float32(rewriter, value); i++) {
    double number = 1;
    if (xgr_match_with_number(rewriter, value, &xgr_op_multiply, &value, &number)) {
      *factor *= number;
    } else if (xgr_match_with_number(rewriter, value, &xgr_op_divide, &value, &number)) {
      *factor /= number;
    } else {
      break;
    }
  }
  return value;
}

bool xgr_reduces_last_dim(const xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_reduce_params* params = node->params;
  const uint32_t rank = xgr_rank_of(rewriter, node->inputs[0]);
  return params->keep_dims && params->axes.count == 1 && xgr_axis_index(params->axes.values[0], rank) == rank - 1;
}

xgr_value_id xgr_emit_on(xgr_rewriter* rewriter, const xgr_node* like, xgr_value_id input) {
  xgr_value_id inputs[1 + 2 * XGR_MAX_RANK] = {input};
  for (uint32_t i = 1; i < like->input_count; i++) {
    inputs[i] = like->inputs[i];
  }
  return xgr_emit_node(&rewriter->emitter, &(xgr_node_spec){.op = like->op,
                                                            .params = like->params,
                                                            .range = &like->range,
                                                            .inputs = inputs,
                                                            .input_count = like->input_count});
}

bool xgr_match_whole_view(const xgr_rewriter* rewriter, xgr_value_id value, xgr_node* out_view) {
  return xgr_made_by(rewriter, value, NULL, out_view) &&
         (xgr_keeps_element_order(out_view->op) || out_view->op == &xgr_op_transpose || out_view->op == &xgr_op_expand);
}

void* xgr_emit_blank(xgr_emitter* emitter, const xgr_array* like, xgr_value_id* out_value) {
  void* data = NULL;
  *out_value = XGR_NO_VALUE;
  if (emitter->status == XGR_OK) {
    emitter->status = xgr_graph_append_blank(emitter->graph, like, out_value, &data, emitter->error);
  }
  return emitter->status == XGR_OK ? data : NULL;
}

xgr_value_id xgr_emit_alias(xgr_emitter* emitter, xgr_value_id base, const xgr_shape* shape) {
  xgr_array like = xgr_emitted(emitter, base);
  xgr_value_id alias = XGR_NO_VALUE;
  like.shape = *shape;
  if (emitter->status == XGR_OK) {
    emitter->status = xgr_graph_append_alias(emitter->graph, &like, base, &alias, emitter->error);
  }
  return alias;
}

bool xgr_is_literal_shape(const xgr_shape* shape) {
  uint32_t unknown = 0;
  for (uint32_t i = 0; i < shape->rank; i++) {
    unknown += shape->dims[i] == XGR_UNKNOWN;
  }
  return unknown <= 1 && xgr_shape_count(shape) != 0;
}

xgr_value_id xgr_emit_with_shape(xgr_rewriter* rewriter, xgr_value_id x, const xgr_shape* shape) {
  xgr_shape_params params = {.shape.count = shape->rank};
  memcpy(params.shape.values, shape->dims, sizeof shape->dims);
  return xgr_emit(&rewriter->emitter, &xgr_op_reshape, &params, x);
}

static bool are_equal(const xgr_rewriter* rewriter, xgr_value_id a, xgr_value_id b, uint32_t depth_left) {
  xgr_node nodes[2];
  if (a == b || a == XGR_NO_VALUE || b == XGR_NO_VALUE || depth_left == 0) {
    return a == b;
  }
  const xgr_array* arrays[] = {xgr_rewriter_array(rewriter, a), xgr_rewriter_array(rewriter, b)};
  if (!xgr_types_equal(xgr_array_type(arrays[0]), xgr_array_type(arrays[1])) ||
      !xgr_shapes_equal(&arrays[0]->shape, &arrays[1]->shape)) {
    return false;
  }
  if (!xgr_made_by(rewriter, a, NULL, &nodes[0]) || !xgr_made_by(rewriter, b, NULL, &nodes[1])) {
    return arrays[0]->is_constant && arrays[1]->is_constant && xgr_array_count(arrays[0]) == 1 &&
           memcmp(arrays[0]->data, arrays[1]->data, xgr_array_size(arrays[0])) == 0;
  }
  xgr_digest keys[2] = {0};
  for (size_t i = 0; i < 2; i++) {
    const xgr_call call = xgr_node_call(&nodes[i], NULL, NULL);
    xgr_call_describe(&call, &keys[i]);
  }
  bool are = xgr_digests_equal(keys[0], keys[1]) && nodes[0].input_count == nodes[1].input_count &&
             nodes[0].input_count <= 2 && nodes[0].output_count == 1 &&
             (nodes[0].op->flags & (XGR_OP_OPAQUE | XGR_OP_HAS_EFFECT)) == 0;
  for (uint32_t i = 0; are && i < nodes[0].input_count; i++) {
    are = are_equal(rewriter, nodes[0].inputs[i], nodes[1].inputs[i], depth_left - 1);
  }
  return are;
}

bool xgr_are_equal_values(const xgr_rewriter* rewriter, xgr_value_id a, xgr_value_id b) {
  return are_equal(rewriter, a, b, 4);
}
