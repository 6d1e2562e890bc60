#include "flatbuffer/aten/translate.h"

#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/aten/deferred.h"

const xgr_aten_operator* xgr_aten_find(const char* name) {
  static const xgr_aten_operator* const families[] = {
#define XGR_ATEN_FAMILY(family) xgr_aten_##family##_operators,
#include "flatbuffer/aten/families.inc"
#undef XGR_ATEN_FAMILY
      xgr_aten_control_operators,
  };
  for (size_t i = 0; i < XGR_COUNT_OF(families); i++) {
    for (const xgr_aten_operator* row = families[i]; row->name != NULL; row++) {
      if (strcmp(row->name, name) == 0) {
        return row;
      }
    }
  }
  return NULL;
}

xgr_status xgr_aten_translate(xgr_pte_slots* slots, const char* name, xgr_fb_vector arguments) {
  xgr_emitter* emitter = &slots->emitter;
  xgr_aten call = {.emitter = emitter,
                   .row = xgr_aten_find(name),
                   .slots = slots,
                   .arguments = arguments,
                   .scratch.allocator = xgr_graph_allocator(emitter->graph)};
  if (call.row == NULL) {
    return xgr_fail(emitter->error, XGR_UNSUPPORTED, "xgr lacks the operator %s", name);
  }
  emitter->graph->provenance.exported = call.row->name;
  call.row->translate(&call);
  if (call.must_be_deferred) {
    xgr_aten_defer(&call);
  }
  emitter->graph->provenance.exported = NULL;
  xgr_region_free(&call.scratch);
  XGR_TRY(xgr_pte_check(slots->file, emitter->error));
  XGR_TRY_IN(emitter->status, emitter->error, "%s", name);
  return XGR_OK;
}
