/* score_keys and weigh_values. A tuned kernel takes them together, so their plain kernels are as short as can be. */
#include "operators/common/widen.h"
#include "operators/products/attention.h"

/* The left operand's last dim must be the right one's dim `of_right`. */
static xgr_status check_operands(const xgr_call* call, uint32_t of_right, xgr_error* error) {
  const xgr_shape* left = &call->inputs[0]->shape;
  const xgr_shape* right = &call->inputs[1]->shape;
  const int64_t heads = left->dims[1];
  const int64_t groups = right->dims[1];
  const bool fit = left->rank == 4 && right->rank == 4 && xgr_dims_may_match(left->dims[0], right->dims[0]) &&
                   xgr_dims_may_match(left->dims[3], right->dims[of_right]) && xgr_heads_make_groups(heads, groups);
  return fit ? xgr_infer_real_result(call, error)
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "%s and %s cannot be multiplied head by head",
                        xgr_shape_text(left).text, xgr_shape_text(right).text);
}

static xgr_status infer_scores(const xgr_call* call, xgr_error* error) {
  const int64_t* q = call->inputs[0]->shape.dims;
  call->outputs[0]->shape = (xgr_shape){4, {q[0], q[1], q[2], call->inputs[1]->shape.dims[2]}};
  return check_operands(call, 3, error);
}

static xgr_status infer_weighed(const xgr_call* call, xgr_error* error) {
  const int64_t* scores = call->inputs[0]->shape.dims;
  call->outputs[0]->shape = (xgr_shape){4, {scores[0], scores[2], scores[1], call->inputs[1]->shape.dims[3]}};
  return check_operands(call, 2, error);
}

static uint64_t multiply_adds(const xgr_call* call) {
  const int64_t* right = call->inputs[1]->shape.dims;
  return (uint64_t)xgr_shape_product(&call->inputs[0]->shape, 0, 3) * (uint64_t)right[2] * (uint64_t)right[3];
}

static const xgr_widening widening = {.inputs = XGR_ALL_INPUTS, .output = true};

static xgr_status reshape(xgr_invocation* step, xgr_error* error) { return xgr_widen_reserve(step, widening, error); }

/* Replaces the scores by their weights. */
static void take_softmax(double* scores, size_t count, bool zero_if_masked) {
  double highest = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    highest = scores[i] > highest || isnan(scores[i]) ? scores[i] : highest;
  }
  for (size_t i = 0; i < count; i++) {
    scores[i] = highest == -INFINITY && zero_if_masked ? 0 : exp(scores[i] - highest);
  }
  xgr_wide_divide(scores, highest != -INFINITY ? xgr_wide_sum(scores, count) : 1, count);
}

/* The rows count through [B, H, S]. */
static void compute_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_wide* wide = context;
  const xgr_attention_params* params = wide->call->params;
  const int64_t* left = wide->call->inputs[0]->shape.dims;
  const int64_t* right = wide->call->inputs[1]->shape.dims;
  const size_t heads = (size_t)left[1];
  const size_t rows = (size_t)left[2];
  const size_t keys = (size_t)right[2];
  const size_t width = (size_t)right[3];
  for (size_t number = begin; number < end; number++) {
    const size_t head = number / rows;
    double* row = (double*)wide->inputs[0] + number * (size_t)left[3];
    const double* matrix = (const double*)wide->inputs[1] + head / (heads / (size_t)right[1]) * keys * width;
    if (wide->call->op == &xgr_op_score_keys) {
      for (size_t key = 0; key < keys; key++) {
        ((double*)wide->output)[number * keys + key] = params->scale * xgr_wide_dot(row, matrix + key * width, width);
      }
      continue;
    }
    double* totals = (double*)wide->output + ((head / heads * rows + number % rows) * heads + head % heads) * width;
    take_softmax(row, keys, params->zero_masked_rows);
    xgr_wide_fill(totals, 0, width);
    for (size_t key = 0; key < keys; key++) {
      xgr_wide_add_scaled(totals, matrix + key * width, row[key], width);
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, widening);
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(&step->call.inputs[0]->shape, 0, 3),
                   (size_t)xgr_shape_product(&step->call.inputs[1]->shape, 2, 4), compute_rows, &wide);
  xgr_narrow(step, &wide);
  return XGR_OK;
}

static const xgr_field fields[] = {
    XGR_FIELD(xgr_attention_params, scale, REAL),
    XGR_FIELD(xgr_attention_params, zero_masked_rows, BOOL),
};

static const xgr_kernel kernel = {.name = "attention", .reshape = reshape, .execute = execute};

/* They are opaque so that two attentions never come to share their scores, which would then have to be in memory. */
#define HALF(op_name, infer_function)                                        \
  const xgr_op xgr_op_##op_name = {.name = #op_name,                         \
                                   .min_inputs = 2,                          \
                                   .max_inputs = 2,                          \
                                   .output_count = 1,                        \
                                   .flags = XGR_OP_OPAQUE,                   \
                                   XGR_PARAMS(xgr_attention_params, fields), \
                                   .infer = (infer_function),                \
                                   .multiply_adds = multiply_adds,           \
                                   .plain = &kernel}

HALF(score_keys, infer_scores);
HALF(weigh_values, infer_weighed);
