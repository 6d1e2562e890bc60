#include "runners/runners.h"

#include "core/numbers.h"
#include "core/parts.h"
#include "runners/rows/runner.h"
#include "runners/tuned/runner.h"
#include "runners/user/runner.h"
#include "runners/xnnpack/runner.h"

static void claim_plain(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  (void)xgr_claim_alone(survey, node, node->op->plain, claim);
}

static const xgr_runner_def plain_runner = {.reason = "no other runner has this operator", .claim = claim_plain};

static void claim_nothing(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  (void)survey, (void)node, (void)claim;
}

static const xgr_runner_def absent_runner = {.reason = "", .claim = claim_nothing};

#define XNNPACK_RUNNERS                                          \
  XGR_KEEPS(xnnpack) ? &xgr_xnnpack_run_runner : &absent_runner, \
      XGR_KEEPS(xnnpack) ? &xgr_xnnpack_runner : &absent_runner

const xgr_runner_def* const* xgr_runners_for(const xgr_target* target) {
#define ORDER(name, ...) \
  static const xgr_runner_def* const name[] = {&xgr_user_runner, __VA_ARGS__, &plain_runner, NULL}
  ORDER(in_tree_first, &xgr_tuned_runner, &xgr_rows_runner, XNNPACK_RUNNERS);
  ORDER(without_vectors, &xgr_tuned_runner, XNNPACK_RUNNERS, &xgr_rows_runner);
  ORDER(xnnpack_first, XNNPACK_RUNNERS, &xgr_tuned_runner, &xgr_rows_runner);
  return xgr_target_favours_vectors(target) ? in_tree_first : target->prefers_in_tree ? without_vectors : xnnpack_first;
}

/* Those that have an `open`, by the xgr_runner of their kernels. */
static const xgr_runner_def* const keepers[XGR_RUNNER_STATE_COUNT] = {[XGR_RUNNER_XNNPACK] =
                                                                          XGR_IF_KEPT(xnnpack, &xgr_xnnpack_runner)};

xgr_status xgr_renew_runner_states(void** states, xgr_error* error) {
  for (size_t i = 0; i < XGR_COUNT_OF(keepers); i++) {
    void* fresh = NULL;
    XGR_TRY(keepers[i] != NULL ? keepers[i]->open(&fresh, error) : XGR_OK);
    if (keepers[i] != NULL && states[i] != NULL) {
      keepers[i]->close(states[i]);
    }
    states[i] = fresh;
  }
  return XGR_OK;
}

void xgr_close_runner_states(void** states) {
  for (size_t i = 0; i < XGR_COUNT_OF(keepers); i++) {
    if (keepers[i] != NULL && states[i] != NULL) {
      keepers[i]->close(states[i]);
    }
  }
}
