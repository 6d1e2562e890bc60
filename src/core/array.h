/* The tensor as the inside of the library sees it: a typed, strided window on memory that it does not own. */
#ifndef XGR_CORE_ARRAY_H
#define XGR_CORE_ARRAY_H

#include "core/digest.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "core/storage/storage.h"
#include "xgr/graph.h"

typedef struct xgr_array {
  xgr_dtype dtype;
  bool is_constant;
  bool is_borrowed;                     /* A constant whose bytes are its file's or its caller's. */
  const xgr_quantization* quantization; /* NULL: plain numbers. */
  void* data;                           /* NULL while the contents are not known. */
  xgr_digest identity;                  /* Stands for a constant's bytes where its file names them; else none. */
  xgr_shape shape;
  int64_t strides[XGR_MAX_RANK]; /* In elements. May be zero or negative. Meaningless while a dim is unknown. */
} xgr_array;

/* An array that is quantised per row is always dense. After its elements it holds one of these for each row. */
typedef struct xgr_row_quantization {
  int32_t zero_point;
  float scale;
} xgr_row_quantization;
xgr_row_quantization* xgr_array_row_quantizations(const xgr_array* array);

static inline xgr_type xgr_array_type(const xgr_array* array) { return (xgr_type){array->dtype, array->quantization}; }
static inline int64_t xgr_array_count(const xgr_array* array) { return xgr_shape_count(&array->shape); }

static inline bool xgr_array_is_quantized(const xgr_array* array, xgr_quantization_kind kind) {
  return array->quantization != NULL && array->quantization->kind == kind;
}

/* NULL unless it is a constant in a storage format. */
static inline const xgr_storage* xgr_array_storage(const xgr_array* array) {
  return xgr_storage_of(array->quantization);
}

/* Of such a constant: its rows are those of its last dim. */
size_t xgr_stored_row_size(const xgr_array* array);
xgr_stored_row xgr_stored_row_at(const xgr_array* array, size_t index);

/* A dense array of plain numbers. */
xgr_array xgr_array_make(xgr_dtype dtype, const xgr_shape* shape, void* data);

/* Gives it the strides of a dense array. */
void xgr_array_make_dense(xgr_array* array);

/* Ignores the strides of dims of size 1. An empty array is dense. */
bool xgr_array_is_dense(const xgr_array* array);

/* Checks the known dims, and the size that they make, against the limits. */
xgr_status xgr_array_check_limits(const xgr_array* array, xgr_error* error);

/* The bytes that it takes when dense. Its shape must be known, and within the limits. */
size_t xgr_array_size(const xgr_array* array);

/* Equal dtypes and equal quantisation. */
bool xgr_types_equal(xgr_type a, xgr_type b);

/* Adds the dtype and the quantisation, with every scale, to `digest`. */
void xgr_type_describe(xgr_type type, xgr_digest* digest);

/* Checks that the quantisation suits the type and the shape, and that every scale is a positive normal number. */
xgr_status xgr_array_check_quantization(const xgr_array* array, xgr_error* error);

/* Scale `index` of a quantisation per axis or per block. */
float xgr_quantization_scale(const xgr_quantization* quantization, size_t index);

/* A type as "float32" or "int8(0.5,-3)". Use the result within one expression. */
typedef struct xgr_type_string {
  char text[64];
} xgr_type_string;
xgr_type_string xgr_type_text(xgr_type type);

#endif
