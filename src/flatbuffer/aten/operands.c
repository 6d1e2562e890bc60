#include "flatbuffer/aten/operands.h"

#include <inttypes.h>

#include "core/elements.h"

xgr_value_id xgr_aten_operand(xgr_aten* call, uint32_t argument) {
  return xgr_aten_is_tensor(call, argument) ? xgr_aten_tensor(call, argument) : xgr_aten_scalar(call, argument);
}

xgr_value_id xgr_aten_operand_as(xgr_aten* call, uint32_t argument, xgr_dtype dtype) {
  return xgr_emit_cast(call->emitter, xgr_aten_operand(call, argument), dtype);
}

/* torch.promote_types, for real types. */
static xgr_dtype promote(xgr_dtype a, xgr_dtype b) {
  const xgr_dtype_traits* first = xgr_traits(a);
  const xgr_dtype_traits* second = xgr_traits(b);
  if (a == b || first->category != second->category) {
    return first->category > second->category ? a : b;
  }
  if (first->bits != second->bits) {
    return first->bits > second->bits ? a : b;
  }
  return first->category == XGR_CLASS_FLOAT ? XGR_FLOAT32 : first->bits == 8 ? XGR_INT16 : XGR_INT64;
}

typedef enum standing { SCALAR, RANK_0, WITH_DIMS } standing;

typedef struct claim {
  standing standing;
  xgr_dtype dtype;
} claim;

static claim claim_of(xgr_aten* call, uint32_t argument) {
  const xgr_array array = xgr_emitted(call->emitter, xgr_aten_operand(call, argument));
  if (!xgr_aten_is_tensor(call, argument)) {
    return (claim){SCALAR, array.dtype == XGR_FLOAT64 ? XGR_FLOAT32 : array.dtype};
  }
  return (claim){array.shape.rank == 0 ? RANK_0 : WITH_DIMS, array.dtype};
}

/* Within a category, such as the floats, an operand of lower standing has no say. */
xgr_dtype xgr_aten_common_dtype(xgr_aten* call, uint32_t first, uint32_t second) {
  const claim a = claim_of(call, first);
  const claim b = claim_of(call, second);
  if (a.standing != b.standing && xgr_traits(a.dtype)->category == xgr_traits(b.dtype)->category) {
    return a.standing > b.standing ? a.dtype : b.dtype;
  }
  return promote(a.dtype, b.dtype);
}

bool xgr_aten_literal(const xgr_aten* call, xgr_value_id value, double* out_number) {
  const xgr_array array = xgr_emitted(call->emitter, value);
  const bool is_literal = array.is_constant && array.shape.rank == 0 && xgr_dtype_is_real(array.dtype);
  *out_number = is_literal ? xgr_load_double(&array, 0) : 0;
  return is_literal;
}

bool xgr_aten_exact_literal(const xgr_aten* call, xgr_value_id value, double* out_number) {
  return xgr_aten_literal(call, value, out_number) &&
         (xgr_dtype_is_float(xgr_emitted_dtype(call->emitter, value)) ? !isnan(*out_number)
                                                                      : fabs(*out_number) < 0x1p53);
}

xgr_size_list xgr_aten_dims_of(xgr_aten* call, uint32_t argument) {
  const xgr_pte_tensor declared = xgr_aten_declared(call, argument);
  if (!declared.is_static) {
    return xgr_emit_dims(call->emitter, xgr_aten_tensor(call, argument));
  }
  xgr_size_list dims = {.count = declared.sizes.rank};
  for (uint32_t i = 0; i < dims.count; i++) {
    dims.items[i] = xgr_size_of(declared.sizes.dims[i]);
  }
  return dims;
}

int64_t xgr_aten_positive(xgr_aten* call, uint32_t argument, const char* name) {
  const int64_t number = xgr_aten_int(call, argument);
  if (number < 1 || number > XGR_MAX_DIM) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "its %s is %" PRId64 ", which is outside 1..%" PRId64,
                           name, number, XGR_MAX_DIM);
    return 1;
  }
  return number;
}

xgr_value_id xgr_aten_truths(xgr_aten* call, uint32_t argument) {
  const xgr_value_id x = xgr_aten_tensor(call, argument);
  return xgr_emitted_is_complex(call->emitter, x) ? xgr_emit_cast(call->emitter, x, XGR_BOOL) : x;
}

void xgr_aten_set_placeholder(xgr_aten* call, uint32_t argument) {
  const xgr_pte_tensor out = xgr_aten_declared(call, argument);
  xgr_size_list shape = {0};
  for (uint32_t i = 0; i < out.sizes.rank; i++) {
    xgr_size_list_add(call->emitter, &shape, xgr_size_of(out.sizes.dims[i]));
  }
  xgr_aten_set(call, argument, xgr_emit_expand(call->emitter, xgr_emit_int(call->emitter, XGR_INT64, 0), &shape));
}
