#include "runners/runners.h"

#include "operators/xnnpack.h"
#include "runners/rows/runner.h"
#include "runners/tuned/runner.h"
#include "runners/user/runner.h"

static void claim_plain(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  (void)xgr_claim_alone(survey, node, node->op->plain, claim);
}

static const xgr_runner_def plain_runner = {.reason = "no other runner has this operator", .claim = claim_plain};

const xgr_runner_def* const* xgr_runners_for(const xgr_target* target) {
#define ORDER(name, ...) \
  static const xgr_runner_def* const name[] = {&xgr_user_runner, __VA_ARGS__, &plain_runner, NULL}
  ORDER(in_tree_first, &xgr_tuned_runner, &xgr_rows_runner, &xgr_xnnpack_runner);
  ORDER(without_vectors, &xgr_tuned_runner, &xgr_xnnpack_runner, &xgr_rows_runner);
  ORDER(xnnpack_first, &xgr_xnnpack_runner, &xgr_tuned_runner, &xgr_rows_runner);
  return xgr_target_favours_vectors(target) ? in_tree_first : target->prefers_in_tree ? without_vectors : xnnpack_first;
}
