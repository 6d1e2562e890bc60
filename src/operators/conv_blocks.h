/* Operators that hold a row of float32 convolutions, each reading the result of the one before. Only rewrites make
 * them, after the last pass that merges equal nodes, as their fields do not describe them. Their inputs are x, and then
 * each member's filter and bias.
 *
 * depth_first(x, ..., residual?): a conv, a depthwise_conv, and perhaps a pointwise conv, which may have the residual.
 * squeeze_excite(x, ...): x times what two pointwise convs make of its mean over the pixels. */
#ifndef XGR_OPERATORS_CONV_BLOCKS_H
#define XGR_OPERATORS_CONV_BLOCKS_H

#include "operators/conv_f32.h"

enum { XGR_MOST_MEMBERS = 3, XGR_BLOCK_RESIDUAL = 1 + 2 * XGR_MOST_MEMBERS };

typedef struct xgr_block_params {
  int64_t member_count;
  struct {
    const xgr_op* op; /* A fused form. */
    const xgr_kernel* kernel;
    xgr_conv_params params;
    xgr_range range;
  } members[XGR_MOST_MEMBERS];
} xgr_block_params;

extern const xgr_op xgr_op_depth_first, xgr_op_squeeze_excite;

/* The members as steps of their own, whose results have shapes but no data. It points into itself. */
typedef struct xgr_members {
  size_t count;
  xgr_invocation steps[XGR_MOST_MEMBERS];
  xgr_array results[XGR_MOST_MEMBERS];
  xgr_array* outputs[XGR_MOST_MEMBERS];
  const xgr_array* inputs[XGR_MOST_MEMBERS][XGR_BIAS + 1];
} xgr_members;

/* `input` is what the first member reads. Only `step->call` is needed for their shapes. */
xgr_status xgr_members_view(const xgr_invocation* step, const xgr_array* input, xgr_members* out, xgr_error* error);

/* The `set_up` of a block's kernel. */
xgr_status xgr_members_set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                              xgr_error* error);

uint64_t xgr_members_multiply_adds(const xgr_members* members);

#endif
