/* ExecuTorch's operators for language models. Their tensors are [B, sequence, heads, D] unless a flag says otherwise.
 */
#include <float.h>

#include "flatbuffer/aten/extensions/quantized.h"
#include "flatbuffer/aten/operands.h"
#include "operators/products/attention.h"

/* The three operands of attention, and then any scales and zero points of the last two. */
enum { QUERY, KEY, VALUE, OPERANDS, WITH_FACTORS = OPERANDS + 4 };

/* Counted from the mask. The dropout between is ignored, as in ExecuTorch. */
enum { MASK = 0, IS_CAUSAL = 2, SCALE = 3 };

/* With a mask the start position is ignored, and all of the cache is read. */
static xgr_value_id emit_attention(xgr_aten* call, const xgr_value_id* operands, uint32_t count, bool heads_first,
                                   xgr_size start, uint32_t options) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id inputs[XGR_ATTENTION_INPUTS];
  for (uint32_t i = 0; i < count; i++) {
    inputs[i < OPERANDS ? i : i - OPERANDS + XGR_ATTENTION_KEY_SCALES] =
        heads_first ? operands[i] : xgr_emit_move_axis(emitter, operands[i], 1, 2);
  }
  const xgr_value_id mask = xgr_aten_optional_tensor(call, options + MASK);
  xgr_attention_params params = {.causal = xgr_aten_bool(call, options + IS_CAUSAL)};
  if (!xgr_aten_is_none(call, options + SCALE)) {
    const double scale = xgr_aten_real(call, options + SCALE);
    params.scale = scale != 0 ? scale : FLT_MIN; /* The IR's 0 asks for the default. */
  }
  if (mask != XGR_NO_VALUE && params.causal) {
    return xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "attn_mask and is_causal cannot both be set");
  }
  inputs[XGR_ATTENTION_MASK] = mask;
  inputs[XGR_ATTENTION_START] = mask == XGR_NO_VALUE ? xgr_emit_size(emitter, start) : XGR_NO_VALUE;
  const xgr_value_id result =
      xgr_emit_node(emitter, &(xgr_node_spec){.op = &xgr_op_attention,
                                              .params = &params,
                                              .inputs = inputs,
                                              .input_count = count - OPERANDS + XGR_ATTENTION_KEY_SCALES});
  return heads_first ? xgr_emit_move_axis(emitter, result, 1, 2) : result;
}

static void translate_attention(xgr_aten* call) {
  xgr_value_id operands[OPERANDS];
  for (uint32_t i = 0; i < OPERANDS; i++) {
    operands[i] = xgr_aten_tensor(call, i);
  }
  xgr_aten_return(call, emit_attention(call, operands, OPERANDS, false, xgr_aten_size(call, 3), 4));
}

static void translate_quantized_attention(xgr_aten* call) {
  enum { START = 3, OPTIONS = 4, ZERO_POINTS = 8, SCALES = 9, HEADS_FIRST = 14 };
  xgr_value_id operands[WITH_FACTORS];
  for (uint32_t i = 0; i < OPERANDS; i++) {
    operands[i] = xgr_aten_tensor(call, i);
  }
  const bool is_quantized = !xgr_aten_is_none(call, SCALES);
  for (uint32_t i = KEY; is_quantized && i <= VALUE; i++) {
    operands[OPERANDS + 2 * (i - KEY)] = xgr_aten_tensor(call, SCALES + 2 * i);
    operands[OPERANDS + 2 * (i - KEY) + 1] = xgr_aten_tensor(call, ZERO_POINTS + 2 * i);
  }
  if (is_quantized) {
    const xgr_value_id scales = xgr_aten_tensor(call, SCALES);
    operands[QUERY] = xgr_emit_dequantized(call->emitter, operands[QUERY], scales, xgr_aten_tensor(call, ZERO_POINTS));
  }
  const bool heads_first = xgr_aten_bool(call, HEADS_FIRST);
  xgr_aten_return(call, emit_attention(call, operands, is_quantized ? WITH_FACTORS : OPERANDS, heads_first,
                                       xgr_aten_size(call, START), OPTIONS));
}

static xgr_value_id update_cache(xgr_aten* call, uint32_t rows_argument, uint32_t cache_argument, xgr_size start) {
  const xgr_value_id rows = xgr_aten_tensor(call, rows_argument);
  const xgr_value_id cache = xgr_aten_tensor(call, cache_argument);
  const xgr_value_id updated = xgr_emit(call->emitter, &xgr_op_update_slice, &(xgr_axis_params){1}, cache, rows,
                                        xgr_emit_size(call->emitter, start));
  xgr_aten_set(call, cache_argument, updated);
  return updated;
}

static void translate_cached_attention(xgr_aten* call) {
  const xgr_size start = xgr_aten_size(call, 5);
  xgr_value_id operands[OPERANDS] = {xgr_aten_tensor(call, QUERY)};
  for (uint32_t i = KEY; i <= VALUE; i++) {
    operands[i] = update_cache(call, i, i + 2, start);
  }
  xgr_aten_return(call, emit_attention(call, operands, OPERANDS, false, start, 7));
}

static void translate_update(xgr_aten* call) {
  (void)update_cache(call, 0, 1, xgr_aten_size(call, 2));
  xgr_aten_set_placeholder(call, xgr_aten_last(call));
}

static void translate_indexed_update(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id rows = xgr_aten_tensor(call, 0);
  const xgr_value_id cache = xgr_aten_tensor(call, 1);
  const xgr_value_id places =
      xgr_emit(emitter, &xgr_op_unsqueeze, (&(xgr_axes_params){{2, {2, 3}}}), xgr_aten_tensor(call, 3));
  xgr_aten_set(call, 1,
               xgr_emit(emitter, &xgr_op_scatter, &(xgr_put_params){.axis = 1}, cache,
                        xgr_emit_expand_like(emitter, places, rows), rows));
  xgr_aten_set_placeholder(call, xgr_aten_last(call));
}

static void translate_hadamard(xgr_aten* call) {
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_hadamard, NULL, xgr_aten_tensor(call, 0)));
}

static void translate_delta_rule(xgr_aten* call) {
  enum { INPUT_COUNT = 6 };
  xgr_value_id inputs[INPUT_COUNT];
  for (uint32_t i = 0; i < INPUT_COUNT; i++) {
    inputs[i] = xgr_aten_tensor(call, i);
  }
  xgr_value_id outputs[] = {XGR_NO_VALUE, XGR_NO_VALUE};
  xgr_emit_outputs(call->emitter,
                   &(xgr_node_spec){.op = &xgr_op_gated_delta_rule, .inputs = inputs, .input_count = INPUT_COUNT},
                   outputs);
  xgr_aten_set(call, INPUT_COUNT, outputs[0]);
  xgr_aten_set(call, INPUT_COUNT + 1, outputs[1]);
}

const xgr_aten_operator xgr_aten_llama_operators[] = {
    {"llama::channelwise_gated_delta_rule.out", translate_delta_rule, NULL, 0},
    {"llama::custom_quantized_sdpa.out", translate_quantized_attention, NULL, 0},
    {"llama::custom_sdpa.out", translate_attention, NULL, 0},
    {"llama::fast_hadamard_transform.out", translate_hadamard, NULL, 0},
    {"llama::gated_delta_rule.out", translate_delta_rule, NULL, 0},
    {"llama::sdpa_with_kv_cache.out", translate_cached_attention, NULL, 0},
    {"llama::update_cache.out", translate_update, NULL, 0},
    {"llama::update_cache_with_indices.out", translate_indexed_update, NULL, 0},
    {0},
};
