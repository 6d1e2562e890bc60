#include "runners/xnnpack/runner.h"

#include "core/numbers.h"
#include "operators/operators.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/kernel.h"
#include "runners/xnnpack/runs.h"

static void claim_with_convert(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_node* convert = xgr_free_producer(survey, node->inputs[0]);
  if (convert == NULL || convert->op != &xgr_op_convert || node->op->multiply_adds == NULL) {
    claim->refusal = "XNNPACK takes only rows that it quantises itself, for a product";
    return;
  }
  xgr_work work = {.node = *node, .kernel = &xgr_xnn_kernel, .described_inputs = 1U << 0};
  const xgr_value_id inputs[] = {node->inputs[0], node->inputs[XGR_WEIGHT], xgr_node_input(node, XGR_BIAS),
                                 convert->inputs[0]};
  xgr_set_operands(survey, &work, inputs, XGR_COUNT_OF(inputs), node->outputs[0]);
  if (!survey->is_out_of_memory && xgr_claim_alone(survey, &work.node, &xgr_xnn_kernel, claim)) {
    claim->work = work;
    claim->members[0] = node;
    xgr_add_member(claim, convert, true);
  }
}

static void claim_node(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_kernel* kernel = xgr_xnn_kernel_for(node->op, survey->target);
  if (kernel == NULL || xgr_xnn_would_flush(node)) {
    return;
  }
  if (xgr_array_is_quantized(xgr_survey_array(survey, node->inputs[0]), XGR_QUANTIZED_PER_ROW)) {
    claim_with_convert(survey, node, claim);
  } else {
    (void)xgr_claim_alone(survey, node, kernel, claim);
  }
}

/* A product's weights and bias are only packed. That stays within them, but for bytes that make no whole eight. */
static bool is_read_exactly(const xgr_graph* graph, const xgr_node* node, uint32_t input) {
  const xgr_array* array = xgr_graph_array(graph, node->inputs[input]);
  return node->op->multiply_adds != NULL && input > 0 &&
         ((array->dtype != XGR_INT8 && array->dtype != XGR_UINT8) || xgr_shape_back(&array->shape, 1) % 8 == 0);
}

xgr_status xgr_xnn_own_constants(xgr_graph* graph, const xgr_target* target, xgr_error* error) {
  for (size_t n = 0; n < graph->nodes.count; n++) {
    const xgr_node* node = &graph->nodes.items[n];
    const bool may_take = target == NULL || xgr_xnn_kernel_for(node->op, target) != NULL;
    for (uint32_t i = 0; may_take && i < node->input_count; i++) {
      if (node->inputs[i] != XGR_NO_VALUE && !is_read_exactly(graph, node, i)) {
        XGR_TRY(xgr_graph_own_constant(graph, node->inputs[i], error));
      }
    }
  }
  return XGR_OK;
}

static xgr_status open_workspace(void** out_state, xgr_error* error) {
  xnn_workspace_t workspace = NULL;
  XGR_TRY(xgr_xnn_initialize(error));
  XGR_TRY(xgr_xnn_check(xnn_create_workspace(&workspace), "create a workspace", error));
  *out_state = workspace;
  return XGR_OK;
}

/* It lives on until its last runtime is deleted. */
static void close_workspace(void* state) { xnn_release_workspace(state); }

const xgr_runner_def xgr_xnnpack_runner = {.reason = "XNNPACK takes it",
                                           .claim = claim_node,
                                           .own_constants = xgr_xnn_own_constants,
                                           .open = open_workspace,
                                           .close = close_workspace};
const xgr_runner_def xgr_xnnpack_run_runner = {.reason = "XNNPACK takes these as one subgraph",
                                               .claim = xgr_xnn_claim_run};
