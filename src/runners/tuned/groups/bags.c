/* The sum or the mean of rows that are taken from a table, as in a recommender. The rows are never copied. */
#include "kernels/conv/channels_f32.h"
#include "operators/common/indices.h"
#include "runners/tuned/gemm/product.h"
#include "runners/tuned/groups/claims.h"

/* The work is that of the take. */
static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = (size_t)xgr_array_count(step->call.inputs[1]) * sizeof(int64_t);
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error);

static const xgr_kernel sums = {.name = "bags_f32", .reshape = reshape, .execute = execute};
static const xgr_kernel means = {.name = "bags_f32", .reshape = reshape, .execute = execute};

static size_t rows_of(const xgr_call* call) { return (size_t)xgr_shape_back(&call->inputs[1]->shape, 1); }
static size_t width_of(const xgr_call* call) { return (size_t)call->inputs[0]->shape.dims[1]; }

static void sum_bags(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  xgr_channels_f32_kernels_for(step->context->cpu)
      ->sum_bags(end - begin, rows_of(call), width_of(call), call->inputs[0]->data,
                 (const int64_t*)step->scratch + begin * rows_of(call),
                 step->kernel == &means ? 1 / (float)rows_of(call) : 1,
                 (float*)call->outputs[0]->data + begin * width_of(call));
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  XGR_TRY(xgr_load_indices(call->inputs[1], call->inputs[0]->shape.dims[0], false, step->scratch, error));
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(call->outputs[0]) / width_of(call),
                   rows_of(call) * width_of(call), sum_bags, step);
  return XGR_OK;
}

static bool sums_last_indices(const xgr_survey* survey, const xgr_node* node) {
  const uint32_t rank = xgr_survey_array(survey, node->inputs[0])->shape.rank;
  uint32_t axes = 0;
  return (node->op == &xgr_op_sum || node->op == &xgr_op_mean) && rank >= 2 &&
         xgr_survey_array(survey, node->outputs[0])->dtype == XGR_FLOAT32 &&
         xgr_resolve_axes(&((const xgr_reduce_params*)node->params)->axes, rank, &axes, NULL) == XGR_OK &&
         axes == 1U << (rank - 2);
}

void xgr_claim_bags(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_node* sum = node->op == &xgr_op_take ? xgr_sole_reader(survey, node->outputs[0]) : NULL;
  if (sum == NULL || !sums_last_indices(survey, sum)) {
    return;
  }
  const xgr_array* table = xgr_survey_array(survey, node->inputs[0]);
  if (table->dtype == XGR_FLOAT32 && table->shape.rank == 2 &&
      xgr_axis_index(((const xgr_axis_params*)node->params)->axis, 2) == 0) {
    claim->work = (xgr_work){.node = *node, .kernel = sum->op == &xgr_op_mean ? &means : &sums};
    xgr_set_operands(survey, &claim->work, node->inputs, node->input_count, sum->outputs[0]);
    xgr_add_member(claim, node, false);
    xgr_add_member(claim, sum, false);
  }
}
