/* A node's input or output, described in a line of text, and seeded contents for it.
 *
 *   "f32 [1,5,3] [2,9,3]"   an input with one shape for each run; the last one serves any later run
 *   "const c8 [4,3]"        a constant
 *   "i64 [2] {7,-1}"        given contents, again perhaps one list for each run
 *   "none"                  an optional input that is not given
 *
 * Formats: f32 f16 bf16 f64 bool i8 i32 i64 are plain. q8 and qu8 are activations, and w8 is a weight, quantised per
 * tensor. c8 and c4 are quantised per axis, and b4 per block of 32. `bias` is int32 at the scale of the first input
 * times the second. `dyn` is float32 that is then quantised per row, with contents that lose nothing by it.
 * Settings, as "name=number": scale, zero, axis, rows (the row's rank), low and high (the range of plain contents). */
#ifndef XGR_TESTS_SUPPORT_OPERAND_H
#define XGR_TESTS_SUPPORT_OPERAND_H

#include "core/region.h"
#include "core/shape.h"
#include "xgr/graph.h"

enum { XGR_TEST_RUNS = 4 };

/* Holds every int64 and every double exactly. */
typedef long double xgr_real;

/* Dense, and in real units. */
typedef struct xgr_reals {
  xgr_shape shape;
  xgr_real* values; /* NULL for an input that is not given. */
} xgr_reals;

typedef struct xgr_operand {
  bool is_given, is_constant, is_bias;
  xgr_dtype dtype;               /* Of its bytes. XGR_DTYPE_NONE if no format is named. */
  xgr_quantization quantization; /* `kind` is 0 for plain numbers. */
  double low, high;
  size_t shape_count, list_count;
  xgr_shape shapes[XGR_TEST_RUNS];
  const char* lists[XGR_TEST_RUNS];
} xgr_operand;

/* `text` may be NULL, and must outlive the operand. Its scales are allocated in `region`. */
xgr_operand xgr_operand_parse(const char* text, xgr_region* region);

/* Gives a `bias` its quantisation. A `scale` setting multiplies the scales. */
void xgr_operand_scale_bias(xgr_operand* bias, const xgr_operand* input, const xgr_operand* filter, xgr_region* region);

/* The contents for one run, as bytes and as the numbers that they stand for. All is allocated in `region`. */
xgr_tensor xgr_operand_fill(const xgr_operand* operand, size_t run, uint32_t* seed, xgr_region* region,
                            xgr_reals* out_reals);

/* The given contents for one run, as they are written. */
xgr_reals xgr_operand_listed(const xgr_operand* operand, size_t run, xgr_region* region);

/* Element `index` of a tensor of one of the plain types above, or of uint8. */
xgr_real xgr_test_element(const xgr_tensor* tensor, size_t index);

/* Zeros of that shape. */
xgr_reals xgr_reals_make(xgr_shape shape, xgr_region* region);

/* From 0 to `limit` - 1. */
uint32_t xgr_test_below(uint32_t* seed, uint32_t limit);

#endif
