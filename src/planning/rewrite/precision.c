/* Computes a model of halves in float32. A node that sums is widened, and so is whatever smoothly follows from it. Each
 * keeps a narrow copy of its result, which goes with the dead code unless an output, a state, a comparison or the like
 * reads it. A cast in the model is never dropped, so it still rounds. */
#include "core/elements.h"
#include "core/numbers.h"
#include "operators/elementwise/elementwise.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

enum { MOST_OPERANDS = 64 };

static bool is_listed(const xgr_op* op, const xgr_op* const* list) {
  while (*list != NULL && *list != op) {
    list++;
  }
  return *list != NULL;
}

#define OPS(...) ((const xgr_op* const[]){__VA_ARGS__, NULL})

static bool sums(const xgr_op* op) {
  return is_listed(
      op, OPS(&xgr_op_linear, &xgr_op_matmul, &xgr_op_chosen_matmul, &xgr_op_conv, &xgr_op_depthwise_conv,
              &xgr_op_conv_transpose, &xgr_op_average_pool, &xgr_op_adaptive_average_pool, &xgr_op_resize_linear,
              &xgr_op_softmax, &xgr_op_log_softmax, &xgr_op_layer_norm, &xgr_op_sum, &xgr_op_mean, &xgr_op_attention));
}

/* Whether a small change to its inputs is a small change to its result. */
static bool is_smooth(const xgr_op* op) {
  if (op->view != NULL || xgr_is_elementwise(op)) {
    return !is_listed(
        op, OPS(&xgr_op_convert, &xgr_op_reinterpret, &xgr_op_floor, &xgr_op_ceil, &xgr_op_round, &xgr_op_trunc,
                &xgr_op_sign, &xgr_op_floor_divide, &xgr_op_trunc_divide, &xgr_op_remainder, &xgr_op_fmod));
  }
  return is_listed(op, OPS(&xgr_op_concat, &xgr_op_chunk, &xgr_op_pad, &xgr_op_where, &xgr_op_take, &xgr_op_max,
                           &xgr_op_min, &xgr_op_max_pool, &xgr_op_resample));
}

static bool is_half(const xgr_rewriter* rewriter, xgr_value_id value) {
  return value != XGR_NO_VALUE && xgr_dtype_is_half(xgr_rewriter_array(rewriter, value)->dtype);
}

/* `seen` leads from a value to its float32 form, and tells whether that is more precise or only a cast of it. */
static xgr_digest key_of(xgr_value_id value, bool is_more_precise) {
  xgr_digest key = {0};
  xgr_digest_add_int(&key, 2 * (int64_t)value + is_more_precise);
  return key;
}

static xgr_value_id find_wide(const xgr_rewriter* rewriter, xgr_value_id value, bool is_more_precise) {
  size_t wide = XGR_NO_VALUE;
  return is_half(rewriter, value) && xgr_table_find(&rewriter->seen, key_of(value, is_more_precise), &wide)
             ? (xgr_value_id)wide
             : XGR_NO_VALUE;
}

static xgr_value_id note_wide(xgr_rewriter* rewriter, xgr_value_id value, bool is_more_precise, xgr_value_id wide) {
  return xgr_table_put(&rewriter->seen, key_of(value, is_more_precise), wide)
             ? wide
             : xgr_emit_failure(&rewriter->emitter, XGR_OUT_OF_MEMORY, "out of memory");
}

static xgr_value_id emit_wide_constant(xgr_rewriter* rewriter, xgr_value_id value) {
  const xgr_array narrow = *xgr_rewriter_array(rewriter, value);
  const xgr_array like = xgr_array_make(XGR_FLOAT32, &narrow.shape, NULL);
  float* data = xgr_emit_blank(&rewriter->emitter, &like, &value);
  if (data != NULL) {
    xgr_load_floats(&narrow, 0, 1, (size_t)xgr_array_count(&narrow), data);
    xgr_report_constant(&rewriter->options->listener, &narrow, true);
  }
  return value;
}

/* The cast goes before views, where it has the least to do and hides no pattern. */
static xgr_value_id emit_wide(xgr_rewriter* rewriter, xgr_value_id value, uint32_t views_left) {
  if (rewriter->emitter.status != XGR_OK || !is_half(rewriter, value)) {
    return value;
  }
  const xgr_value_id known = find_wide(rewriter, value, find_wide(rewriter, value, true) != XGR_NO_VALUE);
  if (known != XGR_NO_VALUE) {
    return known;
  }
  xgr_node view;
  xgr_value_id wide = XGR_NO_VALUE;
  if (xgr_rewriter_array(rewriter, value)->is_constant) {
    wide = emit_wide_constant(rewriter, value);
  } else if (views_left > 0 && xgr_match_whole_view(rewriter, value, &view)) {
    wide = xgr_emit_on(rewriter, &view, emit_wide(rewriter, view.inputs[0], views_left - 1));
  } else {
    wide = xgr_emit_convert(&rewriter->emitter, value, XGR_FLOAT32);
  }
  return note_wide(rewriter, value, false, wide);
}

/* A sum of float32 with a narrow result is a cast. */
static bool is_worth_widening(const xgr_rewriter* rewriter, const xgr_node* node) {
  bool has_wide_input = false;
  for (uint32_t i = 0; i < node->input_count; i++) {
    has_wide_input |= find_wide(rewriter, node->inputs[i], true) != XGR_NO_VALUE;
  }
  return (sums(node->op) && !xgr_is_float32(rewriter, node->inputs[0])) || (has_wide_input && is_smooth(node->op));
}

static void replace_by_narrow(xgr_rewriter* rewriter, xgr_value_id output, xgr_value_id wide) {
  xgr_emitter* emitter = &rewriter->emitter;
  const xgr_array declared = *xgr_rewriter_array(rewriter, output);
  if (emitter->status == XGR_OK) {
    emitter->status = xgr_graph_refine_shape(emitter->graph, wide, &declared.shape, emitter->error);
  }
  const xgr_value_id narrow = xgr_emit_convert(emitter, wide, declared.dtype);
  (void)note_wide(rewriter, narrow, true, wide);
  (void)xgr_replace(rewriter, output, narrow);
}

/* Kernels widen weights and caches as they read them. */
static bool stays_narrow(const xgr_rewriter* rewriter, const xgr_node* node, uint32_t input) {
  if (node->op == &xgr_op_attention) {
    return input > 0 && find_wide(rewriter, node->inputs[input], true) == XGR_NO_VALUE;
  }
  return (node->op == &xgr_op_linear || node->op == &xgr_op_chosen_matmul) && input == XGR_WEIGHT &&
         xgr_rewriter_array(rewriter, node->inputs[input])->is_constant;
}

static void widen_node(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_value_id inputs[MOST_OPERANDS];
  xgr_value_id outputs[MOST_OPERANDS];
  xgr_type types[MOST_OPERANDS];
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] =
        stays_narrow(rewriter, node, i) ? node->inputs[i] : emit_wide(rewriter, node->inputs[i], XGR_MOST_WHOLE_VIEWS);
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    types[i] = (xgr_type){XGR_FLOAT32, NULL};
  }
  xgr_node_spec spec = {node->op, node->params, &node->range, inputs, node->input_count, node->output_count, types};
  xgr_linear_params linear = {0};
  if (node->op == &xgr_op_linear) {
    linear = *(const xgr_linear_params*)node->params;
    linear.in_float16 |= xgr_rewriter_array(rewriter, node->inputs[0])->dtype == XGR_FLOAT16 &&
                         xgr_rewriter_array(rewriter, node->outputs[0])->dtype == XGR_FLOAT16;
    spec.params = &linear;
  }
  xgr_emit_outputs(&rewriter->emitter, &spec, outputs);
  for (uint32_t i = 0; i < node->output_count; i++) {
    replace_by_narrow(rewriter, node->outputs[i], outputs[i]);
  }
}

bool xgr_widen_halves(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op == &xgr_op_convert && xgr_is_float32(rewriter, node->outputs[0]) && is_half(rewriter, node->inputs[0]) &&
      !xgr_rewriter_array(rewriter, node->inputs[0])->is_constant) {
    return xgr_replace(rewriter, node->outputs[0], emit_wide(rewriter, node->inputs[0], XGR_MOST_WHOLE_VIEWS));
  }
  if (!is_half(rewriter, node->outputs[0]) || node->input_count > MOST_OPERANDS || node->output_count > MOST_OPERANDS ||
      !is_worth_widening(rewriter, node)) {
    return false;
  }
  widen_node(rewriter, node);
  return true;
}

static bool is_an_output(const xgr_graph* graph, xgr_value_id value) {
  bool is = false;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    is |= graph->outputs.items[i].value == value;
  }
  return is;
}

bool xgr_sum_logits_in_float32(xgr_rewriter* rewriter, const xgr_node* node) {
  const bool is_narrowed = node->op == &xgr_op_convert;
  xgr_node linear = *node;
  if ((is_narrowed && !xgr_made_by(rewriter, node->inputs[0], NULL, &linear)) || linear.op != &xgr_op_linear ||
      !((const xgr_linear_params*)linear.params)->in_float16 ||
      !is_an_output(rewriter->emitter.graph, node->outputs[0])) {
    return false;
  }
  linear.params = &(xgr_linear_params){.input_major = ((const xgr_linear_params*)linear.params)->input_major};
  xgr_value_id sums = xgr_emit_like(rewriter, &linear);
  xgr_node convert = *node;
  convert.inputs = &sums;
  return xgr_replace(rewriter, node->outputs[0], is_narrowed ? xgr_emit_like(rewriter, &convert) : sums);
}
