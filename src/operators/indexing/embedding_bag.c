/* Combines the rows of a table that each bag of indices names, without storing the rows. */
#include <inttypes.h>
#include <string.h>

#include "operators/common/indices.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

enum { TABLE, INDICES, OFFSETS, WEIGHTS };
enum { RESULT, COUNTS, WINNERS };

static const xgr_bag_params* params_of(const xgr_call* call) { return call->params; }

static xgr_status check_shapes(const xgr_call* call, xgr_error* error) {
  const xgr_shape* table = &call->inputs[TABLE]->shape;
  const xgr_shape* indices = &call->inputs[INDICES]->shape;
  const xgr_shape* offsets = &call->inputs[OFFSETS]->shape;
  const xgr_array* weights = xgr_call_input(call, WEIGHTS);
  if (table->rank != 2 || indices->rank != 1 || offsets->rank != 1) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "the table %s must have two dims, and the indices %s and offsets %s one",
                    xgr_shape_text(table).text, xgr_shape_text(indices).text, xgr_shape_text(offsets).text);
  }
  if (weights != NULL && !xgr_shapes_may_match(&weights->shape, indices)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the weights have shape %s, but the indices have %s",
                    xgr_shape_text(&weights->shape).text, xgr_shape_text(indices).text);
  }
  if (params_of(call)->has_last_offset && offsets->dims[0] == 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the offsets are empty, but must include the last");
  }
  return XGR_OK;
}

static xgr_status infer_bag(const xgr_call* call, xgr_error* error) {
  const xgr_bag_params* params = params_of(call);
  if (params->mode < XGR_BAG_SUM || params->mode > XGR_BAG_MAX) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the mode %" PRId64 " is outside 0 to 2", params->mode);
  }
  XGR_TRY(xgr_require_indices(call->inputs[INDICES], "the indices", error));
  XGR_TRY(xgr_require_indices(call->inputs[OFFSETS], "the offsets", error));
  XGR_TRY(check_shapes(call, error));
  const int64_t offsets = call->inputs[OFFSETS]->shape.dims[0];
  const int64_t bags = offsets == XGR_UNKNOWN ? offsets : offsets - params->has_last_offset;
  const int64_t width = call->inputs[TABLE]->shape.dims[1];
  call->outputs[RESULT]->shape = (xgr_shape){2, {bags, width}};
  call->outputs[COUNTS]->shape = (xgr_shape){1, {bags}};
  call->outputs[WINNERS]->shape = (xgr_shape){2, {bags, params->mode == XGR_BAG_MAX ? width : 0}};
  XGR_TRY(xgr_require_type(call->outputs[COUNTS], (xgr_type){XGR_INT64, NULL}, error));
  XGR_TRY(xgr_require_type(call->outputs[WINNERS], (xgr_type){XGR_INT64, NULL}, error));
  return xgr_infer_real_result(call, error);
}

/* Each thread has a row for the totals, and one for the table's. */
static xgr_widening bag_widening(const xgr_call* call) {
  return (xgr_widening){.inputs = 1U << INDICES | 1U << OFFSETS,
                        .integers = true,
                        .row_length = 2 * (size_t)call->inputs[TABLE]->shape.dims[1]};
}

static xgr_status reshape_bag(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, bag_widening(&step->call), error);
}

static xgr_status check_offsets(const xgr_call* call, const int64_t* offsets, xgr_error* error) {
  for (int64_t i = 0; i < call->inputs[OFFSETS]->shape.dims[0]; i++) {
    const int64_t lowest = i > 0 ? offsets[i - 1] : 0;
    const int64_t highest = i > 0 ? call->inputs[INDICES]->shape.dims[0] : 0;
    if (offsets[i] < lowest || offsets[i] > highest) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "offset %" PRId64 " is %" PRId64 ", outside %" PRId64 " to %" PRId64,
                      i, offsets[i], lowest, highest);
    }
  }
  return XGR_OK;
}

/* As in PyTorch, NaN wins only if it comes first. */
static void keep_larger(double* totals, int64_t* winners, const double* row, size_t width, int64_t index,
                        bool is_first) {
  for (size_t i = 0; i < width; i++) {
    if (is_first || row[i] > totals[i]) {
      totals[i] = row[i];
      winners[i] = index;
    }
  }
}

/* PyTorch asks for a last offset that is the number of indices, but takes a smaller one, and models pass that. It then
 * counts the indices beyond it in the last bag, and takes their rows too, except on its fast path, which this is. */
static bool skips_rows_past_last_offset(const xgr_call* call) {
  const xgr_bag_params* params = params_of(call);
  return params->has_last_offset && params->mode != XGR_BAG_MAX && !params->has_padding &&
         call->inputs[TABLE]->dtype != XGR_FLOAT64;
}

/* Returns the bag's count. */
static int64_t combine_rows(const xgr_wide* wide, size_t bag, size_t width, double* totals) {
  const xgr_call* call = wide->call;
  const xgr_bag_params* params = params_of(call);
  const xgr_array* weights = xgr_call_input(call, WEIGHTS);
  const int64_t* indices = wide->inputs[INDICES];
  const int64_t* offsets = wide->inputs[OFFSETS];
  const bool is_last = (int64_t)bag + 1 == call->outputs[COUNTS]->shape.dims[0];
  const int64_t end = is_last ? call->inputs[INDICES]->shape.dims[0] : offsets[bag + 1];
  const int64_t end_of_rows = skips_rows_past_last_offset(call) ? offsets[bag + 1] : end;
  double* row = totals + width;
  int64_t count = 0;
  XGR_FOR_UNTIL_CANCELLED (i, (size_t)offsets[bag], (size_t)end_of_rows) {
    if (params->has_padding && indices[i] == params->padding) {
      continue;
    }
    xgr_load_doubles(call->inputs[TABLE], indices[i] * (int64_t)width, 1, width, row);
    if (params->mode == XGR_BAG_MAX && width > 0) {
      keep_larger(totals, (int64_t*)call->outputs[WINNERS]->data + bag * width, row, width, indices[i], count == 0);
    } else {
      xgr_wide_add_scaled(totals, row, weights != NULL ? xgr_load_double(weights, (int64_t)i) : 1, width);
    }
    count++;
  }
  return count + end - end_of_rows;
}

static void compute_bags(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const xgr_call* call = wide->call;
  const size_t width = (size_t)call->inputs[TABLE]->shape.dims[1];
  double* totals = xgr_wide_row(wide, thread);
  for (size_t bag = begin; bag < end; bag++) {
    xgr_wide_fill(totals, 0, width);
    const int64_t count = combine_rows(wide, bag, width, totals);
    if (params_of(call)->mode == XGR_BAG_MEAN && count > 0) {
      xgr_wide_divide(totals, (double)count, width);
    }
    xgr_store_doubles(call->outputs[RESULT], (int64_t)(bag * width), 1, width, totals);
    ((int64_t*)call->outputs[COUNTS]->data)[bag] = count;
  }
}

static xgr_status execute_bag(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_shape* table = &call->inputs[TABLE]->shape;
  const xgr_wide wide = xgr_widen(step, bag_widening(call));
  XGR_TRY(xgr_load_indices(call->inputs[INDICES], table->dims[0], false, wide.inputs[INDICES], error));
  XGR_TRY(check_offsets(call, wide.inputs[OFFSETS], error));
  if (xgr_array_count(call->outputs[WINNERS]) > 0) {
    memset(call->outputs[WINNERS]->data, 0, xgr_array_size(call->outputs[WINNERS]));
  }
  const int64_t bags = call->outputs[COUNTS]->shape.dims[0];
  const int64_t bag_cost = (call->inputs[INDICES]->shape.dims[0] / bags + 1) * table->dims[1];
  xgr_parallel_for(step->context->pool, (size_t)bags, (size_t)bag_cost, compute_bags, &wide);
  return XGR_OK;
}

static const xgr_field fields[] = {
    XGR_FIELD(xgr_bag_params, mode, INT),
    XGR_FIELD(xgr_bag_params, has_last_offset, BOOL),
    XGR_FIELD(xgr_bag_params, has_padding, BOOL),
    XGR_FIELD(xgr_bag_params, padding, INT),
};

const xgr_op xgr_op_embedding_bag = {
    .name = "embedding_bag",
    .min_inputs = 3,
    .max_inputs = 4,
    .output_count = 3,
    XGR_PARAMS(xgr_bag_params, fields),
    .infer = infer_bag,
    .plain = &(const xgr_kernel){.name = "embedding_bag", .reshape = reshape_bag, .execute = execute_bag},
};
