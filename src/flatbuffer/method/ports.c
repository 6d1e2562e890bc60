#include "flatbuffer/method/ports.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/pte/fields.h"
#include "flatbuffer/pte/keywords.h"

enum { LONGEST_NAME = 64 };

/* The file does not say which dims of a dynamic tensor vary, so each goes from 0 to its own bound. */
static xgr_port tensor_port(const xgr_pte_tensor* tensor, const xgr_dim_order* order) {
  xgr_port port = xgr_port_make(&tensor->sizes, tensor->is_static);
  memcpy(port.dim_order, order->dims, sizeof port.dim_order);
  for (uint32_t i = 0; i < port.rank && tensor->is_unbounded; i++) {
    port.max_dims[i] = XGR_UNKNOWN;
  }
  return port;
}

static xgr_status append_input(xgr_pte_slots* slots, int64_t index, xgr_fb_string name) {
  xgr_emitter* emitter = &slots->emitter;
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(xgr_pte_slot_at(slots, index, &slot));
  if (slot->kind == PTE_KernelTypes_TensorList || slot->kind == PTE_KernelTypes_OptionalTensorList) {
    return xgr_fail(emitter->error, XGR_UNSUPPORTED, "it is %s, which is not supported", xgr_pte_kind_name(slot->kind));
  }
  if (slot->kind != PTE_KernelTypes_Tensor) {
    return XGR_OK;
  }
  xgr_pte_tensor tensor;
  XGR_TRY(xgr_pte_slot_tensor(slots, index, &tensor));
  const xgr_dim_order order = xgr_pte_tensor_plain_order(&tensor);
  xgr_port port = tensor_port(&tensor, &order);
  for (uint32_t i = 0; i < port.rank; i++) {
    port.min_dims[i] = port.max_dims[i] == 1 ? 1 : port.min_dims[i]; /* torch.export never lets such a dim vary. */
  }
  if (name.size > 0 && (port.name = xgr_region_copy_string(&emitter->graph->region, name.text,
                                                           xgr_min_size(name.size, LONGEST_NAME))) == NULL) {
    return xgr_out_of_memory(emitter->error);
  }
  xgr_value_id value = XGR_NO_VALUE;
  XGR_TRY(xgr_graph_append_input(emitter->graph, (xgr_type){tensor.dtype, NULL}, &port, &value, emitter->error));
  return xgr_pte_slot_write(slots, index, xgr_pte_emit_to_logical(emitter, value, &order));
}

/* `names` may be NULL. */
static xgr_status append_named_inputs(xgr_pte_slots* slots, xgr_fb_vector inputs, const xgr_fb_string* names) {
  for (uint32_t i = 0; i < inputs.count; i++) {
    XGR_TRY_IN(append_input(slots, xgr_fb_int_at(inputs, i), names != NULL ? names[i] : (xgr_fb_string){"", 0}),
               slots->emitter.error, "input %" PRIu32, i);
  }
  return XGR_OK;
}

xgr_status xgr_pte_append_inputs(xgr_pte_slots* slots, xgr_fb_vector inputs, xgr_fb_table nesting) {
  const xgr_allocator allocator = xgr_graph_allocator(slots->emitter.graph);
  xgr_fb_string* names = xgr_allocate(allocator, inputs.count, sizeof *names);
  if (names == NULL) {
    return xgr_out_of_memory(slots->emitter.error);
  }
  const xgr_fb_string tree = xgr_fb_string_field(nesting, PTE_ContainerMetadata_encoded_inp_str);
  const xgr_status status =
      append_named_inputs(slots, inputs, xgr_pte_read_keywords(tree, inputs.count, names) ? names : NULL);
  xgr_free(allocator, names);
  return status;
}

static xgr_status output_port(xgr_pte_slots* slots, int64_t index, xgr_port* out_port) {
  xgr_emitter* emitter = &slots->emitter;
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(xgr_pte_slot_at(slots, index, &slot));
  if (slot->kind == PTE_KernelTypes_Null) {
    *out_port = (xgr_port){.value = XGR_NO_VALUE, .kind = XGR_PORT_NONE};
    return XGR_OK;
  }
  xgr_value_id value = XGR_NO_VALUE;
  XGR_TRY(xgr_pte_slot_read(slots, index, &value));
  if (slot->kind != PTE_KernelTypes_Tensor) {
    *out_port = xgr_port_make(&xgr_graph_array(emitter->graph, value)->shape, true);
    out_port->kind = slot->kind == PTE_KernelTypes_String ? XGR_PORT_STRING : XGR_PORT_SCALAR;
    out_port->value = value;
    return XGR_OK;
  }
  xgr_pte_tensor tensor;
  XGR_TRY(xgr_pte_slot_tensor(slots, index, &tensor));
  const xgr_dim_order order = xgr_pte_tensor_plain_order(&tensor);
  *out_port = tensor_port(&tensor, &order);
  out_port->value = xgr_pte_emit_to_memory(emitter, value, &order);
  return emitter->status;
}

static xgr_status append_output(xgr_pte_slots* slots, int64_t index) {
  xgr_port port;
  XGR_TRY(output_port(slots, index, &port));
  return xgr_graph_append_output(slots->emitter.graph, &port, slots->emitter.error);
}

xgr_status xgr_pte_append_outputs(xgr_pte_slots* slots, xgr_fb_vector outputs) {
  for (uint32_t i = 0; i < outputs.count; i++) {
    XGR_TRY_IN(append_output(slots, xgr_fb_int_at(outputs, i)), slots->emitter.error, "output %" PRIu32, i);
  }
  return XGR_OK;
}
