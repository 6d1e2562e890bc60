/* Types that every part of the API shares: element types, tensors, the allocator and the text writer.
 *
 * A struct with a `struct_size` field may gain fields at its end. Zero it, then set `struct_size` to its sizeof:
 * zero is every field's default. The other structs are small values whose layout never changes. */
#ifndef XGR_TYPES_H
#define XGR_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "xgr/export.h"

typedef enum xgr_dtype {
  XGR_DTYPE_NONE = 0,
  XGR_FLOAT32 = 1,
  XGR_FLOAT16 = 2,
  XGR_BFLOAT16 = 3,
  XGR_FLOAT64 = 4,
  XGR_BOOL = 5,
  XGR_INT8 = 6,
  XGR_INT16 = 7,
  XGR_INT32 = 8,
  XGR_INT64 = 9,
  XGR_UINT8 = 10,
  XGR_UINT16 = 11,
  XGR_UINT32 = 12,
  XGR_UINT64 = 13,
  XGR_UINT4 = 14, /* Constants only. The even element is the low nibble, and each innermost row starts a new byte. */
  XGR_COMPLEX32 = 15,
  XGR_COMPLEX64 = 16,
  XGR_COMPLEX128 = 17,
  XGR_FLOAT8_E5M2 = 18,
  XGR_FLOAT8_E4M3FN = 19,
  XGR_FLOAT8_E5M2FNUZ = 20,
  XGR_FLOAT8_E4M3FNUZ = 21,
  XGR_BITS16 = 22, /* This and the next two can be moved, but not computed with. */
  XGR_UINT4X2 = 23,
  XGR_UINT2X4 = 24
} xgr_dtype;

/* PyTorch's name for the type, such as "float32"; "unknown" for a value that names none. */
XGR_API const char* xgr_dtype_name(xgr_dtype dtype);

/* Bytes in one element; 0 for XGR_UINT4 and for a value that names no type. */
XGR_API size_t xgr_dtype_size(xgr_dtype dtype);

/* A borrowed, dense tensor. */
typedef struct xgr_tensor {
  xgr_dtype dtype;
  size_t rank;
  const int64_t* dims;      /* `rank` sizes, in PyTorch's order. */
  const uint8_t* dim_order; /* The dims from outermost to innermost in memory. NULL: 0, 1, 2... */
  const void* data;
  size_t size; /* Bytes at `data`: at least what the dims need. */
} xgr_tensor;

/* Memory of the caller's that receives one output. */
typedef struct xgr_buffer {
  void* data;               /* NULL: the library's own memory receives it. */
  size_t size;              /* Bytes at `data`. An output that needs more fails the call. */
  const uint8_t* dim_order; /* The layout wanted, as in xgr_tensor. */
} xgr_buffer;

/* Where an object's memory comes from. All zeros means the C library.
 * `reallocate` behaves as realloc, except that a size of 0 frees the block and returns NULL. It is called from every
 * thread that uses the object. XNNPACK's own small allocations go through its process-wide allocator instead. */
typedef struct xgr_allocator {
  void* context;
  void* (*reallocate)(void* context, void* block, size_t size);
} xgr_allocator;

/* A thread pool of the host's, to use instead of xgr's own. All zeros: none.
 *
 * `run` calls `task(argument, i)` once for each i below `count`, and returns when all have. They may go on any threads,
 * the caller's too, in any order or one after another, as none waits for another: each takes pieces of a step until
 * there are none left. `count` is at most the `thread_count` beside this. Leave a task 256 KiB of stack. */
typedef struct xgr_host_threads {
  void* context;
  void (*run)(void* context, void (*task)(void* argument, size_t index), void* argument, size_t count);
} xgr_host_threads;

/* Receives text in pieces. The pieces are not NUL-terminated. */
typedef struct xgr_writer {
  void* context;
  void (*write)(void* context, const char* text, size_t size);
} xgr_writer;

#endif
