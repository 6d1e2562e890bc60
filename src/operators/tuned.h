/* What the tuned kernels of matrix products share: when they apply, their packed weights, and their epilogue.
 *
 * The epilogue of linear and the convolutions is activation(clamp(product + bias + residual)). The activation and the
 * residual exist only in their `fused_` forms, which rewrites make, and only where a tuned kernel will take the node.
 */
#ifndef XGR_OPERATORS_TUNED_H
#define XGR_OPERATORS_TUNED_H

#include "ir/kernel.h"
#include "kernels/gemm_f32.h"

enum { XGR_WEIGHT = 1, XGR_BIAS = 2, XGR_RESIDUAL = 3 };

/* NULL, or why not: it needs every operand to be float32. */
const char* xgr_declines_unless_float32(const xgr_call* call);

/* The same, on a CPU whose float32 matrix products are ours. */
const char* xgr_declines_float32_product(const xgr_call* call, xgr_cpu_features cpu);

/* Writes `size` bytes from a call's constants. */
typedef void xgr_packer(const xgr_call* call, xgr_cpu_features cpu, void* packed);

/* Finds the weights in the store, or packs them into it. Their key is `layout`, which must change whenever the packed
 * bytes would, and the inputs in the mask `sources`. */
xgr_status xgr_pack_weights(const xgr_call* call, const xgr_load_context* context, xgr_digest layout, uint32_t sources,
                            size_t size, xgr_packer* pack, const void** out_packed, xgr_error* error);

/* The start of a `layout`. */
xgr_digest xgr_layout_name(const char* name, int64_t variant);

static inline const float* xgr_floats_of(const xgr_array* array) { return array != NULL ? array->data : NULL; }

/* Runs the products in one parallel loop. A product's `room` is NULL, or has xgr_gemm_room_count for each thread. */
void xgr_run_gemms(const xgr_run_context* context, const xgr_gemm_f32* products, size_t count);

/* The `infer` of a fused form, whose `variant` is the operator that it extends. The residual broadcasts with the
 * product, as in the `add` that it stands for. */
xgr_status xgr_infer_fused(const xgr_call* call, xgr_error* error);

typedef xgr_status xgr_kernel_function(xgr_invocation* step, xgr_error* error);

/* A kernel's `reshape` and `execute` go through these, and then see only residuals that have the product's shape. Any
 * other is added afterwards, by the general loop. `reshape` may be NULL. */
xgr_status xgr_reshape_fused(xgr_invocation* step, xgr_kernel_function* reshape, xgr_error* error);
xgr_status xgr_execute_fused(xgr_invocation* step, xgr_kernel_function* execute, xgr_error* error);

/* Fills in the output and the epilogue of a product whose rows are dense and `columns` long. */
void xgr_set_epilogue(const xgr_call* call, xgr_activation activation, size_t columns, xgr_gemm_f32* product);

#endif
