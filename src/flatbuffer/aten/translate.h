/* Finds the translation of an operator by its name, and runs it. */
#ifndef XGR_FLATBUFFER_ATEN_TRANSLATE_H
#define XGR_FLATBUFFER_ATEN_TRANSLATE_H

#include "flatbuffer/aten/aten.h"

/* NULL if xgr lacks it. */
const xgr_aten_operator* xgr_aten_find(const char* name);

/* Appends one kernel call. A failure names the operator. */
xgr_status xgr_aten_translate(xgr_pte_slots* slots, const char* name, xgr_fb_vector arguments);

#endif
