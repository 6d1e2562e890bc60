#include "kernels/attention/softmax_f32.h"

#include <float.h>

#include "kernels/vector/math.h"

enum { VECTORS = XGR_SOFTMAX_QUERIES / XGR_LANES };

/* Enough keys at a time that no operation need wait for the one before. */
enum { KEYS = VECTORS < 4 ? 4 / VECTORS : 1 };

#define EACH_VECTOR XGR_UNROLLED for (size_t v = 0, at = 0; v < VECTORS; v++, at += XGR_LANES)

static void start(xgr_running_softmax* running, size_t width) {
  EACH_VECTOR { xgr_store(running->highest + at, xgr_splat(-FLT_MAX)); }
  memset(running->sums, 0, sizeof running->sums);
  memset(running->totals, 0, width * sizeof *running->totals);
}

XGR_INLINE void scale_totals(xgr_running_softmax* running, size_t width, const xgr_floats* factors) {
  for (size_t i = 0; i < width; i++) {
    EACH_VECTOR { xgr_store(running->totals[i] + at, xgr_load(running->totals[i] + at) * factors[v]); }
  }
}

XGR_INLINE void raise_highest(xgr_per_query* scores, size_t count, xgr_floats* highest) {
  for (size_t i = 0; i < count; i += 2) {
    const float* next = scores[i + (i + 1 < count)];
    EACH_VECTOR { highest[v] = xgr_at_least(highest[v], xgr_at_least(xgr_load(scores[i] + at), xgr_load(next + at))); }
  }
}

XGR_INLINE void exponentiate(xgr_per_query* scores, size_t keys, const xgr_floats* highest, xgr_floats* sums) {
  xgr_floats weights[KEYS][VECTORS];
  XGR_UNROLLED for (size_t i = 0; i < keys; i++) {
    EACH_VECTOR { weights[i][v] = xgr_exp_to_normal(xgr_load(scores[i] + at) - highest[v]); }
  }
  XGR_UNROLLED for (size_t i = 0; i < keys; i++) {
    EACH_VECTOR {
      xgr_store(scores[i] + at, weights[i][v]);
      sums[v] += weights[i][v];
    }
  }
}

static void weigh(xgr_running_softmax* running, size_t width, xgr_per_query* scores, size_t count) {
  xgr_floats highest[VECTORS];
  xgr_floats factors[VECTORS];
  xgr_floats sums[VECTORS] = {0};
  EACH_VECTOR { highest[v] = xgr_load(running->highest + at); }
  raise_highest(scores, count, highest);
  size_t i = 0;
  for (; i + KEYS <= count; i += KEYS) {
    exponentiate(scores + i, KEYS, highest, sums);
  }
  for (; i < count; i++) {
    exponentiate(scores + i, 1, highest, sums);
  }
  EACH_VECTOR {
    factors[v] = xgr_exp_to_normal(xgr_load(running->highest + at) - highest[v]);
    xgr_store(running->highest + at, highest[v]);
    xgr_store(running->sums + at, xgr_fma(xgr_load(running->sums + at), factors[v], sums[v]));
  }
  scale_totals(running, width, factors);
}

static void finish(xgr_running_softmax* running, size_t width, float if_masked) {
  xgr_floats factors[VECTORS];
  EACH_VECTOR {
    const xgr_floats sums = xgr_load(running->sums + at);
    factors[v] = xgr_select(sums == 0, xgr_splat(if_masked), 1 / sums);
  }
  scale_totals(running, width, factors);
}

const xgr_softmax_f32_kernels XGR_VARIANT(xgr_softmax_f32_kernels) = {start, weigh, finish};
