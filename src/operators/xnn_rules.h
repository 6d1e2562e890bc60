/* What several lowerings need to stay clear of XNNPACK's faults. Each "declines" gives NULL, or a reason in words. */
#ifndef XGR_OPERATORS_XNN_RULES_H
#define XGR_OPERATORS_XNN_RULES_H

#include "operators/xnnpack.h"

/* Input 0 and output 0 must have one dtype, and be floats or both be 8-bit integers quantised per tensor. Several of
 * XNNPACK's operators go by the input's type, and never look at the output's. */
const char* xgr_xnn_declines_types(const xgr_call* call);

/* Input 0 must be an image with two spatial dims. */
const char* xgr_xnn_declines_image(const xgr_call* call);

/* For an input, a filter whose output channels are along `channel_axis`, and perhaps a bias. An input that is quantised
 * per row must have rows of `row_rank` dims. */
const char* xgr_xnn_declines_filter(const xgr_call* call, uint32_t channel_axis, uint32_t row_rank);

/* Whether a sum of `count` elements of input 0 could overflow XNNPACK's accumulator. */
bool xgr_xnn_sum_may_overflow(const xgr_call* call, int64_t count);

/* Defines input 1 with its last two dims swapped. When XNNPACK packs a float32 [K, N] matrix in a run, it leaves the
 * padding of K as it found it in its workspace, and some of its kernels multiply by that. It pads [N, K] with zeros. */
enum xnn_status xgr_xnn_define_swapped_matrix(const xgr_call* call, const xgr_xnn_node* node, uint32_t* out_id);

#endif
