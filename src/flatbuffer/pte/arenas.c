#include "flatbuffer/pte/arenas.h"

#include <stdlib.h>

#include "flatbuffer/pte/fields.h"

typedef struct xgr_pte_extent {
  uint64_t kind;       /* The memory id and the type. */
  uint64_t begin, end; /* In bytes. Equal if it lies nowhere. */
  uint32_t index;
  uint32_t widest; /* Of the tensors that cover it. Among equals, the first. */
} extent;

static extent extent_of(xgr_fb_table value, uint32_t index) {
  extent found = {.index = index, .widest = index};
  xgr_pte_tensor tensor;
  uint64_t end = 0;
  if (xgr_fb_u8(value, PTE_EValue_val_type) == PTE_KernelTypes_Tensor &&
      xgr_pte_tensor_decode(xgr_fb_table_field(value, PTE_EValue_val), &tensor, NULL) == XGR_OK && tensor.is_planned &&
      !__builtin_mul_overflow(xgr_shape_count(&tensor.sizes), xgr_dtype_size(tensor.dtype), &end) &&
      !__builtin_add_overflow(end, tensor.memory_offset, &end)) {
    found.kind = (uint64_t)tensor.memory_id << 32 | tensor.dtype;
    found.begin = tensor.memory_offset;
    found.end = end;
  }
  return found;
}

static bool covers(const extent* whole, const extent* part) {
  return whole->kind == part->kind && whole->begin <= part->begin && part->begin < part->end && part->end <= whole->end;
}

static int compare(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

/* Whatever covers a tensor comes before it. */
static int outer_first(const void* first, const void* second) {
  const extent* a = first;
  const extent* b = second;
  return 8 * compare(a->kind, b->kind) + 4 * compare(a->begin, b->begin) + 2 * compare(b->end, a->end) +
         compare(a->index, b->index);
}

static int by_index(const void* a, const void* b) {
  return compare(((const extent*)a)->index, ((const extent*)b)->index);
}

xgr_status xgr_pte_arenas_survey(xgr_pte_arenas* arenas, xgr_fb_vector values, xgr_error* error) {
  extent* extents = arenas->extents = xgr_allocate(arenas->allocator, values.count, sizeof *extents);
  if (extents == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t i = 0; i < values.count; i++) {
    extents[i] = extent_of(xgr_fb_table_at(values, i), i);
  }
  qsort(extents, values.count, sizeof *extents, outer_first);
  for (uint32_t i = 0, outer = 0; i < values.count; i++) {
    outer = extents[i].begin == extents[i].end || covers(&extents[outer], &extents[i]) ? outer : i;
    extents[i].widest = extents[i].begin < extents[i].end ? extents[outer].index : extents[i].index;
  }
  qsort(extents, values.count, sizeof *extents, by_index);
  return XGR_OK;
}

void xgr_pte_arenas_free(xgr_pte_arenas* arenas) {
  xgr_free(arenas->allocator, arenas->extents);
  xgr_free(arenas->allocator, arenas->writes.items);
}

xgr_status xgr_pte_arenas_note_write(xgr_pte_arenas* arenas, uint32_t index, xgr_error* error) {
  return XGR_VECTOR_PUSH(arenas->allocator, &arenas->writes, index) ? XGR_OK : xgr_out_of_memory(error);
}

bool xgr_pte_arenas_find_base(const xgr_pte_arenas* arenas, uint32_t index, uint32_t* out_base) {
  const extent* part = &arenas->extents[index];
  const extent* widest = &arenas->extents[part->widest];
  if (widest->begin == part->begin && widest->end == part->end) {
    return false;
  }
  size_t count = arenas->writes.count;
  while (count > 0 && !covers(&arenas->extents[arenas->writes.items[count - 1]], part)) {
    count--;
  }
  *out_base = count > 0 ? arenas->writes.items[count - 1] : part->widest;
  return true;
}
