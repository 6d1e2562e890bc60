/* Weights of 2 to 16 bits, packed for the float32 product. A panel has XGR_GEMM_COLUMNS columns, with zeros past the
 * last, and is the same for every instruction set:
 *
 *   for each stretch of the depth
 *     for each table of the form   [columns] factors as floats, if it has them, and then [groups][columns] entries
 *     padding to a whole line
 *     for each chunk               [bits][columns] words, each the next 32 bits of its column's stream
 *
 * Halves have no tables, and a chunk of float16 is [XGR_NARROW_CHUNK][columns]. */
#ifndef XGR_KERNELS_GEMM_NARROW_PANELS_H
#define XGR_KERNELS_GEMM_NARROW_PANELS_H

#include "core/array.h"
#include "core/numbers.h"
#include "kernels/gemm/gemm_f32.h"

enum { XGR_NARROW_CHUNK = 32, XGR_SMALLEST_NARROW_GROUP = 16, XGR_NARROW_LINE = 64 };

typedef struct xgr_narrow_layout {
  size_t depth;
  xgr_dtype halves;      /* float16, bfloat16, or XGR_DTYPE_NONE for levels. */
  xgr_stretch_form form; /* Halves have 16 bits. */
  size_t stretch_size, panel_size;
} xgr_narrow_layout;

static inline bool xgr_can_pack_narrow(const xgr_array* weight, bool input_major) {
  const xgr_storage* storage = xgr_array_storage(weight);
  return storage != NULL ? !input_major && storage->form.group >= XGR_SMALLEST_NARROW_GROUP
                         : xgr_dtype_is_half(weight->dtype);
}

/* A weight of float32 is rounded to bfloat16. */
xgr_narrow_layout xgr_narrow_layout_of(const xgr_array* weight, size_t depth);

/* Where a table starts in a stretch of `count` weights. The chunks follow as XGR_TABLE_COUNT. */
static inline size_t xgr_narrow_offset(const xgr_stretch_form* form, size_t count, int table) {
  size_t size = 0;
  for (int t = 0; t < table; t++) {
    if (form->entries[t] != XGR_DTYPE_NONE) {
      size += (form->has_factor[t] ? sizeof(float) : 0) +
              xgr_divide_up(count, form->group) * xgr_dtype_size(form->entries[t]);
    }
  }
  return xgr_round_up(size * XGR_GEMM_COLUMNS, table == XGR_TABLE_COUNT ? XGR_NARROW_LINE : 1);
}

/* Writes the panel that starts at `column`. Only halves can be `input_major`, which is [depth][columns]. */
void xgr_pack_narrow_panel(const xgr_narrow_layout* layout, const xgr_array* weight, bool input_major, size_t column,
                           uint8_t* panel);

#endif
