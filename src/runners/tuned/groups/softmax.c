/* A softmax along another dim than the last is one between two transposes. Here its lines lie side by side instead. */
#include "operators/operators.h"
#include "runners/tuned/groups/claims.h"
#include "runners/tuned/lines_f32.h"

enum { FEWEST_LINES = 8 };

static uint32_t source_dim(const xgr_node* transpose, uint32_t dim) {
  const xgr_ints* axes = &((const xgr_axes_params*)transpose->params)->axes;
  return xgr_axis_index(axes->values[dim], axes->count);
}

static bool undoes(const xgr_node* first, const xgr_node* second, uint32_t rank) {
  bool does = second->op == &xgr_op_transpose && rank > 1;
  for (uint32_t dim = 0; does && dim < rank; dim++) {
    does = source_dim(first, source_dim(second, dim)) == dim;
  }
  return does;
}

void xgr_claim_inner_softmax(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_node* softmax = node->op == &xgr_op_transpose ? xgr_sole_reader(survey, node->outputs[0]) : NULL;
  if (softmax == NULL || (softmax->op != &xgr_op_softmax && softmax->op != &xgr_op_log_softmax)) {
    return;
  }
  const xgr_node* back = xgr_sole_reader(survey, softmax->outputs[0]);
  const xgr_shape* shape = &xgr_survey_array(survey, node->inputs[0])->shape;
  if (back == NULL || !undoes(node, back, shape->rank) ||
      xgr_survey_array(survey, back->outputs[0])->dtype != XGR_FLOAT32) {
    return;
  }
  const uint32_t axis = source_dim(node, shape->rank - 1);
  const int64_t lines = xgr_shape_product(shape, axis + 1, shape->rank);
  const xgr_axis_params along = {axis};
  xgr_work work = {.node = *softmax, .kernel = &xgr_lines_f32_kernel};
  work.node.params = xgr_survey_keep(survey, &along, sizeof along);
  xgr_set_operands(survey, &work, node->inputs, 1, back->outputs[0]);
  if (survey->is_out_of_memory || shape->dims[axis] == XGR_UNKNOWN || (lines != XGR_UNKNOWN && lines < FEWEST_LINES)) {
    return;
  }
  const xgr_call call = xgr_survey_call(survey, &work.node);
  if (work.kernel->declines(&call, survey->target) == NULL) {
    claim->work = work;
    xgr_add_member(claim, softmax, false);
    xgr_add_member(claim, node, false);
    xgr_add_member(claim, back, false);
  }
}
