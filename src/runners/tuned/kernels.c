#include "runners/tuned/kernels.h"

#include "runners/tuned/attention/attention.h"
#include "runners/tuned/conv/conv_f32.h"
#include "runners/tuned/conv/pool_f32.h"
#include "runners/tuned/conv/resize_f32.h"
#include "runners/tuned/gemm/chosen.h"
#include "runners/tuned/gemm/int8.h"
#include "runners/tuned/gemm/linear_f32.h"
#include "runners/tuned/gemm/linear_int4.h"
#include "runners/tuned/gemm/linear_narrow.h"
#include "runners/tuned/lines_f32.h"

/* For each operator, the best first. Each is faster than XNNPACK where it applies. */
static const struct {
  const xgr_op* op;
  const xgr_kernel* kernel;
} kernels[] = {
    {&xgr_op_linear, &xgr_linear_int4_kernel},
    {&xgr_op_linear, &xgr_linear_i8_kernel},
    {&xgr_op_linear, &xgr_linear_pairs_kernel},
    {&xgr_op_linear, &xgr_linear_narrow_kernel},
    {&xgr_op_linear, &xgr_linear_f32_kernel},
    {&xgr_op_matmul, &xgr_matmul_f32_kernel},
    {&xgr_op_conv, &xgr_conv_i8_kernel},
    {&xgr_op_conv, &xgr_winograd_f32_kernel},
    {&xgr_op_conv, &xgr_stem_f32_kernel},
    {&xgr_op_conv, &xgr_grouped_conv_f32_kernel},
    {&xgr_op_conv, &xgr_tiny_groups_f32_kernel},
    {&xgr_op_conv, &xgr_direct_f32_kernel},
    {&xgr_op_conv, &xgr_conv_f32_kernel},
    {&xgr_op_conv_transpose, &xgr_direct_f32_kernel},
    {&xgr_op_depthwise_conv, &xgr_depthwise_quads_kernel},
    {&xgr_op_depthwise_conv, &xgr_depthwise_i8_kernel},
    {&xgr_op_depthwise_conv, &xgr_depthwise_f32_kernel},
    {&xgr_op_depthwise_conv, &xgr_tiny_groups_f32_kernel},
    {&xgr_op_max_pool, &xgr_pool_f32_kernel},
    {&xgr_op_average_pool, &xgr_pool_f32_kernel},
    {&xgr_op_adaptive_average_pool, &xgr_pool_f32_kernel},
    {&xgr_op_resize_linear, &xgr_resize_f32_kernel},
    {&xgr_op_chosen_matmul, &xgr_chosen_f32_kernel},
    {&xgr_op_argmax, &xgr_lines_f32_kernel},
    {&xgr_op_argmin, &xgr_lines_f32_kernel},
    {&xgr_op_argsort, &xgr_lines_f32_kernel},
    {&xgr_op_argsort_descending, &xgr_lines_f32_kernel},
    {&xgr_op_running_sum, &xgr_lines_f32_kernel},
    {&xgr_op_attention, &xgr_attention_f32_kernel},
};

const xgr_kernel* xgr_tuned_kernel_for(xgr_survey* survey, const xgr_node* node, const char** out_refusal) {
  const char* refusal = NULL;
  for (size_t i = 0; i < XGR_COUNT_OF(kernels); i++) {
    if (kernels[i].op == node->op) {
      const xgr_call call = xgr_survey_call(survey, node);
      refusal = kernels[i].kernel->declines(&call, survey->target);
      if (refusal == NULL) {
        return kernels[i].kernel;
      }
    }
  }
  if (out_refusal != NULL) {
    *out_refusal = refusal;
  }
  return NULL;
}
