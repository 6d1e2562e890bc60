#include "runners/rows/members.h"

#include "kernels/rows/along.h"
#include "kernels/rows/maps.h"
#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"

/* Slices and concats make a program take whole rows, which pays only while those stay in the cache. A slice has all of
 * its row loaded. */
enum { WIDEST_MOVED_ROW = 4096, LEAST_SLICE_SHARE = 4 };

xgr_row_function* xgr_vector_function(const xgr_op* op, xgr_dtype type, xgr_cpu_features cpu) {
  const xgr_row_maps* maps = xgr_row_maps_for(cpu);
  const xgr_row_reductions* along = xgr_row_reductions_for(cpu);
#define OF_FLOATS(name) op == &xgr_op_##name ? maps->floats.name:
#define OF_INTS(name) op == &xgr_op_##name ? maps->ints.name:
#define ALONG(name) op == &xgr_op_##name ? along->name:
  if (type == XGR_FLOAT32) {
    return XGR_EACH_FLOAT_MAP(OF_FLOATS) XGR_EACH_ALONG(ALONG) NULL;
  }
  return type == XGR_INT64 ? XGR_EACH_INT_MAP(OF_INTS) NULL : NULL;
}

uint32_t xgr_member_tensor_count(const xgr_node* node) { return node->op->view != NULL ? 1 : node->input_count; }

/* A register holds it exactly. */
static bool fits_register(const xgr_array* array) {
  return array->quantization == NULL && xgr_dtype_is_real(array->dtype) && array->dtype != XGR_UINT64 &&
         array->dtype != XGR_UINT4;
}

static bool fits_floats(const xgr_array* array) {
  return xgr_dtype_is_float(array->dtype) && array->dtype != XGR_FLOAT64;
}

static bool all_operands(const xgr_survey* survey, const xgr_node* node, bool (*fit)(const xgr_array*)) {
  bool all = fit(xgr_survey_array(survey, node->outputs[0]));
  for (uint32_t i = 0; all && i < xgr_member_tensor_count(node); i++) {
    all = node->inputs[i] == XGR_NO_VALUE || fit(xgr_survey_array(survey, node->inputs[i]));
  }
  return all;
}

static bool is_last_axis(const xgr_ints* axes, const xgr_shape* shape) {
  return axes->count == 1 && xgr_axis_index(axes->values[0], shape->rank) == shape->rank - 1;
}

static bool is_short_row(const xgr_shape* shape) {
  return xgr_shape_back(shape, 1) > 0 && xgr_shape_back(shape, 1) <= WIDEST_MOVED_ROW;
}

static xgr_member_kind kind_of_move(const xgr_node* node, const xgr_shape* input, const xgr_shape* output) {
  if (node->op == &xgr_op_slice) {
    const xgr_slice_params* params = node->params;
    const bool fits = node->input_count == 1 && is_last_axis(&params->axes, input) && is_short_row(input) &&
                      xgr_ints_at(&params->steps, 0, 1) > 0 &&
                      LEAST_SLICE_SHARE * xgr_shape_back(output, 1) >= xgr_shape_back(input, 1);
    return fits ? XGR_MEMBER_SLICE : XGR_NO_MEMBER;
  }
  const bool fits = node->input_count <= XGR_ROW_ARITY && is_short_row(output) &&
                    is_last_axis(&(xgr_ints){1, {((const xgr_axis_params*)node->params)->axis}}, output);
  return fits ? XGR_MEMBER_CONCAT : XGR_NO_MEMBER;
}

static xgr_member_kind kind_along_rows(const xgr_node* node, const xgr_shape* input) {
  const xgr_op* op = node->op;
  if (op == &xgr_op_sum || op == &xgr_op_mean || op == &xgr_op_max || op == &xgr_op_min) {
    return is_last_axis(&((const xgr_reduce_params*)node->params)->axes, input) ? XGR_MEMBER_REDUCE : XGR_NO_MEMBER;
  }
  const bool is_norm = op == &xgr_op_layer_norm && ((const xgr_norm_params*)node->params)->row_rank <= 1;
  return is_norm || op == &xgr_op_softmax || op == &xgr_op_log_softmax ? XGR_MEMBER_ALONG : XGR_NO_MEMBER;
}

xgr_member_kind xgr_member_kind_of(const xgr_survey* survey, const xgr_node* node) {
  const xgr_op* op = node->op;
  if (node->input_count == 0 || node->inputs[0] == XGR_NO_VALUE || node->output_count != 1) {
    return XGR_NO_MEMBER;
  }
  const xgr_array* input = xgr_survey_array(survey, node->inputs[0]);
  const xgr_array* output = xgr_survey_array(survey, node->outputs[0]);
  if (op == &xgr_op_convert && xgr_array_is_quantized(output, XGR_QUANTIZED_PER_ROW)) {
    return fits_floats(input) && output->quantization->row_rank == 1 ? XGR_MEMBER_ALONG : XGR_NO_MEMBER;
  }
  if (!all_operands(survey, node, fits_register)) {
    return XGR_NO_MEMBER;
  }
  if (xgr_is_elementwise(op)) {
    return XGR_MEMBER_MAP;
  }
  if (op == &xgr_op_unsqueeze || op == &xgr_op_squeeze || op == &xgr_op_reshape || op == &xgr_op_expand ||
      op == &xgr_op_transpose) {
    return XGR_MEMBER_VIEW;
  }
  if (op == &xgr_op_slice || op == &xgr_op_concat) {
    return kind_of_move(node, &input->shape, &output->shape);
  }
  return input->shape.rank > 0 && all_operands(survey, node, fits_floats) ? kind_along_rows(node, &input->shape)
                                                                          : XGR_NO_MEMBER;
}
