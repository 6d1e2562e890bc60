/* What the tuned kernels of matrix products share: when they apply, their packed weights, and their epilogue.
 *
 * The epilogue of linear and the convolutions is activation(clamp(product + bias + residual)). The activation and the
 * residual exist only in their `fused_` forms, which rewrites make, and only where a tuned kernel will take the node.
 */
#ifndef XGR_OPERATORS_TUNED_H
#define XGR_OPERATORS_TUNED_H

#include "ir/kernel.h"
#include "kernels/gemm_f32.h"
#include "operators/pieces.h"

enum { XGR_WEIGHT = 1, XGR_BIAS = 2, XGR_RESIDUAL = 3 };

/* Both take `count` steps whose outputs are not empty. There are several only for linears that share their input 0;
 * they then run in one parallel loop, and use the scratch of the first. */
typedef struct xgr_product_kernel {
  size_t (*scratch_size)(const xgr_invocation* steps, size_t count); /* May be NULL. */
  void (*multiply)(const xgr_invocation* steps, size_t count);
} xgr_product_kernel;

/* NULL, or why not: it needs every operand to be float32. */
const char* xgr_declines_unless_float32(const xgr_call* call);

/* The same, on a CPU whose float32 matrix products are ours. */
const char* xgr_declines_float32_product(const xgr_call* call, xgr_cpu_features cpu);

/* Writes `size` bytes from a call's constants. */
typedef void xgr_packer(const xgr_call* call, const xgr_load_context* context, void* packed);

/* Finds the weights in the store, or packs them into it. Their key is `layout`, which must change whenever the packed
 * bytes would, and the inputs in the mask `sources`. */
xgr_status xgr_pack_weights(const xgr_call* call, const xgr_load_context* context, xgr_digest layout, uint32_t sources,
                            size_t size, xgr_packer* pack, const void** out_packed, xgr_error* error);

/* The start of a `layout`. */
xgr_digest xgr_layout_name(const char* name, int64_t variant);

static inline const float* xgr_floats_of(const xgr_array* array) { return array != NULL ? array->data : NULL; }

/* The `infer` of a fused form, whose `variant` is the operator that it extends. The residual broadcasts with the
 * product, as in the `add` that it stands for. */
xgr_status xgr_infer_fused(const xgr_call* call, xgr_error* error);

/* The `reshape` and `execute` of a kernel that has `product`, which then sees only residuals of the product's shape.
 * Any other is added afterwards, by the general loop. */
xgr_status xgr_reshape_product(xgr_invocation* step, xgr_error* error);
xgr_status xgr_execute_product(xgr_invocation* step, xgr_error* error);

/* Within an xgr_kernel. */
#define XGR_PRODUCT(scratch_size, multiply)                                                           \
  .product = &(const xgr_product_kernel){(scratch_size), (multiply)}, .reshape = xgr_reshape_product, \
  .execute = xgr_execute_product

/* How the product itself is quantised, before any residual is added. Its kind is 0 if it is not. */
xgr_quantization xgr_own_quantization(const xgr_call* call);

/* The call's output = a + b, within its range, by the general loop. */
xgr_status xgr_add_broadcasting(const xgr_invocation* step, const xgr_array* a, const xgr_array* b, xgr_error* error);

/* The step's output, as rows of its last dim, with its bias, residual, range and activation. */
xgr_output_f32 xgr_output_of(const xgr_invocation* step);

/* For the steps' outputs, as rows of their last dim in panels of XGR_GEMM_COLUMNS. It has no blocks yet. */
xgr_split xgr_split_of(const xgr_invocation* steps, size_t count, size_t row_unit, size_t depth, size_t cost);

#endif
