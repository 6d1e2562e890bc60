#include "runners/tuned/runner.h"

#include "core/numbers.h"
#include "operators/operators.h"
#include "runners/tuned/attention/attention.h"
#include "runners/tuned/conv/pool_f32.h"
#include "runners/tuned/groups/claims.h"

static void claim_lone_node(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_kernel* kernel = xgr_tuned_kernel_for(survey, node, &claim->refusal);
  if (kernel != NULL) {
    (void)xgr_claim_alone(survey, node, kernel, claim);
  } else if (node->op == &xgr_op_depthwise_conv || node->op == &xgr_op_conv || node->op == &xgr_op_conv_transpose) {
    const char* refusal = claim->refusal;
    claim->refusal = xgr_claim_alone(survey, node, &xgr_any_depthwise_f32_kernel, claim) ? NULL : refusal;
  }
}

/* Each kind of group that starts at a node, the largest first. One that fails may leave members behind. */
static void claim_tuned(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  static void (*const claimers[])(xgr_survey*, const xgr_node*, xgr_claim*) = {
      xgr_claim_attention, xgr_claim_squeeze_excite, xgr_claim_depth_first,   xgr_claim_projections,
      xgr_claim_product,   xgr_claim_bags,           xgr_claim_inner_softmax, claim_lone_node};
  for (size_t i = 0; i < XGR_COUNT_OF(claimers) && claim->work.kernel == NULL; i++) {
    claim->member_count = 0;
    claimers[i](survey, node, claim);
  }
}

const xgr_runner_def xgr_tuned_runner = {.reason = "a tuned kernel takes it", .claim = claim_tuned};
