/* The keys and values of attention, in halves. */
#include "operators/products/attention.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

enum { LARGEST_FLOAT16 = 65504 };

/* The halves that the value is only a cast of, seen through the same views; or XGR_NO_VALUE. */
static xgr_value_id emit_halves(xgr_rewriter* rewriter, xgr_value_id value, uint32_t views_left) {
  xgr_node node;
  if (xgr_made_by(rewriter, value, &xgr_op_convert, &node)) {
    return xgr_is_float32(rewriter, value) && xgr_dtype_is_half(xgr_rewriter_array(rewriter, node.inputs[0])->dtype)
               ? node.inputs[0]
               : XGR_NO_VALUE;
  }
  const bool is_view =
      xgr_match_whole_view(rewriter, value, &node) || xgr_made_by(rewriter, value, &xgr_op_slice, &node);
  value = views_left > 0 && is_view ? emit_halves(rewriter, node.inputs[0], views_left - 1) : XGR_NO_VALUE;
  return value != XGR_NO_VALUE ? xgr_emit_on(rewriter, &node, value) : XGR_NO_VALUE;
}

bool xgr_attend_to_halves(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_attention && node->op != &xgr_op_score_keys && node->op != &xgr_op_weigh_values) {
    return false;
  }
  xgr_value_id inputs[XGR_ATTENTION_INPUTS];
  bool has_changed = false;
  for (uint32_t i = 0; i < node->input_count; i++) {
    const bool is_cached = i == XGR_ATTENTION_KEY || i == XGR_ATTENTION_VALUE;
    const xgr_value_id halves = is_cached ? emit_halves(rewriter, node->inputs[i], XGR_MOST_WHOLE_VIEWS) : XGR_NO_VALUE;
    inputs[i] = halves != XGR_NO_VALUE ? halves : node->inputs[i];
    has_changed |= halves != XGR_NO_VALUE;
  }
  xgr_node changed = *node;
  changed.inputs = inputs;
  return has_changed && xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &changed));
}

/* The values that a node writes into input 0, or 0. */
static uint32_t written_input(const xgr_node* node) {
  if (node->op == &xgr_op_put || node->op == &xgr_op_scatter) {
    return ((const xgr_put_params*)node->params)->accumulate ? 0 : 2;
  }
  return node->op == &xgr_op_update_slice ? 1 : 0;
}

/* A cache is a float32 state of rank 4 that starts as zeros, and whose one reader writes some of it to make its update.
 */
static xgr_state* cache_written_by(const xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_graph* graph = rewriter->emitter.graph;
  if (written_input(node) == 0 || graph->values.items[node->inputs[0]].kind != XGR_VALUE_STATE) {
    return NULL;
  }
  xgr_state* state = &graph->states.items[graph->values.items[node->inputs[0]].source];
  const xgr_array* array = xgr_graph_array(graph, state->value);
  return array->dtype == XGR_FLOAT32 && array->shape.rank == 4 && array->shape.dims[3] > 1 &&
                 state->initial.size == 0 && state->update == node->outputs[0] &&
                 xgr_has_one_reader(rewriter, state->value)
             ? state
             : NULL;
}

/* It changes the state's type, which is sound only as it is alone in its pass: the count of readers is then exact. */
bool xgr_store_cache_as_halves(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_emitter* emitter = &rewriter->emitter;
  xgr_state* state = rewriter->options->target.has_float16_caches ? cache_written_by(rewriter, node) : NULL;
  if (state == NULL) {
    return false;
  }
  emitter->graph->values.items[state->value].array.dtype = XGR_FLOAT16;
  xgr_value_id inputs[] = {node->inputs[0], node->inputs[1], node->inputs[2]};
  xgr_value_id* written = &inputs[written_input(node)];
  *written = xgr_emit_convert(
      emitter, xgr_emit_clamp(emitter, *written, (xgr_range){-LARGEST_FLOAT16, LARGEST_FLOAT16}), XGR_FLOAT16);
  const xgr_value_id updated = xgr_emit(emitter, node->op, node->params, inputs[0], inputs[1], inputs[2]);
  state->update = updated;
  state->is_halved = true;
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_convert(emitter, updated, XGR_FLOAT32));
}
