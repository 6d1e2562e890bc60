#include "core/numbers.h"
#include "ir/shapes.h"
#include "planning/rewrite/rules.h"
#include "planning/snapshot.h"

typedef struct pass {
  const char* name;
  xgr_rule* const* rules;
  bool is_for_vector_kernels; /* It runs only where they exist, and are preferred. */
} pass;

#define RULES(...) ((xgr_rule* const[]){__VA_ARGS__, NULL})

static const pass passes[] = {
    {"storage", RULES(xgr_keep_weight_narrow, xgr_recognize_experts), true},
    {"simplify",
     RULES(xgr_drop_identity, xgr_merge_transposes, xgr_merge_reshapes, xgr_fold_constants, xgr_recognize_pool,
           xgr_merge_concats, xgr_merge_equal_nodes),
     false},
    {"caches", RULES(xgr_store_cache_as_halves), false},
    {"precision", RULES(xgr_widen_halves), false},
    {"images", RULES(xgr_recognize_channel_shuffle, xgr_scale_channels), true},
    {"layout", RULES(xgr_sink_transpose, xgr_reduce_before_transpose, xgr_merge_transposes, xgr_flatten_norm_rows),
     false},
    {"constants",
     RULES(xgr_drop_identity, xgr_merge_reshapes, xgr_fold_constants, xgr_reshape_before_linear, xgr_drop_whole_put),
     false},
    {"channels", RULES(xgr_fold_channel_constants), false},
    {"patterns",
     RULES(xgr_recognize_attention, xgr_recognize_activation, xgr_multiply_by_inverse_root, xgr_quantize_input), true},
    {"ranks", RULES(xgr_transpose_at_lower_rank), true},
    {"relayout", RULES(xgr_sink_transpose, xgr_merge_transposes, xgr_convolve_line), true},
    {"views",
     RULES(xgr_drop_identity, xgr_merge_transposes, xgr_merge_reshapes, xgr_resize_planes, xgr_transpose_before_joining,
           xgr_merge_equal_nodes),
     true},
    {"epilogues", RULES(xgr_fold_clamp, xgr_fold_pad, xgr_attend_to_halves, xgr_sum_logits_in_float32), false},
    {"gates", RULES(xgr_recognize_hardsigmoid), true},
    {"sizes", RULES(xgr_read_dim_at_origin), false},
    {"repeats", RULES(xgr_merge_equal_nodes), false},
};

/* What one pass computes from weights, the next may replace. Constants that are still in the graph go later: in
 * partitioner.c as each is packed, and in plan.c if no step reads them. */
static xgr_status free_dead_constants(xgr_graph* graph, xgr_error* error) {
  bool* is_live = xgr_allocate(xgr_graph_allocator(graph), graph->blocks.count, sizeof *is_live);
  if (is_live == NULL) {
    return xgr_out_of_memory(error);
  }
  for (size_t id = 0; id < graph->values.count; id++) {
    if (xgr_value_is_owned_constant(&graph->values.items[id])) {
      is_live[graph->values.items[id].source] = true;
    }
  }
  for (size_t i = 0; i < graph->blocks.count; i++) {
    if (!is_live[i]) {
      xgr_block_discard(xgr_graph_allocator(graph), &graph->blocks.items[i]);
    }
  }
  xgr_free(xgr_graph_allocator(graph), is_live);
  return XGR_OK;
}

static xgr_status run_pass(xgr_graph* graph, const pass* p, const xgr_plan_options* options, xgr_error* error) {
  XGR_TRY(xgr_apply_rules(graph, p->rules, options, error));
  XGR_TRY(xgr_remove_dead_code(graph, error));
  XGR_TRY(free_dead_constants(graph, error));
#ifndef NDEBUG
  XGR_TRY_IN(xgr_graph_verify(graph, error), error, "after the pass \"%s\"", p->name);
#endif
  return XGR_OK;
}

xgr_status xgr_rewrite(xgr_graph* graph, const xgr_plan_options* options, xgr_error* error) {
  XGR_TRY(xgr_remove_dead_code(graph, error));
  for (size_t i = 0; i < XGR_COUNT_OF(passes) && !options->target.is_literal; i++) {
    if (passes[i].is_for_vector_kernels && !xgr_target_favours_vectors(&options->target)) {
      continue;
    }
    XGR_TRY(run_pass(graph, &passes[i], options, error));
    xgr_show_snapshot(options, passes[i].name, graph, NULL);
  }
  return XGR_OK;
}
