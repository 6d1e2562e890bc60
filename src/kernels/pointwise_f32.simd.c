#include "kernels/pointwise_f32.h"

#include "kernels/vector_math.h"

XGR_INLINE xgr_floats xgr_rsqrt(xgr_floats x) { return 1 / xgr_sqrt(x); }
XGR_INLINE xgr_floats xgr_negate(xgr_floats x) { return -x; }
XGR_INLINE xgr_floats xgr_square(xgr_floats x) { return x * x; }
XGR_INLINE xgr_floats xgr_add(xgr_floats a, xgr_floats b) { return a + b; }
XGR_INLINE xgr_floats xgr_subtract(xgr_floats a, xgr_floats b) { return a - b; }
XGR_INLINE xgr_floats xgr_multiply(xgr_floats a, xgr_floats b) { return a * b; }
XGR_INLINE xgr_floats xgr_divide(xgr_floats a, xgr_floats b) { return a / b; }
XGR_INLINE xgr_words is_nan(xgr_floats x) { return x != x; /* NOLINT(misc-redundant-expression) */ }
XGR_INLINE xgr_floats xgr_minimum(xgr_floats a, xgr_floats b) { return xgr_select(is_nan(b), b, xgr_at_most(a, b)); }
XGR_INLINE xgr_floats xgr_maximum(xgr_floats a, xgr_floats b) { return xgr_select(is_nan(b), b, xgr_at_least(a, b)); }

/* `result` is an expression in LOAD(pointer). */
#define MAP(out, result)                           \
  size_t i = 0;                                    \
  for (; i + XGR_LANES <= count; i += XGR_LANES) { \
    const size_t lanes = XGR_LANES;                \
    xgr_store((out) + i, result);                  \
  }                                                \
  if (i < count) {                                 \
    const size_t lanes = count - i;                \
    xgr_store_first((out) + i, lanes, result);     \
  }
#define LOAD(pointer) (lanes == XGR_LANES ? xgr_load((pointer) + i) : xgr_load_first((pointer) + i, lanes, 1))

#define UNARY(name)                                                                  \
  static void map_##name(size_t count, const float* a, const float* b, float* out) { \
    (void)b;                                                                         \
    MAP(out, xgr_##name(LOAD(a)))                                                    \
  }
#define BINARY(name)                                                                 \
  static void map_##name(size_t count, const float* a, const float* b, float* out) { \
    MAP(out, xgr_##name(LOAD(a), LOAD(b)))                                           \
  }
XGR_EACH_UNARY_F32(UNARY)
XGR_EACH_BINARY_F32(BINARY)

static void clamp(size_t count, const float* x, float min, float max, float* out) {
  MAP(out, xgr_clamp(LOAD(x), xgr_splat(min), xgr_splat(max)))
}

static float sum_of_squares(size_t count, const float* x) {
  enum { CHAINS = 32 / XGR_LANES };
  xgr_floats sums[CHAINS] = {0};
  size_t i = 0;
  for (; i + (size_t)CHAINS * XGR_LANES <= count; i += (size_t)CHAINS * XGR_LANES) {
    XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) {
      const xgr_floats values = xgr_load(x + i + c * XGR_LANES);
      sums[c] = xgr_fma(values, values, sums[c]);
    }
  }
  xgr_floats total = {0};
  for (; i < count; i += XGR_LANES) {
    total += xgr_square(xgr_load_first(x + i, count - i, 0));
  }
  XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) { total += sums[c]; }
  return xgr_sum_lanes(total);
}

static void rms_norm(size_t count, const float* x, const float* weight, float epsilon, float* out) {
  const float factor = 1 / sqrtf(sum_of_squares(count, x) / (float)count + epsilon);
  MAP(out, weight != NULL ? LOAD(x) * factor * LOAD(weight) : LOAD(x) * factor)
}

static void rotate_halves(size_t count, const float* x, const float* cosine, const float* sine, float* out) {
  const size_t half = count / 2;
  for (size_t i = 0; i < half; i += XGR_LANES) {
    const size_t lanes = half - i < XGR_LANES ? half - i : XGR_LANES;
    const xgr_floats first = LOAD(x) * LOAD(cosine) - LOAD(x + half) * LOAD(sine);
    const xgr_floats second = LOAD(x + half) * LOAD(cosine + half) + LOAD(x) * LOAD(sine + half);
    if (lanes == XGR_LANES) {
      xgr_store(out + i, first);
      xgr_store(out + half + i, second);
    } else {
      xgr_store_first(out + i, lanes, first);
      xgr_store_first(out + half + i, lanes, second);
    }
  }
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

static void rotate_pairs(size_t count, const float* x, const float* cosine, const float* sine, float* out) {
  size_t i = 0;
  for (; XGR_LANES > 1 && i + 4 <= count; i += 4) {
    const quad low = *(const quad*)(x + 2 * i);
    const quad high = *(const quad*)(x + 2 * i + 4);
    const quad a = __builtin_shufflevector(low, high, 0, 2, 4, 6);
    const quad b = __builtin_shufflevector(low, high, 1, 3, 5, 7);
    const quad real = a * *(const quad*)(cosine + i) - b * *(const quad*)(sine + i);
    const quad imaginary = a * *(const quad*)(sine + i) + b * *(const quad*)(cosine + i);
    *(quad*)(out + 2 * i) = __builtin_shufflevector(real, imaginary, 0, 4, 1, 5);
    *(quad*)(out + 2 * i + 4) = __builtin_shufflevector(real, imaginary, 2, 6, 3, 7);
  }
  for (; i < count; i++) {
    const float a = x[2 * i];
    const float b = x[2 * i + 1];
    out[2 * i] = a * cosine[i] - b * sine[i];
    out[2 * i + 1] = a * sine[i] + b * cosine[i];
  }
}

static void sum_rows(size_t rows, size_t count, const float* x, float factor, float* out) {
  enum { BLOCK = 8 };
  memset(out, 0, count * sizeof *out);
  for (size_t row = 0; row < rows; row += BLOCK, x += BLOCK * count) {
    for (size_t i = 0; i < count; i += XGR_LANES) {
      xgr_floats sum = xgr_splat(0);
      XGR_UNROLLED for (size_t r = 0; r < BLOCK; r++) {
        sum += row + r < rows ? xgr_load_part(x + r * count + i, count - i) : xgr_splat(0);
      }
      xgr_store_part(out + i, count - i, xgr_fma(sum, xgr_splat(factor), xgr_load_part(out + i, count - i)));
    }
  }
}

static void scale_rows(size_t rows, size_t count, const float* x, const float* factors, float* out) {
  for (; rows > 0; rows--, x += count, out += count) {
    MAP(out, LOAD(x) * LOAD(factors))
  }
}

#define ENTRY(name) [XGR_FUNCTION_##name] = map_##name,
const xgr_pointwise_f32_kernels XGR_VARIANT(xgr_pointwise_f32_kernels) = {
    {XGR_EACH_UNARY_F32(ENTRY) XGR_EACH_BINARY_F32(ENTRY)},
    clamp,
    rms_norm,
    rotate_halves,
    rotate_pairs,
    sum_rows,
    scale_rows};
