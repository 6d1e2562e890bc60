/* What the tuned kernels of matrix products share: when they apply, their packed weights, and their epilogue.
 *
 * The work of a linear or a convolution is function(clamp(product + bias + residual)). The function is a row program,
 * in the call's `fusion`. The residual broadcasts with the product, as in the `add` that it stands for. */
#ifndef XGR_RUNNERS_TUNED_GEMM_PRODUCT_H
#define XGR_RUNNERS_TUNED_GEMM_PRODUCT_H

#include "ir/kernel.h"
#include "kernels/gemm/gemm_f32.h"
#include "operators/operators.h"
#include "runners/tuned/gemm/pieces.h"

/* The inputs after the bias. With a residual comes a description of the product alone. */
enum { XGR_RESIDUAL = XGR_BIAS + 1, XGR_PRODUCT_ALONE };

/* The `variant` of a product's kernel. Both take `count` steps whose outputs are not empty. There are several only for
 * linears that share their input 0; they then run in one parallel loop, and use the scratch of the first. */
typedef struct xgr_product_kernel {
  size_t (*scratch_size)(const xgr_invocation* steps, size_t count); /* May be NULL. */
  void (*multiply)(const xgr_invocation* steps, size_t count);
  bool takes_prologue; /* A step may have one part, whose `fusion` is a row program to apply to input 0 first. */
} xgr_product_kernel;

static inline const xgr_product_kernel* xgr_product_kernel_of(const xgr_invocation* step) {
  return step->kernel->variant;
}

/* NULL, or why not: it needs every operand to be float32. */
const char* xgr_declines_unless_float32(const xgr_call* call);

/* The same, on a CPU whose float32 matrix products are ours. */
const char* xgr_declines_float32_product(const xgr_call* call, const xgr_target* target);

/* Writes `size` bytes from a call's constants. */
typedef void xgr_packer(const xgr_call* call, const xgr_load_context* context, void* packed);

/* Finds the weights in the store, or packs them into it. Their key is `layout`, which must change whenever the packed
 * bytes would, and the inputs in the mask `sources`. */
xgr_status xgr_pack_weights(const xgr_call* call, const xgr_load_context* context, xgr_digest layout, uint32_t sources,
                            size_t size, xgr_packer* pack, const void** out_packed, xgr_error* error);

/* For a packer, after each `count` rows of the call's weight. One weight can be most of a model, so the pages that have
 * been read are given back as it goes. */
void xgr_note_packed_rows(const xgr_call* call, const xgr_load_context* context, size_t count);

/* The start of a `layout`. */
xgr_digest xgr_layout_name(const char* name, int64_t variant);

/* These two are of a linear, or of a conv, whose filter starts with its columns. */
static inline bool xgr_is_input_major(const xgr_call* call) {
  return call->op == &xgr_op_linear && ((const xgr_linear_params*)call->params)->input_major;
}

static inline size_t xgr_column_count(const xgr_call* call) {
  return (size_t)call->inputs[XGR_WEIGHT]->shape.dims[xgr_is_input_major(call)];
}

static inline const float* xgr_floats_of(const xgr_array* array) { return array != NULL ? array->data : NULL; }

/* The `reshape` and `execute` of a product's kernel, whose `variant` then sees only residuals of the product's shape.
 * Any other is added afterwards, by the general loop. */
xgr_status xgr_reshape_product(xgr_invocation* step, xgr_error* error);
xgr_status xgr_execute_product(xgr_invocation* step, xgr_error* error);

/* Within an xgr_kernel. */
#define XGR_PRODUCT(scratch_function, ...)                                                             \
  .variant = &(const xgr_product_kernel){.scratch_size = (scratch_function), .multiply = __VA_ARGS__}, \
  .reshape = xgr_reshape_product, .execute = xgr_execute_product

/* How the product itself is quantised, before any residual is added. Its kind is 0 if it is not. */
xgr_quantization xgr_own_quantization(const xgr_call* call);

/* The step's output, as rows of its last dim, with its bias, residual, range and function. */
xgr_output_f32 xgr_output_of(const xgr_invocation* step);

/* For the steps' outputs, as rows of their last dim in panels of XGR_GEMM_COLUMNS. It has no blocks yet. */
xgr_split xgr_split_of(const xgr_invocation* steps, size_t count, size_t row_unit, size_t depth, size_t cost);

#endif
