#include "operators/compose/complex.h"

#include "core/elements.h"
#include "core/numbers.h"

typedef struct parts {
  xgr_value_id real, imaginary;
} parts;

static xgr_value_id apply(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  return xgr_emit(emitter, op, NULL, a, b);
}

static parts split(xgr_emitter* emitter, xgr_value_id x) {
  const xgr_value_id pairs = xgr_emit_to_pairs(emitter, x);
  return (parts){xgr_emit_element(emitter, pairs, -1, xgr_size_of(0)),
                 xgr_emit_element(emitter, pairs, -1, xgr_size_of(1))};
}

static xgr_value_id join(xgr_emitter* emitter, parts x) {
  const xgr_value_id pairs =
      xgr_emit(emitter, &xgr_op_concat, &(xgr_axis_params){-1}, xgr_emit_unsqueeze(emitter, x.real, -1),
               xgr_emit_unsqueeze(emitter, x.imaginary, -1));
  return xgr_emit_from_pairs(emitter, pairs);
}

xgr_value_id xgr_emit_complex(xgr_emitter* emitter, xgr_value_id real, xgr_value_id imaginary) {
  real = xgr_emit_broadcast(emitter, real, imaginary);
  return join(emitter, (parts){real, xgr_emit_expand_like(emitter, imaginary, real)});
}

xgr_value_id xgr_emit_choice(xgr_emitter* emitter, xgr_value_id condition, xgr_value_id a, xgr_value_id b) {
  if (!xgr_emitted_is_complex(emitter, a)) {
    return xgr_emit(emitter, &xgr_op_where, NULL, condition, a, b);
  }
  return xgr_emit_from_pairs(emitter, xgr_emit(emitter, &xgr_op_where, NULL, xgr_emit_unsqueeze(emitter, condition, -1),
                                               xgr_emit_to_pairs(emitter, a), xgr_emit_to_pairs(emitter, b)));
}

static xgr_value_id cast_real(xgr_emitter* emitter, xgr_value_id x, xgr_dtype dtype) {
  const xgr_array given = xgr_emitted(emitter, x);
  if (!given.is_constant || given.shape.rank != 0 || given.dtype == dtype || !xgr_dtype_is_real(given.dtype)) {
    return xgr_emit_convert(emitter, x, dtype);
  }
  return xgr_dtype_is_float(given.dtype) ? xgr_emit_real(emitter, dtype, xgr_load_double(&given, 0))
                                         : xgr_emit_int(emitter, dtype, xgr_load_int(&given, 0));
}

xgr_value_id xgr_emit_cast(xgr_emitter* emitter, xgr_value_id x, xgr_dtype dtype) {
  const xgr_dtype from = xgr_emitted_dtype(emitter, x);
  const xgr_dtype part = xgr_complex_part_dtype(dtype);
  if (from == dtype || (!xgr_dtype_is_complex(from) && !xgr_dtype_is_complex(dtype))) {
    return cast_real(emitter, x, dtype);
  }
  const parts z = xgr_dtype_is_complex(from)
                      ? split(emitter, x)
                      : (parts){x, xgr_emit_expand_like(emitter, xgr_emit_int(emitter, part, 0), x)};
  if (xgr_dtype_is_complex(dtype)) {
    return join(emitter, (parts){cast_real(emitter, z.real, part), cast_real(emitter, z.imaginary, part)});
  }
  return dtype == XGR_BOOL ? apply(emitter, &xgr_op_logical_or, z.real, z.imaginary)
                           : cast_real(emitter, z.real, dtype);
}

static parts multiply(xgr_emitter* e, const xgr_op* times, parts a, parts b) {
  return (parts){apply(e, &xgr_op_subtract, apply(e, times, a.real, b.real), apply(e, times, a.imaginary, b.imaginary)),
                 apply(e, &xgr_op_add, apply(e, times, a.real, b.imaginary), apply(e, times, a.imaginary, b.real))};
}

static parts conjugate(xgr_emitter* emitter, parts x) {
  return (parts){x.real, xgr_emit(emitter, &xgr_op_negate, NULL, x.imaginary)};
}

static parts shrink(xgr_emitter* emitter, parts x, xgr_value_id divisor) {
  return (parts){apply(emitter, &xgr_op_divide, x.real, divisor), apply(emitter, &xgr_op_divide, x.imaginary, divisor)};
}

/* Divides by the divisor's length twice, as its square may overflow. A divisor of 0 divides each part, as in PyTorch.
 */
static parts divide(xgr_emitter* emitter, parts a, parts b) {
  const xgr_value_id length = apply(emitter, &xgr_op_hypot, b.real, b.imaginary);
  const parts turned = multiply(emitter, &xgr_op_multiply, a, conjugate(emitter, shrink(emitter, b, length)));
  const parts chosen = {xgr_emit(emitter, &xgr_op_where, NULL, length, turned.real, a.real),
                        xgr_emit(emitter, &xgr_op_where, NULL, length, turned.imaginary, a.imaginary)};
  return shrink(emitter, chosen, length);
}

static xgr_value_id refuse(xgr_emitter* emitter, const xgr_op* op) {
  return xgr_emit_failure(emitter, XGR_UNSUPPORTED, "%s does not take complex numbers", op->name);
}

/* Powers and products of many factors go through logarithms, in the widest type. */

static xgr_value_id wide_logarithm(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emit(emitter, xgr_complex_form(&xgr_op_log), NULL, xgr_emit_cast(emitter, x, XGR_COMPLEX128));
}

static xgr_value_id exponential_like(xgr_emitter* emitter, xgr_value_id logarithm, xgr_value_id like) {
  return xgr_emit_cast(emitter, xgr_emit(emitter, xgr_complex_form(&xgr_op_exp), NULL, logarithm),
                       xgr_emitted_dtype(emitter, like));
}

/* Anything to the power 0 is 1, even 0. */
static xgr_value_id power(xgr_emitter* emitter, xgr_value_id base, xgr_value_id exponent) {
  const xgr_value_id wide = xgr_emit_cast(emitter, exponent, XGR_COMPLEX128);
  const xgr_value_id scaled = xgr_emit_complex_binary(emitter, &xgr_op_multiply, wide_logarithm(emitter, base), wide);
  return exponential_like(emitter, xgr_emit_choice(emitter, xgr_emit_cast(emitter, wide, XGR_BOOL), scaled, wide),
                          base);
}

xgr_value_id xgr_emit_complex_binary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  if (op == &xgr_op_pow) {
    return power(emitter, a, b);
  }
  if (op == &xgr_op_add || op == &xgr_op_subtract) {
    return xgr_emit_from_pairs(emitter,
                               apply(emitter, op, xgr_emit_to_pairs(emitter, a), xgr_emit_to_pairs(emitter, b)));
  }
  const parts left = split(emitter, a);
  const parts right = split(emitter, b);
  if (op == &xgr_op_equal || op == &xgr_op_not_equal) {
    return apply(emitter, op == &xgr_op_equal ? &xgr_op_logical_and : &xgr_op_logical_or,
                 apply(emitter, op, left.real, right.real), apply(emitter, op, left.imaginary, right.imaginary));
  }
  if (op == &xgr_op_multiply || op == &xgr_op_matmul) {
    return join(emitter, multiply(emitter, op, left, right));
  }
  return op == &xgr_op_divide ? join(emitter, divide(emitter, left, right)) : refuse(emitter, op);
}

xgr_value_id xgr_emit_complex_unary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x) {
  if (xgr_complex_form(op) != NULL) {
    return xgr_emit(emitter, xgr_complex_form(op), NULL, x);
  }
  if (op == &xgr_op_negate || op == &xgr_op_copy) {
    return xgr_emit_from_pairs(emitter, xgr_emit(emitter, op, NULL, xgr_emit_to_pairs(emitter, x)));
  }
  if (op == &xgr_op_logical_not) {
    return xgr_emit(emitter, op, NULL, xgr_emit_cast(emitter, x, XGR_BOOL));
  }
  const parts z = split(emitter, x);
  if (op == &xgr_op_is_nan || op == &xgr_op_is_inf) {
    return apply(emitter, &xgr_op_logical_or, xgr_emit(emitter, op, NULL, z.real),
                 xgr_emit(emitter, op, NULL, z.imaginary));
  }
  if (op == &xgr_op_abs || op == &xgr_op_atan2) {
    return apply(emitter, op == &xgr_op_abs ? &xgr_op_hypot : op, z.imaginary, z.real);
  }
  return op == &xgr_op_square ? join(emitter, multiply(emitter, &xgr_op_multiply, z, z)) : refuse(emitter, op);
}

xgr_value_id xgr_emit_complex_reduction(xgr_emitter* emitter, const xgr_op* op, const void* params, xgr_value_id x) {
  if (op == &xgr_op_product || op == &xgr_op_running_product) {
    const xgr_op* sum = op == &xgr_op_product ? &xgr_op_sum : &xgr_op_running_sum;
    return exponential_like(emitter, xgr_emit_complex_reduction(emitter, sum, params, wide_logarithm(emitter, x)), x);
  }
  return op == &xgr_op_sum || op == &xgr_op_mean || op == &xgr_op_running_sum
             ? xgr_emit_from_pairs(emitter, xgr_emit(emitter, op, params, xgr_emit_to_pairs(emitter, x)))
             : refuse(emitter, op);
}

xgr_value_id xgr_emit_conjugate(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emitted_is_complex(emitter, x) ? join(emitter, conjugate(emitter, split(emitter, x))) : x;
}
