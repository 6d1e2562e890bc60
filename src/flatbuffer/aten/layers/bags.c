/* Embedding bags. */
#include "core/numbers.h"
#include "flatbuffer/aten/operands.h"

enum { BAG_RESULT = 9, BAG_OF_INDEX, BAG_SIZES, BAG_WINNERS };

/* PyTorch's three results for its backward pass. It leaves some of them empty or zero for a sum. */
static void set_bag_records(xgr_aten* call, const xgr_bag_params* params, xgr_value_id counts, xgr_value_id winners) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id zero = xgr_emit_int(emitter, XGR_INT64, 0);
  const xgr_value_id places = xgr_emit_places(emitter, xgr_aten_tensor(call, 1), 0);
  const xgr_value_id ends =
      xgr_emit_slice(emitter, xgr_aten_tensor(call, 2), 0, xgr_size_of(1), xgr_emit_dim(emitter, counts, 0), 1);
  const xgr_value_id bags = xgr_emit(emitter, &xgr_op_bucketize, &(xgr_bucketize_params){true}, places, ends);
  const bool is_left_empty = xgr_aten_declared(call, BAG_OF_INDEX).sizes.dims[0] == 0;
  xgr_aten_set(call, BAG_OF_INDEX,
               is_left_empty ? xgr_emit_narrow(emitter, bags, 0, xgr_size_of(0), xgr_size_of(0)) : bags);
  if (params->mode == XGR_BAG_SUM) {
    counts = xgr_emit_expand_like(emitter, zero, counts);
  }
  const bool has_size_per_offset = call->row->variant != 0 && params->has_last_offset;
  const xgr_pad_params one_more = {.after = {1, {1}}};
  xgr_aten_set(call, BAG_SIZES, has_size_per_offset ? xgr_emit(emitter, &xgr_op_pad, &one_more, counts) : counts);
  xgr_aten_set(call, BAG_WINNERS, params->mode == XGR_BAG_MAX ? winners : counts);
}

/* The variant says whether it is the forward-only form. */
static void translate_embedding_bag(xgr_aten* call) {
  xgr_value_id inputs[4];
  for (uint32_t i = 0; i < 3; i++) {
    inputs[i] = xgr_aten_tensor(call, i);
  }
  inputs[3] = xgr_aten_optional_tensor(call, 6);
  const int64_t padding = xgr_aten_int(call, 8);
  const xgr_bag_params params = {xgr_aten_int(call, 4), xgr_aten_bool(call, 7), padding >= 0, padding};
  xgr_value_id outputs[] = {XGR_NO_VALUE, XGR_NO_VALUE, XGR_NO_VALUE};
  xgr_emit_outputs(call->emitter,
                   &(xgr_node_spec){.op = &xgr_op_embedding_bag,
                                    .params = &params,
                                    .inputs = inputs,
                                    .input_count = XGR_COUNT_OF(inputs),
                                    .output_count = XGR_COUNT_OF(outputs)},
                   outputs);
  xgr_aten_set(call, BAG_RESULT, outputs[0]);
  set_bag_records(call, &params, outputs[1], outputs[2]);
}

const xgr_aten_operator xgr_aten_bags_operators[] = {
    {"aten::_embedding_bag.out", translate_embedding_bag, NULL, false},
    {"aten::_embedding_bag_forward_only.out", translate_embedding_bag, NULL, true},
    {0},
};
