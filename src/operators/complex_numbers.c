/* The two operators between complex numbers and pairs of reals, and the arithmetic that is built on them. */
#include "operators/complex_numbers.h"

#include "core/elements.h"
#include "core/numbers.h"
#include "ir/kernel.h"
#include "operators/copy.h"

enum { WHOLE, PART };

/* Given the type on one side, the type on the other; or XGR_DTYPE_NONE. */
static xgr_dtype counterpart(xgr_dtype dtype, int side) {
  static const xgr_dtype types[][2] = {
      {XGR_COMPLEX32, XGR_FLOAT16}, {XGR_COMPLEX64, XGR_FLOAT32}, {XGR_COMPLEX128, XGR_FLOAT64}};
  for (size_t i = 0; i < XGR_COUNT_OF(types); i++) {
    if (types[i][side] == dtype) {
      return types[i][1 - side];
    }
  }
  return XGR_DTYPE_NONE;
}

static xgr_status infer_to_pairs(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  xgr_shape shape = input->shape;
  if (!xgr_dtype_is_complex(input->dtype)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s is not complex", xgr_dtype_name(input->dtype));
  }
  if (shape.rank == XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "rank %u is over the limit of %d", shape.rank + 1, XGR_MAX_RANK);
  }
  shape.dims[shape.rank++] = 2;
  call->outputs[0]->shape = shape;
  return xgr_require_type(call->outputs[0], (xgr_type){counterpart(input->dtype, WHOLE), NULL}, error);
}

static xgr_status infer_from_pairs(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  const xgr_dtype dtype = counterpart(input->dtype, PART);
  if (dtype == XGR_DTYPE_NONE || !xgr_dims_may_match(xgr_shape_back(&input->shape, 1), 2)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s%s is not pairs of float16, float32 or float64",
                    xgr_dtype_name(input->dtype), xgr_shape_text(&input->shape).text);
  }
  call->outputs[0]->shape = input->shape;
  call->outputs[0]->shape.dims[--call->outputs[0]->shape.rank] = 0;
  return xgr_require_type(call->outputs[0], (xgr_type){dtype, NULL}, error);
}

static xgr_status copy_bytes(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_array* input = step->call.inputs[0];
  const xgr_array to = xgr_array_make(input->dtype, &input->shape, step->call.outputs[0]->data);
  xgr_copy(step->context->pool, input, &to);
  return XGR_OK;
}

static const xgr_kernel kernel = {.name = "pairs", .strided_inputs = XGR_ALL_INPUTS, .execute = copy_bytes};

const xgr_op xgr_op_complex_to_pairs = {
    .name = "complex_to_pairs",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_to_pairs,
    .plain = &kernel,
};

const xgr_op xgr_op_complex_from_pairs = {
    .name = "complex_from_pairs",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_from_pairs,
    .plain = &kernel,
};

typedef struct parts {
  xgr_value_id real, imaginary;
} parts;

static xgr_value_id apply(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  return xgr_emit(emitter, op, NULL, a, b);
}

static parts split(xgr_emitter* emitter, xgr_value_id x) {
  const xgr_value_id pairs = xgr_emit(emitter, &xgr_op_complex_to_pairs, NULL, x);
  return (parts){xgr_emit_element(emitter, pairs, -1, xgr_size_of(0)),
                 xgr_emit_element(emitter, pairs, -1, xgr_size_of(1))};
}

static xgr_value_id join(xgr_emitter* emitter, parts x) {
  const xgr_value_id pairs =
      xgr_emit(emitter, &xgr_op_concat, &(xgr_axis_params){-1}, xgr_emit_unsqueeze(emitter, x.real, -1),
               xgr_emit_unsqueeze(emitter, x.imaginary, -1));
  return xgr_emit(emitter, &xgr_op_complex_from_pairs, NULL, pairs);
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
  const xgr_dtype part = counterpart(dtype, WHOLE);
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

static parts multiply(xgr_emitter* e, parts a, parts b) {
  const xgr_op* times = &xgr_op_multiply;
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
  const parts turned = multiply(emitter, a, conjugate(emitter, shrink(emitter, b, length)));
  const parts chosen = {xgr_emit(emitter, &xgr_op_where, NULL, length, turned.real, a.real),
                        xgr_emit(emitter, &xgr_op_where, NULL, length, turned.imaginary, a.imaginary)};
  return shrink(emitter, chosen, length);
}

xgr_value_id xgr_emit_complex_binary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  if (op == &xgr_op_multiply || op == &xgr_op_divide) {
    return join(emitter, (op == &xgr_op_multiply ? multiply : divide)(emitter, split(emitter, a), split(emitter, b)));
  }
  if (op != &xgr_op_add && op != &xgr_op_subtract) {
    return xgr_emit_failure(emitter, XGR_UNSUPPORTED, "%s does not take complex numbers", op->name);
  }
  const xgr_value_id pairs = apply(emitter, op, xgr_emit(emitter, &xgr_op_complex_to_pairs, NULL, a),
                                   xgr_emit(emitter, &xgr_op_complex_to_pairs, NULL, b));
  return xgr_emit(emitter, &xgr_op_complex_from_pairs, NULL, pairs);
}

xgr_value_id xgr_emit_complex_unary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x) {
  const parts z = split(emitter, x);
  if (op == &xgr_op_negate) {
    return join(emitter, (parts){xgr_emit(emitter, op, NULL, z.real), xgr_emit(emitter, op, NULL, z.imaginary)});
  }
  return op == &xgr_op_abs ? apply(emitter, &xgr_op_hypot, z.real, z.imaginary)
                           : xgr_emit_failure(emitter, XGR_UNSUPPORTED, "%s does not take complex numbers", op->name);
}

xgr_value_id xgr_emit_conjugate(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_dtype_is_complex(xgr_emitted_dtype(emitter, x)) ? join(emitter, conjugate(emitter, split(emitter, x))) : x;
}
