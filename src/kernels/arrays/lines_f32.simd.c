#include "kernels/arrays/lines_f32.h"

#include "core/numbers.h"
#include "kernels/vector/math.h"

typedef struct choice {
  xgr_floats best;
  xgr_words index;
} choice;

XGR_INLINE choice offer(choice so_far, xgr_floats x, size_t index) {
  const xgr_words wins = (x > so_far.best) | (xgr_is_nan(x) & ~xgr_is_nan(so_far.best));
  return (choice){xgr_select(wins, x, so_far.best), (wins & (int32_t)index) | (~wins & so_far.index)};
}

/* The lanes take turns along the line. */
static int64_t choose_along(const float* x, size_t length, float sign) {
  choice lanes = {.best = xgr_splat(-INFINITY)};
  for (size_t i = 0; i < length; i += XGR_LANES) {
    lanes = offer(
        lanes, sign * (length - i >= XGR_LANES ? xgr_load(x + i) : xgr_load_first(x + i, length - i, -sign * INFINITY)),
        i);
  }
  float best = lanes.best[0];
  int64_t chosen = lanes.index[0];
  for (int64_t lane = 1; lane < XGR_LANES; lane++) {
    const float value = lanes.best[lane];
    const bool ties = value == best || (isnan(value) && isnan(best));
    if (ties ? lanes.index[lane] + lane < chosen : value > best || isnan(value)) {
      best = value;
      chosen = lanes.index[lane] + lane;
    }
  }
  return chosen;
}

static void choose(const float* x, size_t length, size_t stride, size_t count, float sign, int64_t* indices) {
  if (stride == 1) {
    *indices = choose_along(x, length, sign);
    return;
  }
  choice lines[XGR_MOST_LINES / XGR_LANES];
  for (size_t i = 0; i < length; i++) {
    for (size_t c = 0; c < count; c += XGR_LANES) {
      const xgr_floats values = sign * xgr_load_part(x + i * stride + c, count - c);
      lines[c / XGR_LANES] = i > 0 ? offer(lines[c / XGR_LANES], values, i) : (choice){.best = values};
    }
  }
  for (size_t c = 0; length > 0 && c < count; c++) {
    indices[c] = lines[c / XGR_LANES].index[c % XGR_LANES];
  }
}

static void running_sums(const float* x, size_t length, size_t stride, size_t count, float* sums) {
  double total = -0.0;
  for (size_t i = 0; stride == 1 && i < length; i++) {
    sums[i] = (float)(total += x[i]);
  }
  double totals[XGR_MOST_LINES];
  for (size_t i = 0; stride > 1 && i < length; i++) {
    for (size_t c = 0; c < count; c++) {
      totals[c] = (i > 0 ? totals[c] : -0.0) + x[i * stride + c];
      sums[i * stride + c] = (float)totals[c];
    }
  }
}

enum { MOST_VECTORS = XGR_MOST_LINES / XGR_LANES, SUMMED_AS_FLOATS = 16 };

#define EACH_VECTOR for (size_t c = 0, v = 0; c < count; c += XGR_LANES, v++)

/* Each line's sum of e^(x - largest), whose terms go to `out` unless that is NULL. */
XGR_INLINE void exponentiate(const float* x, size_t length, size_t stride, size_t count, const xgr_floats* largest,
                             float* out, xgr_floats* sums) {
  double totals[XGR_MOST_LINES] = {0};
  for (size_t i = 0; i < length;) {
    EACH_VECTOR { sums[v] = xgr_splat(0); }
    for (const size_t end = xgr_min_size(i + SUMMED_AS_FLOATS, length); i < end; i++) {
      EACH_VECTOR {
        const xgr_floats terms = xgr_exp_of_negative(xgr_load_part(x + i * stride + c, count - c) - largest[v]);
        sums[v] += terms;
        if (out != NULL) {
          xgr_store_part(out + i * stride + c, count - c, terms);
        }
      }
    }
    EACH_VECTOR {
      for (size_t lane = 0; lane < XGR_LANES; lane++) {
        sums[v][lane] = (float)(totals[c + lane] += sums[v][lane]);
      }
    }
  }
}

static void softmax(const float* x, size_t length, size_t stride, size_t count, bool is_logarithm, float* out) {
  xgr_floats largest[MOST_VECTORS];
  xgr_floats sums[MOST_VECTORS];
  EACH_VECTOR { largest[v] = sums[v] = xgr_splat(-INFINITY); }
  for (size_t i = 0; i < length; i++) {
    EACH_VECTOR { largest[v] = xgr_maximum(largest[v], xgr_load_part(x + i * stride + c, count - c)); }
  }
  exponentiate(x, length, stride, count, largest, is_logarithm ? NULL : out, sums);
  EACH_VECTOR { sums[v] = is_logarithm ? xgr_log(sums[v]) : 1 / sums[v]; }
  for (size_t i = 0; i < length; i++) {
    EACH_VECTOR {
      const xgr_floats values = xgr_load_part((is_logarithm ? x : out) + i * stride + c, count - c);
      xgr_store_part(out + i * stride + c, count - c, is_logarithm ? values - largest[v] - sums[v] : values * sums[v]);
    }
  }
}

/* Integers that compare as the numbers do, or the other way. None is INT32_MIN. */
XGR_INLINE xgr_words keys_of(xgr_floats x, bool descends) {
  const xgr_words is_nan = xgr_is_nan(x);
  const xgr_words negates = (((xgr_words)x >> 31) & ~is_nan) ^ (descends ? 0 : -1);
  return ((((xgr_words)x | is_nan) & INT32_MAX) ^ negates) - negates;
}

/* Most vectors hold nothing that beats the last of the best so far. */
static void rank(const float* x, size_t length, bool descends, size_t wanted, int64_t* indices) {
  int32_t best[XGR_MOST_RANKED] = {0};
  int32_t least = INT32_MIN;
  size_t count = 0;
  for (size_t i = 0; wanted > 0 && i < length; i += XGR_LANES) {
    const xgr_words keys = keys_of(xgr_load_part(x + i, length - i), descends);
    for (size_t lane = 0; lane < XGR_LANES && i + lane < length && xgr_any(keys > least); lane++) {
      if (keys[lane] <= least) {
        continue;
      }
      size_t place = count < wanted ? count++ : wanted - 1;
      for (; place > 0 && best[place - 1] < keys[lane]; place--) {
        best[place] = best[place - 1];
        indices[place] = indices[place - 1];
      }
      best[place] = keys[lane];
      indices[place] = (int64_t)(i + lane);
      least = count == wanted ? best[wanted - 1] : least;
    }
  }
}

const xgr_lines_f32_kernels XGR_VARIANT(xgr_lines_f32_kernels) = {choose, running_sums, softmax, rank};
