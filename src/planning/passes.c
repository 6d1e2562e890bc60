#include "core/numbers.h"
#include "ir/shapes.h"
#include "planning/rules.h"
#include "planning/snapshot.h"

typedef struct pass {
  const char* name;
  xgr_rule* const* rules;
} pass;

#define RULES(...) ((xgr_rule* const[]){__VA_ARGS__, NULL})

static const pass passes[] = {
    {"simplify",
     RULES(xgr_drop_identity, xgr_merge_transposes, xgr_merge_reshapes, xgr_fold_constants, xgr_merge_equal_nodes)},
    {"layout", RULES(xgr_sink_transpose, xgr_reduce_before_transpose, xgr_merge_transposes)},
    {"constants", RULES(xgr_drop_identity, xgr_merge_reshapes, xgr_fold_constants)},
    {"channels", RULES(xgr_fold_channel_constants)},
    {"epilogues", RULES(xgr_fold_clamp, xgr_fold_pad)},
    {"fusion", RULES(xgr_fuse_activation, xgr_fuse_residual)},
};

static xgr_status run_pass(xgr_graph* graph, const pass* p, const xgr_plan_options* options, xgr_error* error) {
  XGR_TRY(xgr_apply_rules(graph, p->rules, options, error));
  XGR_TRY(xgr_remove_dead_code(graph, error));
#ifndef NDEBUG
  XGR_TRY_IN(xgr_graph_verify(graph, error), error, "after the pass \"%s\"", p->name);
#endif
  return XGR_OK;
}

xgr_status xgr_rewrite(xgr_graph* graph, const xgr_plan_options* options, xgr_error* error) {
  XGR_TRY(xgr_remove_dead_code(graph, error));
  for (size_t i = 0; i < XGR_COUNT_OF(passes); i++) {
    XGR_TRY(run_pass(graph, &passes[i], options, error));
    xgr_show_snapshot(options, passes[i].name, graph, NULL);
  }
  return XGR_OK;
}
