#include "kernels/layer_norm_f32.h"

static const xgr_layer_norm_f32_variant variants[] = {
#define XGR_KERNEL(function, features) {function, features},
#include "kernels/layer_norm_f32.inc"
#undef XGR_KERNEL
};

const xgr_layer_norm_f32_variant* xgr_layer_norm_f32_choose(xgr_cpu_features cpu) {
  /* The last one needs nothing. */
  const xgr_layer_norm_f32_variant* variant = variants;
  while (!xgr_cpu_has(cpu, variant->needs)) {
    variant++;
  }
  return variant;
}
