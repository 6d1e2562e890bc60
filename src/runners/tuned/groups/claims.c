#include "runners/tuned/groups/claims.h"

#include "runners/rows/compiler.h"
#include "runners/rows/function_of.h"
#include "runners/tuned/conv/conv_f32.h"
#include "runners/tuned/gemm/int8.h"

_Static_assert(XGR_MOST_PRODUCTS*(2 + XGR_LONGEST_FUNCTION) <= XGR_MOST_MEMBERS, "every group must fit");

static bool is_product(const xgr_op* op) {
  return op == &xgr_op_linear || op == &xgr_op_conv || op == &xgr_op_depthwise_conv || op == &xgr_op_conv_transpose;
}

/* Either all is float32, or it is a conv and all is static int8. A residual that is plainly smaller than the product,
 * such as a row of biases, is better left to its `add`. */
static bool may_be_residual(const xgr_node* node, const xgr_array* product, const xgr_array* addend,
                            const xgr_array* sum) {
  const bool are_floats = product->dtype == XGR_FLOAT32 && addend->dtype == XGR_FLOAT32 && sum->dtype == XGR_FLOAT32;
  const bool are_levels =
      node->op == &xgr_op_conv && xgr_is_static_int8(product) && xgr_is_static_int8(addend) && xgr_is_static_int8(sum);
  bool may = (are_floats || are_levels) && xgr_shapes_may_match(&product->shape, &addend->shape);
  for (uint32_t i = 0; may && i < product->shape.rank; i++) {
    may = (product->shape.dims[i] == 1) == (addend->shape.dims[i] == 1);
  }
  return may;
}

/* Of two products that are added, the later takes the earlier as its residual, so that neither is held back. */
static bool is_left_to_later_product(xgr_survey* survey, const xgr_node* node, xgr_value_id addend) {
  const xgr_node* other = xgr_free_producer(survey, addend);
  return other != NULL && other > node && is_product(other->op) && xgr_range_is_full(other->range) &&
         xgr_sole_reader(survey, addend) != NULL && xgr_tuned_kernel_for(survey, other, NULL) != NULL;
}

static void add_residual(xgr_survey* survey, const xgr_node* node, xgr_residuals residuals, xgr_work* work,
                         xgr_claim* claim) {
  const xgr_value_id own = node->outputs[0];
  const xgr_node* add = xgr_sole_reader(survey, own);
  if (residuals == XGR_NO_RESIDUAL || add == NULL || add->op != &xgr_op_add || !xgr_range_is_full(node->range)) {
    return;
  }
  const xgr_value_id residual = add->inputs[add->inputs[0] == own];
  const xgr_array* product = xgr_survey_array(survey, own);
  const xgr_array* addend = xgr_survey_array(survey, residual);
  const bool is_equal = xgr_shape_is_known(&product->shape) && xgr_shapes_equal(&product->shape, &addend->shape);
  if (residual == own || (residuals == XGR_EQUAL_RESIDUAL && !is_equal) ||
      !may_be_residual(node, product, addend, xgr_survey_array(survey, add->outputs[0])) ||
      is_left_to_later_product(survey, node, residual)) {
    return;
  }
  const xgr_value_id inputs[] = {node->inputs[0], node->inputs[XGR_WEIGHT], xgr_node_input(node, XGR_BIAS), residual,
                                 own};
  xgr_set_operands(survey, work, inputs, XGR_COUNT_OF(inputs), add->outputs[0]);
  work->described_inputs = 1U << XGR_PRODUCT_ALONE;
  work->node.range = add->range;
  xgr_add_member(claim, add, false);
}

static void add_function(xgr_survey* survey, xgr_work* work, xgr_claim* claim) {
  if (xgr_survey_array(survey, work->node.outputs[0])->dtype != XGR_FLOAT32) {
    return;
  }
  xgr_row_group group;
  xgr_find_function_of(&group, survey, work->node.outputs[0], false);
  work->fusion = xgr_compile_function(&group, work->node.outputs[0]);
  if (work->fusion != NULL) {
    xgr_set_operands(survey, work, work->node.inputs, work->node.input_count, group.result.value);
    xgr_row_group_join(&group, claim);
  }
}

/* The work gets one part, which is there only for its `fusion`. */
static void add_prologue(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  xgr_work* work = &claim->work;
  xgr_value_id inputs[XGR_PRODUCT_ALONE + 1];
  for (uint32_t i = 0; i < work->node.input_count; i++) {
    inputs[i] = work->node.inputs[i];
    if (i > 0 && inputs[i] == inputs[0]) {
      return;
    }
  }
  xgr_row_group group;
  xgr_find_function_before(&group, survey, node);
  inputs[0] = group.sources[0].value;
  const xgr_row_program* function = xgr_compile_function(&group, inputs[0]);
  if (function != NULL) {
    const xgr_work part = {.node = *group.members[0], .fusion = function};
    work->parts = xgr_survey_keep(survey, &part, sizeof part);
    work->part_count = 1;
    xgr_set_operands(survey, work, inputs, work->node.input_count, work->node.outputs[0]);
    xgr_row_group_join(&group, claim);
  }
}

xgr_work xgr_product_work(xgr_survey* survey, const xgr_node* node, const xgr_kernel* kernel, xgr_residuals residuals,
                          xgr_claim* claim) {
  xgr_work work = {.node = *node, .kernel = kernel};
  xgr_add_member(claim, node, false);
  add_residual(survey, node, residuals, &work, claim);
  add_function(survey, &work, claim);
  return work;
}

void xgr_claim_product(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_kernel* kernel = is_product(node->op) ? xgr_tuned_kernel_for(survey, node, NULL) : NULL;
  if (kernel != NULL) {
    claim->work = xgr_product_work(survey, node, kernel, XGR_ANY_RESIDUAL, claim);
  }
  const xgr_product_kernel* product = kernel != NULL ? kernel->variant : NULL;
  if (product != NULL && product->takes_prologue) {
    add_prologue(survey, node, claim);
  }
}

void xgr_claim_parts(xgr_survey* survey, const xgr_kernel* kernel, const xgr_work* parts, uint32_t count,
                     xgr_value_id input, xgr_value_id output, xgr_claim* claim) {
  xgr_value_id inputs[1 + XGR_MOST_PRODUCTS * XGR_RESIDUAL] = {input};
  size_t input_count = 1;
  for (const xgr_work* part = parts; part < parts + count; part++) {
    for (uint32_t i = 1; i < part->node.input_count && i <= XGR_RESIDUAL; i++) {
      inputs[input_count++] = part->node.inputs[i];
    }
  }
  claim->work = (xgr_work){.node = parts->node,
                           .kernel = kernel,
                           .parts = xgr_survey_keep(survey, parts, count * sizeof *parts),
                           .part_count = count};
  xgr_set_operands(survey, &claim->work, inputs, input_count, output);
}

const xgr_node* xgr_next_convolution(xgr_survey* survey, xgr_value_id image, const xgr_kernel* kernel) {
  const xgr_node* next = xgr_sole_reader(survey, image);
  return next != NULL && xgr_tuned_kernel_for(survey, next, NULL) == kernel && next->inputs[0] == image &&
                 xgr_survey_array(survey, image)->shape.rank == 4
             ? next
             : NULL;
}

bool xgr_is_pointwise_conv(xgr_survey* survey, const xgr_node* node) {
  const xgr_call call = xgr_survey_call(survey, node);
  const xgr_geometry geometry = xgr_conv_geometry(&call);
  return xgr_geometry_is_pointwise(&geometry) && xgr_group_count(&call) == 1;
}
