/* Arithmetic on complex tensors, composed from real operators on their pairs. These keep to the emitter's rules. */
#ifndef XGR_OPERATORS_COMPOSE_COMPLEX_H
#define XGR_OPERATORS_COMPOSE_COMPLEX_H

#include "operators/compose/compose.h"
#include "operators/elementwise/complex_numbers.h"

static inline bool xgr_emitted_is_complex(const xgr_emitter* emitter, xgr_value_id x) {
  return xgr_dtype_is_complex(xgr_emitted_dtype(emitter, x));
}

static inline xgr_value_id xgr_emit_to_pairs(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emit(emitter, &xgr_op_complex_to_pairs, NULL, x);
}
static inline xgr_value_id xgr_emit_from_pairs(xgr_emitter* emitter, xgr_value_id pairs) {
  return xgr_emit(emitter, &xgr_op_complex_from_pairs, NULL, pairs);
}

/* The parts have one type, and broadcast. */
xgr_value_id xgr_emit_complex(xgr_emitter* emitter, xgr_value_id real, xgr_value_id imaginary);

/* `where`, for two reals or two complex operands of one type. */
xgr_value_id xgr_emit_choice(xgr_emitter* emitter, xgr_value_id condition, xgr_value_id a, xgr_value_id b);

/* As xgr_emit_convert, for complex types too. A constant of rank 0 that is real and stays so gives a constant. */
xgr_value_id xgr_emit_cast(xgr_emitter* emitter, xgr_value_id x, xgr_dtype dtype);

/* `op` is add, subtract, multiply, divide, pow, matmul, equal or not_equal. Both operands have one complex type. */
xgr_value_id xgr_emit_complex_binary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b);

/* `op` is negate, square, copy, a test, or has a complex form. abs gives the length, and atan2 the angle. */
xgr_value_id xgr_emit_complex_unary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x);

/* `op` is sum, mean, product, running_sum or running_product. No axis in `params` counts from the end. */
xgr_value_id xgr_emit_complex_reduction(xgr_emitter* emitter, const xgr_op* op, const void* params, xgr_value_id x);

/* A real is its own. */
xgr_value_id xgr_emit_conjugate(xgr_emitter* emitter, xgr_value_id x);

#endif
