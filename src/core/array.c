#include "core/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/floats.h"
#include "core/numbers.h"

size_t xgr_stored_row_size(const xgr_array* array) {
  const xgr_storage* storage = xgr_array_storage(array);
  return storage->format->row_size(storage, (size_t)xgr_shape_back(&array->shape, 1));
}

xgr_stored_row xgr_stored_row_at(const xgr_array* array, size_t index) {
  return (xgr_stored_row){(const uint8_t*)array->data + index * xgr_stored_row_size(array), index,
                          (size_t)xgr_shape_back(&array->shape, 1)};
}

static size_t element_bytes(const xgr_array* array) {
  const xgr_shape* shape = &array->shape;
  if (xgr_array_storage(array) != NULL) {
    return (size_t)xgr_shape_product(shape, 0, shape->rank - 1) * xgr_stored_row_size(array);
  }
  if (array->dtype == XGR_UINT4 && shape->rank > 0) {
    return (size_t)xgr_shape_product(shape, 0, shape->rank - 1) * xgr_divide_up((size_t)xgr_shape_back(shape, 1), 2);
  }
  return xgr_divide_up((size_t)xgr_shape_count(shape) * xgr_traits(array->dtype)->bits, 8);
}

/* The gap keeps an over-read of the elements apart from the parameters. */
static size_t row_quantizations_offset(const xgr_array* array) {
  return xgr_round_up(element_bytes(array) + XGR_OVERREAD, sizeof(xgr_row_quantization));
}

xgr_row_quantization* xgr_array_row_quantizations(const xgr_array* array) {
  return (xgr_row_quantization*)((uint8_t*)array->data + row_quantizations_offset(array));
}

size_t xgr_array_size(const xgr_array* array) {
  if (!xgr_array_is_quantized(array, XGR_QUANTIZED_PER_ROW)) {
    return element_bytes(array);
  }
  const int64_t rows = xgr_shape_product(&array->shape, 0, array->shape.rank - array->quantization->row_rank);
  return row_quantizations_offset(array) + (size_t)rows * sizeof(xgr_row_quantization);
}

xgr_array xgr_array_make(xgr_dtype dtype, const xgr_shape* shape, void* data) {
  xgr_array array = {.dtype = dtype, .data = data, .shape = *shape};
  xgr_array_make_dense(&array);
  return array;
}

void xgr_array_make_dense(xgr_array* array) {
  uint64_t stride = 1; /* Unsigned, as a shape that has not been checked yet may overflow it. */
  for (uint32_t i = array->shape.rank; i-- > 0;) {
    array->strides[i] = (int64_t)stride;
    stride *= (uint64_t)xgr_max_int(array->shape.dims[i], 1);
  }
}

bool xgr_array_is_dense(const xgr_array* array) {
  int64_t stride = 1;
  for (uint32_t i = array->shape.rank; i-- > 0;) {
    if (array->shape.dims[i] != 1 && array->strides[i] != stride) {
      return xgr_array_count(array) == 0;
    }
    stride *= array->shape.dims[i];
  }
  return true;
}

xgr_status xgr_array_check_limits(const xgr_array* array, xgr_error* error) {
  /* Dims of 0 count as 1, so that the strides of an empty array cannot overflow either. */
  int64_t size = xgr_max_int((int64_t)xgr_dtype_size(array->dtype), 1);
  for (uint32_t i = 0; i < array->shape.rank; i++) {
    const int64_t dim = array->shape.dims[i];
    if (dim < XGR_UNKNOWN || dim > XGR_MAX_DIM || !xgr_multiply_ints(size, xgr_max_int(dim, 1), &size) ||
        size > XGR_MAX_TENSOR_SIZE) {
      return xgr_fail(error, XGR_LIMIT_EXCEEDED,
                      "a tensor %s%s is over the limits of %" PRId64 " for a dim and %" PRId64 " bytes in all",
                      xgr_dtype_name(array->dtype), xgr_shape_text(&array->shape).text, XGR_MAX_DIM,
                      XGR_MAX_TENSOR_SIZE);
    }
  }
  return XGR_OK;
}

bool xgr_types_equal(xgr_type a, xgr_type b) {
  const xgr_quantization* x = a.quantization;
  const xgr_quantization* y = b.quantization;
  if (a.dtype != b.dtype || x == NULL || y == NULL || xgr_storage_of(x) != NULL) {
    return a.dtype == b.dtype && x == y;
  }
  return x->kind == y->kind && x->zero_point == y->zero_point && x->scale == y->scale && x->axis == y->axis &&
         x->row_rank == y->row_rank && x->block_size == y->block_size && x->scales == y->scales;
}

static void describe_storage(const xgr_storage* storage, xgr_digest* digest) {
  const xgr_stretch_form* form = &storage->form;
  const int64_t numbers[] = {(int64_t)storage->group, form->bits, xgr_float_bits(form->zero_point)};
  xgr_digest_add_string(digest, storage->format->name);
  xgr_digest_add(digest, numbers, sizeof numbers);
  xgr_digest_add(digest, form->entries, sizeof form->entries);
  for (const xgr_outer_table* table = storage->outer; table < storage->outer + XGR_TABLE_COUNT; table++) {
    if (table->bytes.size > 0) {
      xgr_digest_add_int(digest, table->dtype);
      xgr_digest_add(digest, table->bytes.data, table->bytes.size);
    }
  }
}

void xgr_type_describe(xgr_type type, xgr_digest* digest) {
  const xgr_quantization* q = type.quantization;
  xgr_digest_add_int(digest, type.dtype);
  if (xgr_storage_of(q) != NULL) {
    describe_storage(xgr_storage_of(q), digest);
  } else if (q != NULL) {
    const int64_t numbers[] = {q->kind,     q->zero_point, xgr_float_bits(q->scale), q->axis,
                               q->row_rank, q->block_size, q->scales_dtype};
    xgr_digest_add(digest, numbers, sizeof numbers);
    xgr_digest_add(digest, q->scales, q->scale_count * xgr_dtype_size(q->scales_dtype));
  }
}

float xgr_quantization_scale(const xgr_quantization* quantization, size_t index) {
  return quantization->scales_dtype == XGR_BFLOAT16 ? xgr_from_bfloat16(((const uint16_t*)quantization->scales)[index])
                                                    : ((const float*)quantization->scales)[index];
}

static xgr_status check_scale(float scale, xgr_error* error) {
  return isnormal(scale) && scale > 0
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "the scale %g is not a positive normal number", (double)scale);
}

/* A language model has millions, in bfloat16, so this checks their bits in a loop that can be vectorised. */
static bool scales_are_normal(const xgr_quantization* quantization) {
  const size_t step = xgr_dtype_size(quantization->scales_dtype);
  const uint8_t* scales = quantization->scales;
  uint16_t faults = 0;
  for (size_t i = 0; step == sizeof faults && i < quantization->scale_count; i++) {
    uint16_t bits = 0;
    memcpy(&bits, scales + i * sizeof bits, sizeof bits);
    faults |= (uint16_t)(bits - 0x80) >= 0x7F00;
  }
  return step == sizeof faults && faults == 0;
}

static xgr_status check_scales(const xgr_array* array, int64_t needed, xgr_error* error) {
  const xgr_quantization* quantization = array->quantization;
  const bool may_be_half = quantization->kind == XGR_QUANTIZED_PER_BLOCK;
  if (!array->is_constant) {
    return xgr_fail(error, XGR_UNSUPPORTED, "only constants can be quantised per axis or per block");
  }
  if (quantization->scales_dtype != XGR_FLOAT32 && !(may_be_half && quantization->scales_dtype == XGR_BFLOAT16)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "scales cannot be %s here", xgr_dtype_name(quantization->scales_dtype));
  }
  if (quantization->scale_count != (size_t)needed || (needed > 0 && quantization->scales == NULL)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "shape %s needs %" PRId64 " scales, but has %zu",
                    xgr_shape_text(&array->shape).text, needed, quantization->scales ? quantization->scale_count : 0);
  }
  for (size_t i = scales_are_normal(quantization) ? SIZE_MAX : 0; i < quantization->scale_count; i++) {
    XGR_TRY(check_scale(xgr_quantization_scale(quantization, i), error));
  }
  return XGR_OK;
}

static xgr_status check_granularity(const xgr_array* array, xgr_error* error) {
  const xgr_quantization* quantization = array->quantization;
  const xgr_shape* shape = &array->shape;
  switch (quantization->kind) {
    case XGR_QUANTIZED_PER_TENSOR:
      return check_scale(quantization->scale, error);
    case XGR_QUANTIZED_PER_AXIS:
      if (quantization->axis >= shape->rank) {
        return xgr_fail(error, XGR_INVALID_ARGUMENT, "rank %u has no axis %u to quantise", shape->rank,
                        quantization->axis);
      }
      return check_scales(array, shape->dims[quantization->axis], error);
    case XGR_QUANTIZED_PER_ROW:
      if (array->dtype != XGR_INT8 || array->is_constant || quantization->row_rank > shape->rank) {
        return xgr_fail(error, XGR_INVALID_ARGUMENT,
                        "quantising rows of %u dims needs a computed int8 value of at least that rank",
                        quantization->row_rank);
      }
      return XGR_OK;
    case XGR_QUANTIZED_PER_BLOCK:
      if (shape->rank != 2 || quantization->block_size == 0 || shape->dims[1] % quantization->block_size != 0) {
        return xgr_fail(error, XGR_INVALID_ARGUMENT, "blocks of %u need a matrix whose rows they divide, not %s",
                        quantization->block_size, xgr_shape_text(shape).text);
      }
      return check_scales(array, xgr_shape_count(shape) / quantization->block_size, error);
  }
  return xgr_fail(error, XGR_INVALID_ARGUMENT, "%d is not a kind of quantisation", (int)quantization->kind);
}

xgr_status xgr_array_check_quantization(const xgr_array* array, xgr_error* error) {
  if (array->quantization == NULL) {
    return XGR_OK;
  }
  if (xgr_array_storage(array) != NULL) {
    return array->is_constant && array->shape.rank > 0
               ? XGR_OK
               : xgr_fail(error, XGR_UNSUPPORTED, "only constants of rank 1 or more can be %s",
                          xgr_type_text(xgr_array_type(array)).text);
  }
  const xgr_dtype_traits* traits = xgr_traits(array->dtype);
  const int32_t zero_point = array->quantization->zero_point;
  if (traits->category != XGR_CLASS_INTEGER || traits->bits > 32) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s cannot be quantised", traits->name);
  }
  if (zero_point < traits->min || zero_point > traits->max) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the zero point %d does not fit %s", zero_point, traits->name);
  }
  return check_granularity(array, error);
}

xgr_type_string xgr_type_text(xgr_type type) {
  xgr_type_string result;
  const char* name = xgr_dtype_name(type.dtype);
  const xgr_quantization* q = type.quantization;
  const xgr_storage* storage = xgr_storage_of(q);
  if (q == NULL) {
    (void)snprintf(result.text, sizeof result.text, "%s", name);
  } else if (storage != NULL) {
    (void)snprintf(result.text, sizeof result.text, "%s(%u bits, groups of %zu)", storage->format->name,
                   storage->form.bits, storage->group);
  } else if (q->kind == XGR_QUANTIZED_PER_TENSOR) {
    (void)snprintf(result.text, sizeof result.text, "%s(%g,%d)", name, (double)q->scale, q->zero_point);
  } else if (q->kind == XGR_QUANTIZED_PER_AXIS) {
    (void)snprintf(result.text, sizeof result.text, "%s(axis %u)", name, q->axis);
  } else if (q->kind == XGR_QUANTIZED_PER_BLOCK) {
    (void)snprintf(result.text, sizeof result.text, "%s(blocks of %u)", name, q->block_size);
  } else {
    (void)snprintf(result.text, sizeof result.text, "%s(rows of rank %u)", name, q->row_rank);
  }
  return result;
}
