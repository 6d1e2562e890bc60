#include "backend/native_call.h"

#include <inttypes.h>

#include "flatbuffer/pte/fields.h"

static xgr_status append(const xgr_delegate_call* call, xgr_table* changed_buffers, xgr_constant_listener listener,
                         xgr_error* error) {
  xgr_native_file file;
  XGR_TRY(xgr_native_open(&file, call->payload, error));
  if (file.methods.count != 1) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it has %" PRIu32 " methods, and a delegate has one", file.methods.count);
  }
  XGR_TRY(xgr_native_note_changed_buffers(&file, changed_buffers, error));
  const xgr_native_data data = {call->named_data, changed_buffers, listener};
  return xgr_native_decode_method(&file, 0, &data, call, call->graph, error);
}

xgr_status xgr_native_call_append(const xgr_delegate_call* call, const char* backend, xgr_table* changed_buffers,
                                  xgr_constant_listener listener, xgr_delegate_info* out_info, xgr_error* error) {
  XGR_TRY_IN(append(call, changed_buffers, listener, error), error, "%s payload", backend);
  *out_info = (xgr_delegate_info){.struct_size = sizeof *out_info,
                                  .backend = backend,
                                  .uses_graph_runtime = true,
                                  .reason = "nothing else runs this backend's graphs"};
  return XGR_OK;
}

static xgr_status check_cpu_version(xgr_fb_table delegate, xgr_error* error) {
  const xgr_fb_vector specs = xgr_fb_vector_field(delegate, PTE_BackendDelegate_compile_specs, XGR_FB_REFERENCE);
  uint64_t version = 0;
  for (uint32_t i = 0; i < specs.count; i++) {
    const xgr_fb_table spec = xgr_fb_table_at(specs, i);
    if (xgr_fb_string_is(xgr_fb_string_field(spec, PTE_CompileSpec_key), "cpu_delegate_version")) {
      version =
          xgr_bytes_uint(xgr_fb_vector_bytes(xgr_fb_vector_field(spec, PTE_CompileSpec_value, 1)), 0, sizeof(uint32_t));
    }
  }
  return version == 1 ? XGR_OK
                      : xgr_fail(error, XGR_UNSUPPORTED,
                                 "its cpu_delegate_version is %" PRIu64 ", and xgr reads version 1", version);
}

static xgr_status survey_delegate(const xgr_pte_file* file, xgr_fb_table delegate, xgr_table* changed_buffers,
                                  xgr_error* error) {
  const xgr_fb_string id = xgr_fb_string_field(delegate, PTE_BackendDelegate_id);
  if (xgr_fb_string_is(id, XGR_CPU_BACKEND_ID)) {
    XGR_TRY(check_cpu_version(delegate, error));
  } else if (!xgr_fb_string_is(id, XGR_NATIVE_BACKEND_ID)) {
    return XGR_OK;
  }
  xgr_bytes payload;
  xgr_native_file graph;
  XGR_TRY(xgr_pte_payload_bytes(file, delegate, &payload, error));
  XGR_TRY(xgr_native_open(&graph, payload, error));
  return xgr_native_note_changed_buffers(&graph, changed_buffers, error);
}

xgr_status xgr_native_survey_program(const xgr_pte_file* file, xgr_table* changed_buffers, xgr_error* error) {
  for (uint32_t m = 0; m < file->methods.count; m++) {
    const xgr_fb_vector delegates =
        xgr_fb_vector_field(xgr_fb_table_at(file->methods, m), PTE_ExecutionPlan_delegates, XGR_FB_REFERENCE);
    for (uint32_t i = 0; i < delegates.count; i++) {
      XGR_TRY_IN(survey_delegate(file, xgr_fb_table_at(delegates, i), changed_buffers, error), error,
                 "method %.*s: delegate %" PRIu32, XGR_FB_TEXT(xgr_pte_method_name(file, m)), i);
    }
  }
  return XGR_OK;
}
