/* Where a method's tensors lie in the exporter's arenas, which is all that a file says of its views and slices.
 * The exporter keeps a tensor's memory while anything within it is still to be read, and a mutable buffer's always. */
#ifndef XGR_FLATBUFFER_PTE_ARENAS_H
#define XGR_FLATBUFFER_PTE_ARENAS_H

#include "flatbuffer/pte/tensor.h"

/* Set `allocator` and zero the rest. Tensors go by their index among the method's values. */
typedef struct xgr_pte_arenas {
  xgr_allocator allocator;
  struct xgr_pte_extent* extents; /* One for each value. */
  XGR_VECTOR(uint32_t) writes;    /* In their order. */
} xgr_pte_arenas;

/* `values` is a vector of EValue. Those that are not sound, planned tensors lie nowhere. */
xgr_status xgr_pte_arenas_survey(xgr_pte_arenas* arenas, xgr_fb_vector values, xgr_error* error);
void xgr_pte_arenas_free(xgr_pte_arenas* arenas);

xgr_status xgr_pte_arenas_note_write(xgr_pte_arenas* arenas, uint32_t index, xgr_error* error);

/* The tensor that `index` may be a slice of: the last written one that covers it, or else the widest, which must then
 * be a mutable buffer. Only tensors of its type count. False if none of those is larger.
 * Its time is linear in the writes since the base's. */
bool xgr_pte_arenas_find_base(const xgr_pte_arenas* arenas, uint32_t index, uint32_t* out_base);

#endif
