#include "runners/user/runner.h"

#include "operators/common/copy.h"
#include "operators/user/user.h"

/* The kernel changes copies, so one that fails half-way leaves the state as it was. */
static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_user_params* params = call->params;
  for (uint32_t i = params->out_count; i < call->output_count; i++) {
    xgr_copy(step->context->pool, call->inputs[params->changed_inputs[i - params->out_count]], call->outputs[i]);
  }
  return xgr_call_user_kernel(call, error);
}

static const xgr_kernel kernel = {.name = "user", .runner = XGR_RUNNER_USER, .execute = execute};

static void claim_registered(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  if (xgr_op_is_users(node->op) && xgr_claim_alone(survey, node, &kernel, claim)) {
    claim->limit = "a registered operator runs alone";
  }
}

const xgr_runner_def xgr_user_runner = {.reason = "the caller registered it", .claim = claim_registered};
