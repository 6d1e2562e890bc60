/* The rewrite rules. They may use ranks, types, constants and known dims, and never upper bounds. */
#ifndef XGR_PLANNING_REWRITE_RULES_H
#define XGR_PLANNING_REWRITE_RULES_H

#include "planning/plan.h"
#include "planning/rewrite/rewriter.h"

/* simplify.c */
xgr_rule xgr_drop_identity;     /* A view, convert or clamp that changes nothing. */
xgr_rule xgr_merge_transposes;  /* Two in a row become one, or none. */
xgr_rule xgr_merge_reshapes;    /* A reshape needs none of the views in the same order before it. */
xgr_rule xgr_merge_equal_nodes; /* Common subexpressions. It must be last in its pass, and uses `seen`. */
xgr_rule xgr_merge_concats;
xgr_rule xgr_read_dim_at_origin;
xgr_rule xgr_drop_whole_put;
xgr_rule xgr_reshape_before_linear;
xgr_rule xgr_transpose_at_lower_rank;

/* quantize_inputs.c */
xgr_rule xgr_quantize_input;

/* storage.c, precision.c. Both use `seen`. */
xgr_rule xgr_keep_weight_narrow; /* A linear reads the halves or the levels that its weight is computed from. */
xgr_rule xgr_widen_halves;

/* A linear that gives an output, whose close calls the caller decides, is not left to sums of float16. */
xgr_rule xgr_sum_logits_in_float32;

/* constants.c */
xgr_rule xgr_fold_constants;

/* layout.c. xgr_sink_transpose must be the first rule of its pass, and uses `seen`. */
xgr_rule xgr_sink_transpose;          /* Past a node that works in any order of dims, if it will then disappear. */
xgr_rule xgr_reduce_before_transpose; /* If the dims that are kept have not changed their order. */

/* caches.c */
xgr_rule xgr_store_cache_as_halves; /* Only if the target asks for it. */
xgr_rule xgr_attend_to_halves;      /* In place of their cast to float32. */

/* experts.c */
xgr_rule xgr_recognize_experts;

/* images.c */
xgr_rule xgr_convolve_line;
xgr_rule xgr_resize_planes;
xgr_rule xgr_transpose_before_joining;
xgr_rule xgr_recognize_channel_shuffle;

/* channels.c */
xgr_rule xgr_scale_channels;         /* A depthwise convolution of one tap becomes arithmetic. */
xgr_rule xgr_fold_channel_constants; /* A multiply, add or subtract, into the filter and bias before it. */

/* pools.c */
xgr_rule xgr_recognize_pool; /* A maximum or a mean over a strided view of windows. */

/* epilogues.c */
xgr_rule xgr_fold_clamp; /* Into the range of the node before it. */
xgr_rule xgr_fold_pad;   /* Into the window of the convolution after it. */

/* attention.c */
xgr_rule xgr_recognize_attention;

/* formulas.c */
xgr_rule xgr_recognize_activation;
xgr_rule xgr_recognize_hardsigmoid;
xgr_rule xgr_multiply_by_inverse_root;
xgr_rule xgr_flatten_norm_rows; /* A layer_norm over several dims becomes one over the last. */

/* Runs every pass in order. After a failure the graph can only be destroyed. */
xgr_status xgr_rewrite(xgr_graph* graph, const xgr_plan_options* options, xgr_error* error);

#endif
