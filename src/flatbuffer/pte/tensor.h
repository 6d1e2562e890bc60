/* A tensor as a .pte file describes it, and the step between its logical order and its order in memory. */
#ifndef XGR_FLATBUFFER_PTE_TENSOR_H
#define XGR_FLATBUFFER_PTE_TENSOR_H

#include "flatbuffer/ptd/data.h"
#include "flatbuffer/pte/file.h"
#include "ir/emitter.h"

/* The dims from outermost to innermost in memory. Entries past the rank hold their own index. */
typedef struct xgr_dim_order {
  uint8_t dims[XGR_MAX_RANK];
} xgr_dim_order;

typedef struct xgr_pte_tensor {
  xgr_dtype dtype;
  xgr_shape sizes; /* In logical order. Upper bounds, unless it is static. */
  xgr_dim_order order;
  bool is_static;
  bool is_unbounded; /* The sizes are only an example. */
  bool is_planned;   /* It has a place in one of the exporter's arenas: the next two. */
  uint32_t memory_id;
  uint64_t memory_offset;
  uint32_t data_index; /* Of its stored contents; 0 if the .pte has none. */
  bool is_external;    /* Its contents are in a .ptd file, under `name`. */
  xgr_fb_string name;
} xgr_pte_tensor;

/* Decodes and checks a Tensor table. */
xgr_status xgr_pte_tensor_decode(xgr_fb_table table, xgr_pte_tensor* out_tensor, xgr_error* error);

static inline bool xgr_pte_tensor_has_contents(const xgr_pte_tensor* tensor) {
  return tensor->is_external || tensor->data_index != 0;
}

/* The stored contents, followed by the rest of their file. */
xgr_status xgr_pte_tensor_contents(const xgr_pte_tensor* tensor, const xgr_pte_file* file, const xgr_data_map* data,
                                   xgr_bytes* out_bytes, xgr_error* error);

xgr_dim_order xgr_dim_order_contiguous(void);

/* Whether both orders lay a tensor of these sizes out alike: they differ only in where they put dims of size 1. */
bool xgr_dim_orders_agree(const xgr_shape* sizes, const xgr_dim_order* a, const xgr_dim_order* b);

/* The tensor's order, or the contiguous one if they agree. */
xgr_dim_order xgr_pte_tensor_plain_order(const xgr_pte_tensor* tensor);

xgr_shape xgr_shape_in_memory(const xgr_shape* logical, const xgr_dim_order* order);

/* These add no node where nothing would change. */
xgr_value_id xgr_pte_emit_to_memory(xgr_emitter* emitter, xgr_value_id logical, const xgr_dim_order* order);
xgr_value_id xgr_pte_emit_to_logical(xgr_emitter* emitter, xgr_value_id in_memory, const xgr_dim_order* order);
xgr_value_id xgr_pte_emit_reshape(xgr_emitter* emitter, xgr_value_id value, const xgr_shape* shape);

/* XGR_DTYPE_NONE for a code that names no type. */
xgr_dtype xgr_pte_dtype(uint8_t scalar_type);

#endif
