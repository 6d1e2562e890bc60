/* MLX's elementwise nodes, and its arithmetic on scalars. */
#include "core/elements.h"
#include "flatbuffer/mlx/mlx.h"

xgr_dtype xgr_mlx_promote(xgr_dtype a, xgr_dtype b) {
  const xgr_dtype_traits* first = xgr_traits(a);
  const xgr_dtype_traits* second = xgr_traits(b);
  if (a == b || first->category != second->category) {
    return first->category > second->category ? a : b;
  }
  if (first->category == XGR_CLASS_FLOAT) {
    return first->bits == second->bits ? XGR_FLOAT32 : first->bits > second->bits ? a : b;
  }
  static const xgr_dtype integers[] = {XGR_UINT8, XGR_INT8, XGR_UINT16, XGR_INT16, XGR_UINT32, XGR_INT32};
  for (size_t i = 0; i < sizeof integers / sizeof integers[0]; i++) {
    const xgr_dtype_traits* wide = xgr_traits(integers[i]);
    if (wide->min <= first->min && wide->min <= second->min && wide->max >= first->max && wide->max >= second->max) {
      return integers[i];
    }
  }
  return XGR_INT64;
}

xgr_dtype xgr_mlx_common_dtype(const xgr_mlx* m, xgr_value_id a, xgr_value_id b) {
  return xgr_mlx_promote(xgr_emitted_dtype(m->emitter, a), xgr_emitted_dtype(m->emitter, b));
}

static xgr_value_id as_float(xgr_emitter* e, xgr_value_id x) {
  return xgr_emit_convert(e, x, xgr_mlx_at_least_float(xgr_emitted_dtype(e, x)));
}

xgr_value_id xgr_mlx_nothing(xgr_mlx* m) {
  (void)m;
  return XGR_NO_VALUE;
}

xgr_value_id xgr_mlx_identity(xgr_mlx* m) { return xgr_mlx_value(m, "x"); }

xgr_value_id xgr_mlx_as_type(xgr_mlx* m) {
  return xgr_emit_convert(m->emitter, xgr_mlx_value(m, "x"), (xgr_dtype)xgr_mlx_int(m, "scalar_type"));
}

xgr_value_id xgr_mlx_unary(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const bool inverts_bools = m->op == &xgr_op_bitwise_not && xgr_emitted_dtype(m->emitter, x) == XGR_BOOL;
  return xgr_emit(m->emitter, inverts_bools ? &xgr_op_logical_not : m->op, NULL, x);
}

xgr_value_id xgr_mlx_float_unary(xgr_mlx* m) {
  return xgr_emit(m->emitter, m->op, NULL, as_float(m->emitter, xgr_mlx_value(m, "x")));
}

xgr_value_id xgr_mlx_gelu(xgr_mlx* m) {
  m->op = xgr_mlx_text_is(m, "approximate", "tanh") ? &xgr_op_gelu_tanh : &xgr_op_gelu;
  return xgr_mlx_float_unary(m);
}

xgr_value_id xgr_mlx_round(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const double factor = pow(10, xgr_mlx_real(m, "decimals"));
  if (factor == 1) {
    return xgr_mlx_unary(m);
  }
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_value_id whole =
      xgr_emit(e, m->op, NULL, xgr_emit_with_number(e, &xgr_op_multiply, as_float(e, x), factor));
  return xgr_emit_convert(e, xgr_emit_with_number(e, &xgr_op_divide, whole, factor), xgr_emitted_dtype(e, x));
}

/* A bound that is a plain number becomes a clamp, which the node before it can take over. */
static xgr_value_id emit_binary(xgr_mlx* m, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  xgr_emitter* e = m->emitter;
  const xgr_dtype dtype = xgr_mlx_common_dtype(m, a, b);
  const xgr_array second = xgr_emitted(e, b);
  const double bound =
      second.is_constant && second.shape.rank == 0 && second.dtype == dtype ? xgr_load_double(&second, 0) : NAN;
  a = xgr_emit_convert(e, a, dtype);
  if ((op == &xgr_op_maximum || op == &xgr_op_minimum) && xgr_dtype_is_float(dtype) && isfinite(bound)) {
    const xgr_range range = {op == &xgr_op_maximum ? bound : -INFINITY, op == &xgr_op_minimum ? bound : INFINITY};
    return xgr_emit_clamp(e, a, range);
  }
  return xgr_emit(e, op, NULL, a, xgr_emit_convert(e, b, dtype));
}

xgr_value_id xgr_mlx_binary(xgr_mlx* m) {
  const xgr_value_id a = xgr_mlx_value(m, "a");
  return emit_binary(m, m->op, a, xgr_mlx_value(m, "b"));
}

static void read_floats(xgr_mlx* m, xgr_value_id* out_a, xgr_value_id* out_b) {
  const xgr_value_id a = xgr_mlx_value(m, "a");
  const xgr_value_id b = xgr_mlx_value(m, "b");
  const xgr_dtype dtype = xgr_mlx_at_least_float(xgr_mlx_common_dtype(m, a, b));
  *out_a = xgr_emit_convert(m->emitter, a, dtype);
  *out_b = xgr_emit_convert(m->emitter, b, dtype);
}

xgr_value_id xgr_mlx_float_binary(xgr_mlx* m) {
  xgr_value_id a, b;
  read_floats(m, &a, &b);
  return xgr_emit(m->emitter, m->op, NULL, a, b);
}

xgr_value_id xgr_mlx_log_add_exp(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id a, b;
  read_floats(m, &a, &b);
  const xgr_value_id gap = xgr_emit(e, &xgr_op_abs, NULL, xgr_emit(e, &xgr_op_subtract, NULL, a, b));
  const xgr_value_id rest =
      xgr_emit(e, &xgr_op_log1p, NULL, xgr_emit(e, &xgr_op_exp, NULL, xgr_emit(e, &xgr_op_negate, NULL, gap)));
  const xgr_value_id larger = xgr_emit(e, &xgr_op_maximum, NULL, a, b);
  const xgr_value_id sum = xgr_emit(e, &xgr_op_add, NULL, larger, rest);
  const xgr_value_id is_infinite = xgr_emit(e, &xgr_op_is_inf, NULL, larger);
  const xgr_value_id is_equal = xgr_emit(e, &xgr_op_equal, NULL, a, b);
  return xgr_emit(e, &xgr_op_where, NULL, xgr_emit(e, &xgr_op_logical_and, NULL, is_infinite, is_equal), larger, sum);
}

xgr_value_id xgr_mlx_clip(xgr_mlx* m) {
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_value_id low = xgr_mlx_value(m, "a_min");
  const xgr_value_id high = xgr_mlx_value(m, "a_max");
  x = low != XGR_NO_VALUE ? emit_binary(m, &xgr_op_maximum, x, low) : x;
  return high != XGR_NO_VALUE ? emit_binary(m, &xgr_op_minimum, x, high) : x;
}

xgr_value_id xgr_mlx_where(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id condition = xgr_emit_convert(e, xgr_mlx_value(m, "condition"), XGR_BOOL);
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_value_id y = xgr_mlx_value(m, "y");
  const xgr_dtype dtype = xgr_mlx_common_dtype(m, x, y);
  x = xgr_emit_convert(e, x, dtype);
  return xgr_emit(e, &xgr_op_where, NULL, condition, x, xgr_emit_convert(e, y, dtype));
}

xgr_value_id xgr_mlx_on_ints(xgr_mlx* m) {
  const xgr_size a = xgr_mlx_size(m, "a");
  return xgr_emit_size(m->emitter, xgr_size_apply(m->emitter, m->op, a, xgr_mlx_size(m, "b")));
}

xgr_value_id xgr_mlx_sym_size(xgr_mlx* m) {
  return xgr_emit_size(m->emitter, xgr_emit_dim(m->emitter, xgr_mlx_value(m, "a"), xgr_mlx_int(m, "dim")));
}

xgr_value_id xgr_mlx_item_int(xgr_mlx* m) {
  return xgr_emit_convert(m->emitter, xgr_emit_reshape(m->emitter, xgr_mlx_value(m, "x"), &(xgr_size_list){0}),
                          XGR_INT64);
}

xgr_dtype xgr_mlx_result_dtype(xgr_mlx* m, const char* first, const char* second) {
  const xgr_value_id a = xgr_mlx_value(m, first);
  const xgr_value_id b = xgr_mlx_value(m, second);
  return xgr_mlx_at_least_float(xgr_mlx_common_dtype(m, a, b != XGR_NO_VALUE ? b : a));
}
