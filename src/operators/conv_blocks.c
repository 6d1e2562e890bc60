#include "operators/conv_blocks.h"

#include "ir/shapes.h"

xgr_status xgr_members_view(const xgr_invocation* step, const xgr_array* input, xgr_members* out, xgr_error* error) {
  const xgr_block_params* params = step->call.params;
  const void* const* packed = step->shared;
  out->count = (size_t)params->member_count;
  for (size_t i = 0; i < out->count; input = &out->results[i++]) {
    out->results[i] = (xgr_array){.dtype = XGR_FLOAT32};
    out->outputs[i] = &out->results[i];
    out->inputs[i][0] = input;
    out->inputs[i][XGR_WEIGHT] = step->call.inputs[2 * i + XGR_WEIGHT];
    out->inputs[i][XGR_BIAS] = step->call.inputs[2 * i + XGR_BIAS];
    out->steps[i] =
        (xgr_invocation){.call = {params->members[i].op, &params->members[i].params, params->members[i].range,
                                  XGR_BIAS + 1, 1, out->inputs[i], &out->outputs[i]},
                         .kernel = params->members[i].kernel,
                         .context = step->context,
                         .shared = packed != NULL ? packed[i] : NULL};
    XGR_TRY(xgr_call_infer(&out->steps[i].call, error));
  }
  return XGR_OK;
}

/* A member's packed weights do not depend on its image, so x stands in for the mean of x. */
xgr_status xgr_members_set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                              xgr_error* error) {
  const void** packed = xgr_region_allocate(context->region, XGR_MOST_MEMBERS, sizeof *packed);
  if (packed == NULL) {
    return xgr_out_of_memory(error);
  }
  xgr_members members;
  XGR_TRY(xgr_members_view(&(xgr_invocation){.call = *call}, call->inputs[0], &members, error));
  for (size_t i = 0; i < members.count; i++) {
    const xgr_invocation* member = &members.steps[i];
    xgr_set_up_result own = {0};
    XGR_TRY(member->kernel->set_up != NULL ? member->kernel->set_up(&member->call, context, &own, error) : XGR_OK);
    packed[i] = own.shared;
    result->packed_inputs |= own.packed_inputs << 2 * i;
  }
  result->shared = packed;
  return XGR_OK;
}

uint64_t xgr_members_multiply_adds(const xgr_members* members) {
  uint64_t total = 0;
  for (size_t i = 0; i < members->count; i++) {
    total += members->steps[i].call.op->multiply_adds(&members->steps[i].call);
  }
  return total;
}
