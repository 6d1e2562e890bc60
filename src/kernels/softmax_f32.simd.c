#include "kernels/softmax_f32.h"

#include <float.h>

#include "kernels/vector_math.h"

/* Independent chains, so that each operation need not wait for the one before. */
enum { CHAINS = 4, STRIDE = CHAINS * XGR_LANES };

/* Finite unless an element is +infinity or NaN. Either it or the exponentials then carry the NaN. */
static float largest_of(size_t count, const float* values) {
  xgr_floats largest[CHAINS];
  XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) { largest[c] = xgr_splat(-FLT_MAX); }
  size_t i = 0;
  for (; i + STRIDE <= count; i += STRIDE) {
    XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) {
      largest[c] = xgr_at_least(largest[c], xgr_load(values + i + c * XGR_LANES));
    }
  }
  for (; i < count; i += XGR_LANES) {
    largest[0] = xgr_at_least(largest[0], xgr_load_first(values + i, count - i, -FLT_MAX));
  }
  return xgr_largest_lane(xgr_at_least(xgr_at_least(largest[0], largest[1]), xgr_at_least(largest[2], largest[3])));
}

static float exponentiate(size_t count, const float* from, float* to) {
  const xgr_floats largest = xgr_splat(largest_of(count, from));
  xgr_floats sums[CHAINS] = {0};
  size_t i = 0;
  for (; i + STRIDE <= count; i += STRIDE) {
    xgr_floats powers[CHAINS];
    XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) {
      powers[c] = xgr_exp_of_negative(xgr_load(from + i + c * XGR_LANES) - largest);
    }
    XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) {
      xgr_store(to + i + c * XGR_LANES, powers[c]);
      sums[c] += powers[c];
    }
  }
  for (; i < count; i += XGR_LANES) {
    const xgr_floats powers = xgr_exp_of_negative(xgr_load_first(from + i, count - i, -INFINITY) - largest);
    xgr_store_first(to + i, count - i, powers);
    sums[0] += powers;
  }
  return xgr_sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void scale(size_t count, const float* from, float factor, float* to) {
  size_t i = 0;
  for (; i + XGR_LANES <= count; i += XGR_LANES) {
    xgr_store(to + i, xgr_load(from + i) * factor);
  }
  for (; i < count; i++) {
    to[i] = from[i] * factor;
  }
}

const xgr_softmax_f32_kernels XGR_VARIANT(xgr_softmax_f32_kernels) = {exponentiate, scale};
