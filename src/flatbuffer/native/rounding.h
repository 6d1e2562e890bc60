/* Dynamic quantisation. torchao writes it as three calls, which choose a scale for each row, round the rows to int8 and
 * widen them again. Where a linear reads the result, and has a weight of symmetric nibbles, it takes the IR's rows of
 * int8 instead. The three calls are translated all the same, and are then dead code. */
#ifndef XGR_FLATBUFFER_NATIVE_ROUNDING_H
#define XGR_FLATBUFFER_NATIVE_ROUNDING_H

#include "flatbuffer/native/scope.h"

/* Notes what part the results of a call play, if any. `operator_name` is that of its row. */
void xgr_native_note_rounding(xgr_native_scope* scope, xgr_fb_table node, const char* operator_name,
                              xgr_native_value* const* results, size_t count);

/* The input and the weight of a linear as integers, or XGR_NO_VALUE twice if they have no such form. */
xgr_status xgr_native_integer_operands(xgr_native_scope* scope, xgr_fb_table linear, xgr_value_id* out_operands);

#endif
