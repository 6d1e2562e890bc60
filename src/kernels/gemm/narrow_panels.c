#include "kernels/gemm/narrow_panels.h"

#include <string.h>

#include "core/floats.h"

enum { COLUMNS = XGR_GEMM_COLUMNS, WORD = sizeof(uint32_t) };

static size_t words_of(const xgr_stretch_form* form, size_t count) {
  return xgr_divide_up(count, XGR_NARROW_CHUNK) * form->bits;
}

static size_t stretch_size(const xgr_stretch_form* form, size_t count) {
  return count > 0 ? xgr_narrow_offset(form, count, XGR_TABLE_COUNT) + words_of(form, count) * COLUMNS * WORD : 0;
}

xgr_narrow_layout xgr_narrow_layout_of(const xgr_array* weight, size_t depth) {
  const xgr_storage* storage = xgr_array_storage(weight);
  xgr_narrow_layout layout = {
      .depth = depth,
      .halves = storage != NULL                ? XGR_DTYPE_NONE
                : weight->dtype == XGR_FLOAT16 ? XGR_FLOAT16
                                               : XGR_BFLOAT16,
      .form = storage != NULL ? storage->form : (xgr_stretch_form){.bits = 16, .group = XGR_STRETCH}};
  layout.stretch_size = stretch_size(&layout.form, XGR_STRETCH);
  layout.panel_size = depth / XGR_STRETCH * layout.stretch_size + stretch_size(&layout.form, depth % XGR_STRETCH);
  return layout;
}

static void pack_stretch(const xgr_stretch_form* form, const xgr_stretch* stretch, size_t count, size_t lane,
                         uint8_t* to) {
  for (int t = 0; t < XGR_TABLE_COUNT; t++) {
    if (form->entries[t] == XGR_DTYPE_NONE) {
      continue;
    }
    uint8_t* table = to + xgr_narrow_offset(form, count, t);
    if (form->has_factor[t]) {
      memcpy(table + lane * sizeof(float), &stretch->factors[t], sizeof(float));
      table += COLUMNS * sizeof(float);
    }
    const size_t size = xgr_dtype_size(form->entries[t]);
    xgr_write_entries(form->entries[t], stretch->entries[t], xgr_divide_up(count, form->group), table + lane * size,
                      COLUMNS * size);
  }
  uint8_t* words = to + xgr_narrow_offset(form, count, XGR_TABLE_COUNT) + lane * WORD;
  for (size_t w = 0, end = words_of(form, count); w < end; w++) {
    memcpy(words + w * COLUMNS * WORD, stretch->levels + w * WORD, WORD);
  }
}

static void pack_levels(const xgr_narrow_layout* layout, const xgr_array* weight, size_t column, size_t columns,
                        uint8_t* panel) {
  const xgr_storage* storage = xgr_array_storage(weight);
  xgr_stored_row rows[COLUMNS];
  for (size_t lane = 0; lane < columns; lane++) {
    rows[lane] = xgr_stored_row_at(weight, column + lane);
  }
  xgr_stretch stretch;
  for (size_t k = 0; k < layout->depth; k += XGR_STRETCH, panel += layout->stretch_size) {
    memset(stretch.levels, 0, sizeof stretch.levels);
    for (size_t lane = 0; lane < columns; lane++) {
      storage->format->read(storage, rows[lane], k, &stretch);
      pack_stretch(&layout->form, &stretch, xgr_min_size(layout->depth - k, XGR_STRETCH), lane, panel);
    }
  }
}

static void pack_halves(const xgr_narrow_layout* layout, const xgr_array* weight, size_t first, size_t depth_stride,
                        size_t column_stride, size_t columns, uint16_t* panel) {
  const void* from = weight->data;
  const bool rounds = weight->dtype == XGR_FLOAT32;
  const size_t odd = layout->halves == XGR_BFLOAT16;
  for (size_t k = 0; k < layout->depth; k++) {
    uint16_t* to = panel + (k & ~odd) * COLUMNS + (k & odd);
    for (size_t lane = 0, at = first + k * depth_stride; lane < columns; lane++, at += column_stride) {
      to[lane << odd] = rounds ? xgr_to_bfloat16(((const float*)from)[at]) : ((const uint16_t*)from)[at];
    }
  }
}

void xgr_pack_narrow_panel(const xgr_narrow_layout* layout, const xgr_array* weight, bool input_major, size_t column,
                           uint8_t* panel) {
  const size_t all_columns = (size_t)xgr_array_count(weight) / layout->depth;
  const size_t columns = xgr_min_size(all_columns - column, COLUMNS);
  memset(panel, 0, layout->panel_size);
  if (layout->halves == XGR_DTYPE_NONE) {
    pack_levels(layout, weight, column, columns, panel);
    return;
  }
  const size_t column_stride = input_major ? 1 : layout->depth;
  pack_halves(layout, weight, column * column_stride, input_major ? all_columns : 1, column_stride, columns,
              (uint16_t*)panel);
}
