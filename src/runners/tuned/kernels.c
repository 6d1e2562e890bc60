#include "runners/tuned/kernels.h"

#include "core/parts.h"
#include "runners/tuned/attention/attention.h"
#include "runners/tuned/conv/conv_f32.h"
#include "runners/tuned/conv/pool_f32.h"
#include "runners/tuned/conv/resize_f32.h"
#include "runners/tuned/gemm/chosen.h"
#include "runners/tuned/gemm/int8.h"
#include "runners/tuned/gemm/kleidiai.h"
#include "runners/tuned/gemm/linear_f32.h"
#include "runners/tuned/gemm/linear_int4.h"
#include "runners/tuned/gemm/linear_narrow.h"
#include "runners/tuned/lines_f32.h"

#define KERNEL(op, name) \
  { XGR_IF_KEPT(op_##op, &xgr_op_##op), XGR_IF_KEPT(op_##op, &xgr_##name##_kernel) }
#define NARROW_KERNEL(op, name) \
  { XGR_IF_KEPT(op_##op, &xgr_op_##op), XGR_IF_KEPT(op_##op, XGR_IF_KEPT(low_precision, &xgr_##name##_kernel)) }

/* For each operator, the best first. Each is faster than XNNPACK where it applies. */
static const struct {
  const xgr_op* op;
  const xgr_kernel* kernel;
} kernels[] = {
    NARROW_KERNEL(linear, linear_int4),
    NARROW_KERNEL(linear, linear_i8),
#if XGR_HAVE_KLEIDIAI
    KERNEL(linear, kleidiai_bf16),
    KERNEL(linear, kleidiai_f32),
    KERNEL(conv, kleidiai_f32),
#endif
#if XGR_HAVE_NEON
    NARROW_KERNEL(linear, linear_f16),
#else
    NARROW_KERNEL(linear, linear_pairs),
#endif
    NARROW_KERNEL(linear, linear_narrow),
    KERNEL(linear, linear_f32),
    KERNEL(matmul, matmul_f32),
    NARROW_KERNEL(conv, conv_i8),
    KERNEL(conv, winograd_f32),
    KERNEL(conv, stem_f32),
    KERNEL(conv, grouped_conv_f32),
    KERNEL(conv, tiny_groups_f32),
    KERNEL(conv, direct_f32),
    KERNEL(conv, conv_f32),
    KERNEL(conv_transpose, direct_f32),
    NARROW_KERNEL(depthwise_conv, depthwise_quads),
    NARROW_KERNEL(depthwise_conv, depthwise_i8),
    KERNEL(depthwise_conv, depthwise_f32),
    KERNEL(depthwise_conv, tiny_groups_f32),
    KERNEL(max_pool, pool_f32),
    KERNEL(average_pool, pool_f32),
    KERNEL(adaptive_average_pool, pool_f32),
    KERNEL(resize_linear, resize_f32),
    KERNEL(chosen_matmul, chosen_f32),
    KERNEL(argmax, lines_f32),
    KERNEL(argmin, lines_f32),
    KERNEL(argsort, lines_f32),
    KERNEL(argsort_descending, lines_f32),
    KERNEL(running_sum, lines_f32),
    KERNEL(attention, attention_f32),
};

const xgr_kernel* xgr_tuned_kernel_for(xgr_survey* survey, const xgr_node* node, const char** out_refusal) {
  const char* refusal = NULL;
  for (size_t i = 0; i < XGR_COUNT_OF(kernels); i++) {
    if (kernels[i].op == node->op && kernels[i].kernel != NULL) {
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
