#include "core/storage/fp4.h"

#include <math.h>

#include "core/numbers.h"

enum { LEVEL_BITS = 5, ZERO_POINT = 12 };

float xgr_small_float_value(xgr_small_float format, int code) {
  if (format == XGR_E8M0) {
    return ldexpf(1, code - 127);
  }
  const int mantissa_bits = format == XGR_E2M1 ? 1 : 3;
  const int exponent_bits = format == XGR_E2M1 ? 2 : 4;
  const int exponent = code >> mantissa_bits & ((1 << exponent_bits) - 1);
  const int mantissa = (code & ((1 << mantissa_bits) - 1)) + (exponent > 0 ? 1 << mantissa_bits : 0);
  const float size =
      ldexpf((float)mantissa, (exponent > 0 ? exponent : 1) + 1 - (1 << (exponent_bits - 1)) - mantissa_bits);
  return (code >> (mantissa_bits + exponent_bits) & 1) != 0 ? -size : size;
}

static size_t row_size(const xgr_storage* storage, size_t columns) {
  (void)storage;
  return columns / 2;
}

static void read_stretch(xgr_small_float scale_format, const xgr_storage* storage, xgr_stored_row row, size_t column,
                         xgr_stretch* out) {
  static const int8_t doubled[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  const size_t count = xgr_min_size(row.columns - column, XGR_STRETCH);
  const uint8_t* scales = storage->outer[XGR_SCALES].bytes.data + (row.index * row.columns + column) / storage->group;
  for (size_t g = 0; g < count / storage->group; g++) {
    out->entries[XGR_SCALES][g] = xgr_small_float_value(scale_format, scales[g]) / 2;
  }
  uint8_t levels[XGR_STRETCH];
  for (size_t i = 0; i < count; i++) {
    levels[i] = (uint8_t)(ZERO_POINT + doubled[row.data[(column + i) / 2] >> i % 2 * 4 & 15]);
  }
  xgr_pack_levels(levels, count, LEVEL_BITS, out->levels);
}

static void read_nvfp4(const xgr_storage* storage, xgr_stored_row row, size_t column, xgr_stretch* out) {
  read_stretch(XGR_E4M3, storage, row, column, out);
}

static void read_mxfp4(const xgr_storage* storage, xgr_stored_row row, size_t column, xgr_stretch* out) {
  read_stretch(XGR_E8M0, storage, row, column, out);
}

xgr_storage xgr_fp4_storage(size_t group, xgr_small_float scale_format, xgr_bytes scales) {
  static const xgr_storage_format nvfp4 = {"nvfp4", row_size, read_nvfp4};
  static const xgr_storage_format mxfp4 = {"mxfp4", row_size, read_mxfp4};
  return (xgr_storage){.quantization.kind = XGR_QUANTIZED_IN_FORMAT,
                       .format = scale_format == XGR_E4M3 ? &nvfp4 : &mxfp4,
                       .form = {.bits = LEVEL_BITS,
                                .group = (uint32_t)group,
                                .zero_point = ZERO_POINT,
                                .entries[XGR_SCALES] = XGR_BFLOAT16},
                       .group = group,
                       .outer[XGR_SCALES] = {scales, XGR_INT8}};
}
