#include "core/storage/affine.h"

#include <math.h>

#include "core/floats.h"
#include "core/numbers.h"

static size_t entry_size(const xgr_storage* storage, int table) {
  return storage->form.entries[table] != XGR_DTYPE_NONE ? xgr_dtype_size(storage->form.entries[table]) : 0;
}

size_t xgr_affine_offset(const xgr_storage* storage, size_t columns, int table) {
  size_t size = 0;
  for (int t = 0; t < table; t++) {
    size += entry_size(storage, t);
  }
  return size * (columns / storage->group);
}

static size_t row_size(const xgr_storage* storage, size_t columns) {
  return xgr_affine_offset(storage, columns, XGR_TABLE_COUNT) + xgr_divide_up(columns * storage->form.bits, 8);
}

static void read_stretch(const xgr_storage* storage, const uint8_t* row, size_t columns, size_t column,
                         xgr_stretch* out) {
  const xgr_stretch_form* form = &storage->form;
  const size_t count = xgr_min_size(columns - column, XGR_STRETCH);
  const size_t groups = xgr_divide_up(count, form->group);
  const size_t together = storage->group == form->group ? groups : 1;
  for (int t = 0; t < XGR_TABLE_COUNT; t++) {
    const size_t size = entry_size(storage, t);
    for (size_t g = 0; size > 0 && g < groups; g += together) {
      xgr_read_entries(form->entries[t], row + (column + g * form->group) / storage->group * size, together,
                       out->entries[t] + g);
    }
    row += columns / storage->group * size;
  }
  memcpy(out->levels, row + column * form->bits / 8, xgr_divide_up(count * form->bits, 8));
}

static const xgr_storage_format affine = {"affine", row_size, read_stretch};

xgr_storage xgr_affine_storage(size_t columns, size_t group, uint32_t bits, float zero_point,
                               const xgr_dtype* entries) {
  const size_t power_of_two = group & (~group + 1);
  return (xgr_storage){
      .quantization.kind = XGR_QUANTIZED_IN_FORMAT,
      .format = &affine,
      .form = {.bits = bits,
               .group = group == columns ? XGR_STRETCH : (uint32_t)xgr_min_size(power_of_two, XGR_STRETCH),
               .zero_point = zero_point,
               .entries = {entries[XGR_SCALES], entries[XGR_ZEROS], entries[XGR_OFFSETS]}},
      .group = group};
}

xgr_dtype xgr_smallest_entry_type(const float* entries, size_t count) {
  bool are_bytes = true;
  bool are_bfloat16 = true;
  bool are_float16 = true;
  for (size_t i = 0; i < count && (are_bfloat16 || are_float16); i++) {
    const float x = entries[i];
    are_bytes = are_bytes && x >= INT8_MIN && x <= INT8_MAX && x == truncf(x);
    are_bfloat16 = are_bfloat16 && (xgr_float_bits(x) & UINT16_MAX) == 0;
    are_float16 = are_float16 && xgr_from_float16(xgr_to_float16(x)) == x;
  }
  return are_bytes ? XGR_INT8 : are_bfloat16 ? XGR_BFLOAT16 : are_float16 ? XGR_FLOAT16 : XGR_FLOAT32;
}
