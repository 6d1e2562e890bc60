/* The operators that only rewrites make. The builder does not offer them, so they can change. */
#ifndef XGR_OPERATORS_FUSED_H
#define XGR_OPERATORS_FUSED_H

#include "operators/operators.h"

/* fused_linear(x, weight, bias?, residual?): see operators/tuned.h. It has an activation or a residual, never both. The
 * fused convolutions are alike. */
extern const xgr_op xgr_op_fused_linear;
extern const xgr_op xgr_op_fused_conv;
extern const xgr_op xgr_op_fused_depthwise_conv;

/* projections(x, weight, bias?, weight, bias?, ...): two or three linears of one input, which one tuned kernel takes.
 */
typedef struct xgr_projections_params {
  xgr_ints input_major, activations;
} xgr_projections_params;
extern const xgr_op xgr_op_projections;

/* The rest are float32 only. */

/* add_layer_norm(x, weight?, bias?, addend): layer_norm of x + addend. */
extern const xgr_op xgr_op_add_layer_norm;

/* rms_norm(x, weight [N]?): x / sqrt(mean(x^2) + epsilon) * weight over the last dim, by xgr_norm_params. Its result
 * may be quantised per row. */
extern const xgr_op xgr_op_rms_norm;

/* rotary(x, cos, sin): x cos + concat(-x2, x1) sin, where x1 and x2 are the halves of the last dim, which all three
 * have. The other dims broadcast. */
extern const xgr_op xgr_op_rotary;

/* rotary_pairs(x [..., 2], cos [...], sin [...]): each pair (a, b) becomes (a cos - b sin, a sin + b cos). They
 * broadcast. */
extern const xgr_op xgr_op_rotary_pairs;

#endif
