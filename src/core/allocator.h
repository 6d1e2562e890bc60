/* Allocation through the caller's allocator. Each function returns NULL or false when memory runs out. */
#ifndef XGR_CORE_ALLOCATOR_H
#define XGR_CORE_ALLOCATOR_H

#include "core/bytes.h"
#include "core/status.h"
#include "xgr/types.h"

/* `count` zeroed items. A count of 0 still gives a block. */
void* xgr_allocate(xgr_allocator allocator, size_t count, size_t item_size);
void xgr_free(xgr_allocator allocator, void* block);

/* Makes room for `count` items in the array at `*items`, doubling its capacity. New items are not zeroed. */
bool xgr_reserve(xgr_allocator allocator, void* items, size_t* capacity, size_t count, size_t item_size);

/* A growable array. All zeros is an empty one. */
#define XGR_VECTOR(type)                                  \
  struct {                                                \
    type* items; /* NOLINT(bugprone-macro-parentheses) */ \
    size_t count;                                         \
    size_t capacity;                                      \
  }
#define XGR_VECTOR_RESERVE(allocator, vector, wanted)                       \
  xgr_reserve((allocator), &(vector)->items, &(vector)->capacity, (wanted), \
              sizeof *(vector)->items) /* NOLINT(bugprone-sizeof-expression) */
#define XGR_VECTOR_PUSH(allocator, vector, ...)                      \
  (XGR_VECTOR_RESERVE((allocator), (vector), (vector)->count + 1) && \
   ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

/* Memory for tensors: aligned to XGR_ALIGNMENT, with XGR_OVERREAD bytes to spare. All zeros is an empty one. */
typedef struct xgr_block {
  void* allocation;
  uint8_t* data;
  size_t size;
} xgr_block;

/* Makes the block hold at least `size` bytes. Growing loses the contents, and so does failing. */
bool xgr_block_reserve(xgr_allocator allocator, xgr_block* block, size_t size);

/* Gives an empty block `size` zeros. From the C library, its pages cost nothing until they are written. */
bool xgr_block_allocate_zeroed(xgr_allocator allocator, xgr_block* block, size_t size);
void xgr_block_free(xgr_allocator allocator, xgr_block* block);

/* Frees it, and returns its pages to the system at once, where the C library might keep them for later. */
void xgr_block_discard(xgr_allocator allocator, xgr_block* block);

/* Copies a caller's struct that starts with `struct_size` into ours, with zeros for what it lacks. NULL gives all
 * zeros. A longer struct is refused unless the fields that we do not know are zero. */
xgr_status xgr_read_sized(const void* theirs, void* ours, size_t our_size, const char* name, xgr_error* error);

/* The reverse: fills as much of the caller's struct as its `struct_size` covers. */
xgr_status xgr_write_sized(void* theirs, const void* ours, size_t our_size, const char* name, xgr_error* error);

#endif
