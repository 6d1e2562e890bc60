#include "core/storage/storage.h"

#include "core/floats.h"
#include "core/numbers.h"

static float entry_of(const xgr_stretch_form* form, const xgr_stretch* stretch, int table, size_t index, float absent) {
  if (form->entries[table] == XGR_DTYPE_NONE) {
    return absent;
  }
  return stretch->entries[table][index / form->group] * (form->has_factor[table] ? stretch->factors[table] : 1);
}

static void widen(const xgr_stretch_form* form, const xgr_stretch* stretch, size_t first, size_t end, float* out) {
  for (size_t i = first; i < end;) {
    const float zero = form->zero_point + entry_of(form, stretch, XGR_ZEROS, i, 0);
    const float scale = entry_of(form, stretch, XGR_SCALES, i, 1);
    const float offset = entry_of(form, stretch, XGR_OFFSETS, i, 0);
    for (const size_t stop = xgr_min_size(xgr_round_up(i + 1, form->group), end); i < stop; i++) {
      uint16_t pair = 0;
      memcpy(&pair, stretch->levels + i * form->bits / 8, sizeof pair);
      const uint32_t level = (uint32_t)pair >> (i * form->bits % 8) & ((1U << form->bits) - 1);
      out[i - first] = ((float)level - zero) * scale + offset;
    }
  }
}

void xgr_read_stored(const xgr_storage* storage, xgr_stored_row row, size_t column, size_t count, float* out) {
  xgr_stretch stretch;
  memset(stretch.levels, 0, sizeof stretch.levels);
  for (const size_t end = column + count; column < end;) {
    const size_t start = column / XGR_STRETCH * XGR_STRETCH;
    const size_t stop = xgr_min_size(start + XGR_STRETCH, end);
    storage->format->read(storage, row, start, &stretch);
    widen(&storage->form, &stretch, column - start, stop - start, out);
    out += stop - column;
    column = stop;
  }
}

/* Closes the gaps within pairs of levels, then between two pairs, and then between the two halves. */
static inline uint64_t join_eight(uint64_t x, uint32_t bits) {
  x &= ((1U << bits) - 1) * UINT64_C(0x0101010101010101);
  x = (x & UINT64_C(0x00FF00FF00FF00FF)) | (x >> 8 & UINT64_C(0x00FF00FF00FF00FF)) << bits;
  x = (x & UINT64_C(0x0000FFFF0000FFFF)) | (x >> 16 & UINT64_C(0x0000FFFF0000FFFF)) << 2 * bits;
  return (x & UINT32_MAX) | (x >> 32) << 4 * bits;
}

void xgr_pack_levels(const uint8_t* levels, size_t count, uint32_t bits, uint8_t* stream) {
  const uint8_t* end = stream + xgr_divide_up(count * bits, 8);
  for (size_t i = 0; i < count; i += 8, stream += bits) {
    uint64_t eight = 0;
    if (end - stream >= (ptrdiff_t)sizeof eight && count - i >= 8) {
      memcpy(&eight, levels + i, sizeof eight);
      eight = join_eight(eight, bits);
      memcpy(stream, &eight, sizeof eight);
    } else {
      memcpy(&eight, levels + i, xgr_min_size(count - i, 8));
      eight = join_eight(eight, bits);
      memcpy(stream, &eight, xgr_min_size((size_t)(end - stream), bits));
    }
  }
}

void xgr_read_entries(xgr_dtype dtype, const uint8_t* from, size_t count, float* to) {
  for (size_t i = 0; i < count; i++) {
    uint16_t half = 0;
    if (dtype == XGR_INT8) {
      to[i] = (int8_t)from[i];
    } else if (dtype == XGR_FLOAT32) {
      memcpy(&to[i], from + i * sizeof *to, sizeof *to);
    } else {
      memcpy(&half, from + i * sizeof half, sizeof half);
      to[i] = dtype == XGR_FLOAT16 ? xgr_from_float16(half) : xgr_from_bfloat16(half);
    }
  }
}

void xgr_write_entries(xgr_dtype dtype, const float* from, size_t count, uint8_t* to, size_t byte_stride) {
  for (size_t i = 0; i < count; i++, to += byte_stride) {
    if (dtype == XGR_INT8) {
      *to = (uint8_t)(int8_t)from[i];
    } else if (dtype == XGR_FLOAT32) {
      memcpy(to, &from[i], sizeof *from);
    } else {
      const uint16_t half = dtype == XGR_FLOAT16 ? xgr_to_float16(from[i]) : xgr_to_bfloat16(from[i]);
      memcpy(to, &half, sizeof half);
    }
  }
}
