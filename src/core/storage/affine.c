#include "core/storage/affine.h"

#include <math.h>

#include "core/floats.h"
#include "core/numbers.h"

/* Within a row. */
static size_t entry_size(const xgr_storage* storage, int table) {
  const xgr_dtype dtype = storage->form.entries[table];
  return dtype != XGR_DTYPE_NONE && storage->outer[table].bytes.data == NULL ? xgr_dtype_size(dtype) : 0;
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

static void read_table(const xgr_storage* storage, xgr_dtype dtype, const uint8_t* entries, size_t column, size_t count,
                       float* out) {
  const size_t groups = xgr_divide_up(count, storage->form.group);
  const size_t together = storage->group == storage->form.group ? groups : 1;
  for (size_t g = 0; g < groups; g += together) {
    const size_t entry = (column + g * storage->form.group) / storage->group;
    xgr_read_entries(dtype, entries + entry * xgr_dtype_size(dtype), together, out + g);
  }
}

static void read_stretch(const xgr_storage* storage, xgr_stored_row row, size_t column, xgr_stretch* out) {
  const xgr_stretch_form* form = &storage->form;
  const size_t count = xgr_min_size(row.columns - column, XGR_STRETCH);
  const size_t groups = row.columns / storage->group;
  for (int t = 0; t < XGR_TABLE_COUNT; t++) {
    const xgr_outer_table* outer = &storage->outer[t];
    if (outer->bytes.data != NULL) {
      const uint8_t* entries = outer->bytes.data + row.index * groups * xgr_dtype_size(outer->dtype);
      read_table(storage, outer->dtype, entries, column, count, out->entries[t]);
    } else if (form->entries[t] != XGR_DTYPE_NONE) {
      read_table(storage, form->entries[t], row.data, column, count, out->entries[t]);
      row.data += groups * entry_size(storage, t);
    }
  }
  memcpy(out->levels, row.data + column * form->bits / 8, xgr_divide_up(count * form->bits, 8));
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
