/* The tuned kernels for int8 activations and weights, and what they share. */
#ifndef XGR_RUNNERS_TUNED_GEMM_INT8_H
#define XGR_RUNNERS_TUNED_GEMM_INT8_H

#include "kernels/gemm/levels.h"
#include "operators/images/window.h"
#include "runners/tuned/gemm/product.h"

extern const xgr_kernel xgr_linear_i8_kernel;
extern const xgr_kernel xgr_conv_i8_kernel;
extern const xgr_kernel xgr_depthwise_i8_kernel, xgr_depthwise_quads_kernel;

static inline bool xgr_is_static_int8(const xgr_array* array) {
  return array->dtype == XGR_INT8 && xgr_array_is_quantized(array, XGR_QUANTIZED_PER_TENSOR);
}

/* NULL, or why not: it needs constant symmetric int8 weights, scaled as a whole or along `channel_axis`, a constant
 * bias if any, and a CPU whose integer products are ours. */
const char* xgr_declines_int8_weights(const xgr_call* call, uint32_t channel_axis, const xgr_target* target);

/* The same, for a convolution from and to static int8, with one or two spatial dims. */
const char* xgr_declines_int8_convolution(const xgr_call* call, uint32_t channel_axis, const xgr_target* target);

/* What turns the integer sums of `count` channels into the output: in steps of its scale if that is int8, and else but
 * for the input's scale. They are finite if the bias is. */
void xgr_int8_channel_factors(const xgr_call* call, size_t first, size_t count, float* scales, float* biases);

/* Packs the weight, and those factors. `layout` is as for xgr_pack_weights. */
xgr_status xgr_pack_int8_weights(const xgr_call* call, const xgr_load_context* context, xgr_digest layout, size_t size,
                                 xgr_packer* pack, xgr_set_up_result* result, xgr_error* error);

/* A static int8 output from that row and column on, within the call's range. */
xgr_output_i8 xgr_int8_output(const xgr_invocation* step, size_t row, size_t column);

/* The zero point of the output, and the levels that the node's range leaves it. */
xgr_levels xgr_int8_levels(const xgr_call* call);

#endif
