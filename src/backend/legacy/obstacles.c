/* What keeps a payload from the legacy compiler. Its nodes are judged by their twins in the guard. */
#include "backend/legacy/obstacles.h"

#include "backend/legacy/nodes.h"
#include "core/numbers.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/lowerings.h"

typedef struct twin {
  xgr_array arrays[XGR_PAYLOAD_MAX_INPUTS + XGR_PAYLOAD_MAX_OUTPUTS];
  xgr_array* operands[XGR_PAYLOAD_MAX_INPUTS + XGR_PAYLOAD_MAX_OUTPUTS];
  xgr_call call;
} twin;

/* The guard's operator and parameters, on the payload's own values: the guard may convert an input first. */
static void find_twin(const xgr_legacy* legacy, const xgr_shape* shapes, uint32_t index, twin* out) {
  const xgr_payload_node* node = &legacy->payload.nodes[index];
  const xgr_node* in_guard = &legacy->guard->nodes.items[legacy->in_guard.nodes[index]];
  for (uint32_t i = 0; i < XGR_COUNT_OF(out->arrays); i++) {
    out->operands[i] = &out->arrays[i];
  }
  for (uint32_t i = 0; i < node->input_count + node->output_count; i++) {
    const uint32_t value = i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
    out->arrays[i] = *xgr_legacy_array(legacy, value);
    out->arrays[i].shape = shapes[value];
  }
  out->call = (xgr_call){.op = in_guard->op,
                         .params = in_guard->params,
                         .range = node->range,
                         .input_count = node->input_count,
                         .output_count = node->output_count,
                         .inputs = (const xgr_array* const*)out->operands,
                         .outputs = out->operands + node->input_count};
}

uint32_t xgr_legacy_faults(const xgr_legacy* legacy, const xgr_shape* shapes, uint32_t node) {
  twin found = {0};
  find_twin(legacy, shapes, node, &found);
  return xgr_xnn_faults(&found.call, xgr_cpu_detect());
}

static const char* check_node(const xgr_legacy* legacy, const xgr_shape* shapes, uint32_t index) {
  twin found = {0};
  find_twin(legacy, shapes, index, &found);
  const xgr_call* call = &found.call;
  /* In a subgraph, XNNPACK may drop a node that moves or clamps, and would then lose its change of scale. */
  const bool may_vanish =
      call->op->view != NULL || call->op == &xgr_op_concat || call->op == &xgr_op_pad || call->op == &xgr_op_clamp;
  for (uint32_t i = 0; may_vanish && i < call->input_count; i++) {
    if (!xgr_types_equal(xgr_array_type(call->inputs[i]), xgr_array_type(call->outputs[0]))) {
      return "XNNPACK would not convert between a node's input and its output";
    }
  }
  const char* lack = xgr_xnn_lacks(call);
  return lack != NULL ? lack : xgr_xnn_fault_text(xgr_legacy_faults(legacy, shapes, index) & ~xgr_legacy_detours(call));
}

static const char* check_value(const xgr_payload_value* value, const xgr_shape* shape) {
  if (shape->rank > XNN_MAX_TENSOR_DIMS) {
    return "a tensor has more dims than XNNPACK allows";
  }
  if (value->is_output && (value->is_input || value->is_constant)) {
    return "XNNPACK does not write an output that no node computes";
  }
  const bool is_scant = value->type.dtype == XGR_INT32 || value->type.dtype == XGR_BFLOAT16;
  return is_scant && value->type.quantization == NULL ? "XNNPACK barely supports int32 and bfloat16" : NULL;
}

const char* xgr_legacy_obstacle(const xgr_legacy* legacy, const xgr_shape* shapes) {
  const xgr_payload* payload = &legacy->payload;
  const char* obstacle = payload->outputs.count == 0 ? "the payload has no output" : NULL;
  for (uint32_t i = 0; obstacle == NULL && i < payload->value_count; i++) {
    obstacle = check_value(&payload->values[i], &shapes[i]);
  }
  for (uint32_t i = 0; obstacle == NULL && i < payload->node_count; i++) {
    obstacle = check_node(legacy, shapes, i);
  }
  return obstacle;
}
