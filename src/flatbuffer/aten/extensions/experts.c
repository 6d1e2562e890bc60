/* ExecuTorch's mixture of experts: a router, and a gated feed-forward layer for each expert that a token chooses. */
#include <float.h>

#include "flatbuffer/aten/operands.h"

enum { X, ROUTER, BIAS, UP, DOWN, CHOSEN_COUNT, EXPERT_COUNT, HIDDEN, DIM, GROUP_SIZE, BITS, SCORING, ROUTE_SCALE };

/* Both are [tokens, chosen]. */
typedef struct routing {
  xgr_value_id experts, weights;
} routing;

static routing choose(xgr_aten* call, xgr_value_id ranked, xgr_value_id scores) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id count =
      xgr_emit_int(emitter, XGR_INT64, xgr_aten_positive(call, CHOSEN_COUNT, "count of experts"));
  const xgr_value_id experts = xgr_emit(emitter, &xgr_op_argsort_descending, &(xgr_axis_params){1}, ranked, count);
  return (routing){experts, xgr_emit(emitter, &xgr_op_gather, &(xgr_axis_params){1}, scores, experts)};
}

/* The bias, which may be empty, sways the choice but not the weights. */
static routing route_by_sigmoid(xgr_aten* call, xgr_value_id logits) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id scores = xgr_emit(emitter, &xgr_op_sigmoid, NULL, logits);
  const xgr_pte_tensor bias = xgr_aten_declared(call, BIAS);
  routing chosen = choose(call,
                          xgr_shape_count(&bias.sizes) > 0
                              ? xgr_emit(emitter, &xgr_op_add, NULL, scores, xgr_aten_tensor(call, BIAS))
                              : scores,
                          scores);
  const xgr_value_id total = xgr_emit(emitter, &xgr_op_sum, (&(xgr_reduce_params){{1, {1}}, true}), chosen.weights);
  const xgr_value_id shares = xgr_emit(emitter, &xgr_op_divide, NULL, chosen.weights,
                                       xgr_emit_clamp(emitter, total, (xgr_range){FLT_MIN, INFINITY}));
  chosen.weights = xgr_emit_with_number(emitter, &xgr_op_multiply, shares, xgr_aten_real(call, ROUTE_SCALE));
  return chosen;
}

static routing route(xgr_aten* call, xgr_value_id x) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id logits = xgr_emit(emitter, &xgr_op_linear, NULL, x, xgr_aten_tensor(call, ROUTER));
  if (xgr_aten_string_is(call, SCORING, "sigmoid")) {
    return route_by_sigmoid(call, logits);
  }
  const xgr_pte_tensor bias = xgr_aten_declared(call, BIAS);
  if (!xgr_aten_string_is(call, SCORING, "softmax") || xgr_shape_count(&bias.sizes) > 0) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_MODEL, "score_func must be 'sigmoid', or without a bias 'softmax'");
  }
  const routing chosen = choose(call, logits, logits);
  return (routing){chosen.experts, xgr_emit(emitter, &xgr_op_softmax, NULL, chosen.weights)};
}

static xgr_value_id project(xgr_aten* call, xgr_value_id rows, uint32_t matrices, xgr_value_id choices,
                            int64_t outputs) {
  const xgr_expert_params params = {outputs, xgr_aten_int(call, GROUP_SIZE), xgr_aten_int(call, BITS)};
  return xgr_emit(call->emitter, &xgr_op_expert_linear, &params, rows, xgr_aten_tensor(call, matrices), choices);
}

static void translate_mixture(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, X);
  const xgr_size hidden = xgr_size_of(xgr_aten_positive(call, HIDDEN, "hidden_dim"));
  const xgr_size dim = xgr_size_of(xgr_aten_positive(call, DIM, "dim"));
  const routing chosen = route(call, x);
  const xgr_value_id choices = xgr_emit_in_one_dim(emitter, chosen.experts);
  xgr_size_list by_token = xgr_emit_dims(emitter, chosen.experts);
  xgr_size_list_add(emitter, &by_token, dim);
  const xgr_value_id rows =
      xgr_emit_reshape(emitter, xgr_emit_expand(emitter, xgr_emit_unsqueeze(emitter, x, 1), &by_token),
                       &(xgr_size_list){2, {xgr_size_of(-1), dim}});
  const xgr_value_id both = project(call, rows, UP, choices, 2 * hidden.number);
  const xgr_value_id gate =
      xgr_emit(emitter, &xgr_op_silu, NULL, xgr_emit_narrow(emitter, both, 1, xgr_size_of(0), hidden));
  const xgr_value_id gated = xgr_emit(emitter, &xgr_op_multiply, NULL, gate, xgr_emit_tail(emitter, both, 1, hidden));
  const xgr_value_id answers = xgr_emit_reshape(emitter, project(call, gated, DOWN, choices, dim.number), &by_token);
  const xgr_value_id weighted =
      xgr_emit(emitter, &xgr_op_multiply, NULL, answers, xgr_emit_unsqueeze(emitter, chosen.weights, 2));
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_sum, (&(xgr_reduce_params){{1, {1}}, false}), weighted));
}

const xgr_aten_operator xgr_aten_experts_operators[] = {{"llama::quantized_moe_ffn.out", translate_mixture, NULL, 0},
                                                        {0}};
