#include "core/elements.h"

#include <math.h>

#include "core/floats.h"
#include "core/numbers.h"
#include "core/parallel/cancel.h"

/* C leaves a conversion out of range undefined. This gives what x86 gives, and so what PyTorch does there. */
static inline int64_t truncate_real(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

static uint8_t nibble_at(const xgr_array* array, int64_t offset) {
  const int64_t width = xgr_shape_back(&array->shape, 1);
  const int64_t column = offset % width;
  const uint8_t pair = ((const uint8_t*)array->data)[offset / width * ((width + 1) / 2) + column / 2];
  return column % 2 == 0 ? pair & 15U : pair >> 4;
}

static xgr_row_quantization quantization_at(const xgr_array* array, int64_t offset) {
  const xgr_quantization* q = array->quantization;
  const xgr_shape* shape = &array->shape;
  int64_t index = 0;
  if (q->kind == XGR_QUANTIZED_PER_TENSOR) {
    return (xgr_row_quantization){q->zero_point, q->scale};
  }
  if (q->kind == XGR_QUANTIZED_PER_ROW) {
    return xgr_array_row_quantizations(
        array)[offset / xgr_shape_product(shape, shape->rank - q->row_rank, shape->rank)];
  }
  if (q->kind == XGR_QUANTIZED_PER_AXIS) {
    index = offset / array->strides[q->axis] % shape->dims[q->axis];
  } else {
    index = offset / q->block_size;
  }
  return (xgr_row_quantization){q->zero_point, xgr_quantization_scale(q, (size_t)index)};
}

/* How many elements from `offset` on share their quantisation, when they are taken one after another. */
static size_t uniform_run(const xgr_array* array, int64_t offset, int64_t stride, size_t count) {
  const xgr_quantization* q = array->quantization;
  if (q->kind == XGR_QUANTIZED_PER_TENSOR) {
    return count;
  }
  const uint32_t rank = array->shape.rank;
  const int64_t run = q->kind == XGR_QUANTIZED_PER_BLOCK  ? q->block_size
                      : q->kind == XGR_QUANTIZED_PER_AXIS ? array->strides[q->axis]
                                                          : xgr_shape_product(&array->shape, rank - q->row_rank, rank);
  return stride == 1 ? xgr_min_size((size_t)(run - offset % run), count) : 1;
}

/* In float and by the reciprocal, as PyTorch's quantize_per_tensor. NaN becomes the smallest value. */
static int64_t quantize(const xgr_array* array, float value) {
  const xgr_dtype_traits* traits = xgr_traits(array->dtype);
  const double level = (double)rintf(value * (1.0F / array->quantization->scale)) + array->quantization->zero_point;
  return level >= (double)traits->max ? traits->max : level > (double)traits->min ? (int64_t)level : traits->min;
}

/* Reads at least one and at most XGR_STRETCH of the elements, and returns how many. */
static size_t read_in_format(const xgr_array* array, int64_t offset, int64_t stride, size_t count, float* out) {
  const size_t columns = (size_t)xgr_shape_back(&array->shape, 1);
  const size_t column = (size_t)offset % columns;
  count = stride == 1 ? xgr_min_size(xgr_min_size(count, columns - column), XGR_STRETCH - column % XGR_STRETCH) : 1;
  xgr_read_stored(xgr_array_storage(array), xgr_stored_row_at(array, (size_t)offset / columns), column, count, out);
  return count;
}

static inline bool goes_on(size_t done, size_t count) { return done < count && (done == 0 || !xgr_is_cancelled()); }

#define WIDE float
#define NAMED(verb) xgr_##verb##_floats
#define WIDE_IS_REAL 1
#include "core/elements.inc"

#define WIDE double
#define NAMED(verb) xgr_##verb##_doubles
#define WIDE_IS_REAL 1
#include "core/elements.inc"

#define WIDE int64_t
#define NAMED(verb) xgr_##verb##_ints
#define WIDE_IS_REAL 0
#include "core/elements.inc"
