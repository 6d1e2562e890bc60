/* Linears of one input. Each keeps its own packed weights; they share the work of making the rows ready, and one
 * parallel loop. */
#include "runners/tuned/gemm/product.h"
#include "runners/tuned/groups/claims.h"

/* In nodes. It keeps the search short, and a result from being made long before it is wanted. */
enum { FARTHEST_SIBLING = 48 };

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_product_kernel* kernel = xgr_product_kernel_of(step->parts);
  step->scratch_size = kernel->scratch_size != NULL ? kernel->scratch_size(step->parts, step->part_count) : 0;
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->parts->scratch = step->scratch;
  xgr_product_kernel_of(step->parts)->multiply(step->parts, step->part_count);
  return XGR_OK;
}

static const xgr_kernel joined = {.name = "projections", .reshape = reshape, .execute = execute};

/* The step runs in the place of the first to be finished, so the others may need nothing that is made later. One whose
 * result is added to something does better to take that as its residual. */
static bool is_projection(const xgr_survey* survey, const xgr_node* node, xgr_value_id input) {
  if (node->op != &xgr_op_linear || node->inputs[0] != input || xgr_is_claimed(survey, node) ||
      !xgr_range_is_full(node->range)) {
    return false;
  }
  const xgr_array* weight = xgr_survey_array(survey, node->inputs[XGR_WEIGHT]);
  const xgr_value_id bias = xgr_node_input(node, XGR_BIAS);
  const xgr_node* reader = xgr_sole_reader(survey, node->outputs[0]);
  const bool is_added = reader != NULL && reader->op == &xgr_op_add &&
                        !xgr_survey_array(survey, reader->inputs[reader->inputs[0] == node->outputs[0]])->is_constant;
  return weight->is_constant && xgr_array_count(weight) > 0 && !is_added &&
         (bias == XGR_NO_VALUE || xgr_survey_array(survey, bias)->is_constant);
}

/* An epilogue may end after a later sibling has been read, and the step must come before that. */
static void put_earliest_first(const xgr_graph* graph, xgr_value_id* outputs, uint32_t count) {
  for (uint32_t i = 1; i < count; i++) {
    const xgr_value_id output = outputs[i];
    if (xgr_graph_producer(graph, output) < xgr_graph_producer(graph, outputs[0])) {
      outputs[i] = outputs[0];
      outputs[0] = output;
    }
  }
}

void xgr_claim_projections(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_value_id input = xgr_node_input(node, 0);
  const xgr_kernel* kernel = is_projection(survey, node, input) ? xgr_tuned_kernel_for(survey, node, NULL) : NULL;
  if (kernel == NULL || survey->target->is_literal) {
    return;
  }
  const xgr_node* end = survey->graph->nodes.items + survey->graph->nodes.count;
  xgr_work parts[XGR_MOST_PRODUCTS];
  xgr_value_id outputs[XGR_MOST_PRODUCTS];
  uint32_t count = 0;
  for (const xgr_node* each = node; each < end && each - node <= FARTHEST_SIBLING && count < XGR_MOST_PRODUCTS;
       each++) {
    if (is_projection(survey, each, input) && xgr_tuned_kernel_for(survey, each, NULL) == kernel) {
      parts[count] = xgr_product_work(survey, each, kernel, XGR_NO_RESIDUAL, claim);
      outputs[count] = parts[count].node.outputs[0];
      count++;
    }
  }
  if (count > 1) {
    put_earliest_first(survey->graph, outputs, count);
    xgr_claim_parts(survey, &joined, parts, count, input, outputs[0], claim);
    claim->work.node.outputs = xgr_survey_keep(survey, outputs, count * sizeof *outputs);
    claim->work.node.output_count = count;
  }
}
