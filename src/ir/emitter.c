#include "ir/emitter.h"

#include "core/elements.h"

void xgr_emit_outputs(xgr_emitter* emitter, const xgr_node_spec* spec, xgr_value_id* out_values) {
  if (emitter->status == XGR_OK) {
    emitter->status = xgr_graph_append_node(emitter->graph, spec, out_values, emitter->error);
  }
  const size_t count = spec->output_count > 0 ? spec->output_count : spec->op->output_count;
  for (size_t i = 0; emitter->status != XGR_OK && i < count; i++) {
    out_values[i] = XGR_NO_VALUE;
  }
}

xgr_value_id xgr_emit_node(xgr_emitter* emitter, const xgr_node_spec* spec) {
  xgr_node_spec single = *spec;
  single.output_count = 1;
  xgr_value_id value = XGR_NO_VALUE;
  xgr_emit_outputs(emitter, &single, &value);
  return value;
}

xgr_value_id xgr_emit_constant(xgr_emitter* emitter, const xgr_constant* constant) {
  xgr_value_id value = XGR_NO_VALUE;
  if (emitter->status == XGR_OK) {
    emitter->status = xgr_graph_append_constant(emitter->graph, constant, &value, emitter->error);
  }
  return emitter->status == XGR_OK ? value : XGR_NO_VALUE;
}

static xgr_value_id emit_scalar(xgr_emitter* emitter, xgr_dtype dtype, const int64_t* integer, const double* real) {
  if (!xgr_dtype_is_real(dtype) || dtype == XGR_UINT4) {
    return xgr_emit_failure(emitter, XGR_UNSUPPORTED, "a number cannot be %s", xgr_dtype_name(dtype));
  }
  _Alignas(double) uint8_t storage[sizeof(double)] = {0};
  const xgr_array scalar = {.dtype = dtype, .data = storage};
  if (integer != NULL) {
    xgr_store_ints(&scalar, 0, 1, 1, integer);
  } else {
    xgr_store_doubles(&scalar, 0, 1, 1, real);
  }
  return xgr_emit_constant(emitter, &(xgr_constant){.type = {dtype, NULL}, .bytes = {storage, sizeof storage}});
}

xgr_value_id xgr_emit_int(xgr_emitter* emitter, xgr_dtype dtype, int64_t number) {
  return emit_scalar(emitter, dtype, &number, NULL);
}

xgr_value_id xgr_emit_real(xgr_emitter* emitter, xgr_dtype dtype, double number) {
  return emit_scalar(emitter, dtype, NULL, &number);
}

xgr_array xgr_emitted(const xgr_emitter* emitter, xgr_value_id value) {
  return value < emitter->graph->values.count ? *xgr_graph_array(emitter->graph, value)
                                              : (xgr_array){.dtype = XGR_FLOAT32};
}
