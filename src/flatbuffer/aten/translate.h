/* Finds the translation of an operator by its name, and runs it. */
#ifndef XGR_FLATBUFFER_ATEN_TRANSLATE_H
#define XGR_FLATBUFFER_ATEN_TRANSLATE_H

#include "flatbuffer/aten/aten.h"

/* NULL if xgr lacks it. */
const xgr_aten_operator* xgr_aten_find(const char* name);

/* The same, among those and the operators that only NPTG graphs call. */
const xgr_aten_operator* xgr_aten_find_for_graphs(const char* name);

/* Appends one kernel call. A failure names the operator. */
xgr_status xgr_aten_translate(xgr_pte_slots* slots, const char* name, xgr_fb_vector arguments);

/* The same for a call that another decoder has written down. `values` has the contents of each record, and receives
 * those of the outs. */
xgr_status xgr_aten_translate_recording(xgr_emitter* emitter, const xgr_aten_recording* recording,
                                        xgr_value_id* values);

#endif
