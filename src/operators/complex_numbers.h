/* Arithmetic on complex tensors, composed from real operators on their pairs. These keep to the emitter's rules. */
#ifndef XGR_OPERATORS_COMPLEX_NUMBERS_H
#define XGR_OPERATORS_COMPLEX_NUMBERS_H

#include "operators/compose.h"

static inline bool xgr_dtype_is_complex(xgr_dtype dtype) { return xgr_traits(dtype)->category == XGR_CLASS_COMPLEX; }

/* As xgr_emit_convert, for complex types too. A constant of rank 0 that is real and stays so gives a constant. */
xgr_value_id xgr_emit_cast(xgr_emitter* emitter, xgr_value_id x, xgr_dtype dtype);

/* `op` is add, subtract, multiply or divide. Both operands have one complex type. */
xgr_value_id xgr_emit_complex_binary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b);

/* `op` is abs, which gives a real, or negate. */
xgr_value_id xgr_emit_complex_unary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x);

/* A real is its own. */
xgr_value_id xgr_emit_conjugate(xgr_emitter* emitter, xgr_value_id x);

#endif
