#include "flatbuffer/aten/translate.h"

#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/aten/deferred.h"

static const xgr_aten_operator* find_in(const xgr_aten_operator* const* families, size_t count, const char* name) {
  for (size_t i = 0; i < count; i++) {
    for (const xgr_aten_operator* row = families[i]; row != NULL && row->name != NULL; row++) {
      if (strcmp(row->name, name) == 0) {
        return row;
      }
    }
  }
  return NULL;
}

const xgr_aten_operator* xgr_aten_find(const char* name) {
  static const xgr_aten_operator* const families[] = {
#define XGR_ATEN_FAMILY(family) XGR_IF_KEPT(aten_##family, xgr_aten_##family##_operators),
#include "core/parts.h"
#include "flatbuffer/aten/families.inc"
#undef XGR_ATEN_FAMILY
      xgr_aten_control_operators,
  };
  return find_in(families, XGR_COUNT_OF(families), name);
}

const xgr_aten_operator* xgr_aten_find_for_graphs(const char* name) {
  static const xgr_aten_operator* const families[] = {xgr_aten_transformers_operators, xgr_aten_torchao_operators};
  const xgr_aten_operator* row = find_in(families, XGR_COUNT_OF(families), name);
  return row != NULL ? row : xgr_aten_find(name);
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

xgr_status xgr_aten_translate_recording(xgr_emitter* emitter, const xgr_aten_recording* recording,
                                        xgr_value_id* values) {
  xgr_aten_replay replay = {.call = recording, .reader.bytes = recording->bytes};
  replay.values = values;
  xgr_aten call = {.emitter = emitter,
                   .row = recording->row,
                   .replay = &replay,
                   .arguments = recording->arguments,
                   .scratch.allocator = xgr_graph_allocator(emitter->graph)};
  call.arguments.reader = &replay.reader;
  call.row->translate(&call);
  if (call.must_be_deferred) {
    xgr_aten_defer(&call);
  }
  xgr_region_free(&call.scratch);
  return emitter->status;
}
