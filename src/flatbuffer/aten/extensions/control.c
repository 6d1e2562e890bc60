/* The operator with which the body of a map or a scan adds one row to its result. */
#include "flatbuffer/aten/aten.h"
#include "flatbuffer/pte/scopes.h"

/* The exporter's index is always the loop's counter, so the rows come in order. */
static void translate_row(xgr_aten* call) {
  xgr_pte_scope* scope = call->slots->scope;
  const xgr_value_id row = xgr_aten_tensor(call, 1);
  (void)xgr_aten_declared(call, 0);
  if (scope == NULL || xgr_size_is_literal(xgr_aten_size(call, 2))) {
    (void)xgr_emit_failure(call->emitter, XGR_UNSUPPORTED, "it is not in a map or a scan");
  }
  if (scope != NULL && xgr_aten_is_ok(call) &&
      !XGR_VECTOR_PUSH(call->scratch.allocator, &scope->rows,
                       (xgr_pte_binding){(uint32_t)xgr_fb_int_at(call->arguments, 0), row})) {
    call->emitter->status = xgr_out_of_memory(call->emitter->error);
  }
}

const xgr_aten_operator xgr_aten_control_operators[] = {
    {"executorch_prim::et_copy_index.tensor", translate_row, NULL, 0}, {0}};
