/* A run of neighbouring outputs stays in registers for one vector of channels, so that each input is loaded once for
 * all the taps that read it. */
#include "kernels/conv/depthwise_f32.h"

#include <stdbool.h>

#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"
#if XGR_SIMD_NEON
#include "kernels/vector/neon_tiles.h"
#endif

enum { LONG_RUN = 8, SHORT_RUN = 7, MOST_TAPS = 7 };

/* All of it is constant where the functions below are inlined. */
typedef struct run_shape {
  size_t size, stride, length;
  bool is_at_edge; /* Some inputs or outputs are outside their rows. */
} run_shape;

XGR_INLINE size_t span_of(run_shape s) { return (s.length - 1) * s.stride + s.size; }

XGR_INLINE void add_input(run_shape s, size_t i, xgr_floats x, const xgr_floats* weights, xgr_floats* sums) {
  XGR_UNROLLED for (size_t k = 0; k < s.size; k++) {
    if (k <= i && (i - k) % s.stride == 0 && (i - k) / s.stride < s.length) {
      sums[(i - k) / s.stride] = xgr_add_product(sums[(i - k) / s.stride], x, weights[k]);
    }
  }
}

/* Bit i of `inside` says whether the run's input i is on the row. It is at `offset` + i * channels. */
XGR_INLINE void add_row(run_shape s, const float* row, int64_t offset, uint32_t inside, const float* filter,
                        size_t channels, xgr_floats* sums) {
  xgr_floats weights[MOST_TAPS];
#if XGR_SIMD_NEON
  const size_t step = channels * sizeof(float);
  uintptr_t at = (uintptr_t)filter;
  XGR_UNROLLED for (size_t k = 0; k < s.size; k++) { weights[k] = xgr_load_and_step(&at, step); }
  at = (uintptr_t)row + (uintptr_t)offset * sizeof(float);
  __asm__ volatile("" : "+r"(inside)); /* Or each bit is kept in a register of its own. */
  XGR_UNROLLED for (size_t i = 0; i < span_of(s); i++) {
    if (s.is_at_edge && __builtin_expect((inside >> i & 1U) == 0, 0)) {
      at += step;
    } else {
      add_input(s, i, xgr_load_and_step(&at, step), weights, sums);
    }
  }
#else
  XGR_UNROLLED for (size_t k = 0; k < s.size; k++) { weights[k] = xgr_load(filter + k * channels); }
  XGR_UNROLLED for (size_t i = 0; i < span_of(s); i++, offset += (int64_t)channels) {
    if (s.is_at_edge && __builtin_expect((inside >> i & 1U) == 0, 0)) {
      continue;
    }
    add_input(s, i, xgr_load(row + offset), weights, sums);
  }
#endif
}

XGR_INLINE void start_sums(size_t most, const xgr_depthwise_row* r, size_t c, xgr_floats* sums) {
  const xgr_floats bias = r->out.bias != NULL ? xgr_load(r->out.bias + c) : xgr_splat(0);
  XGR_UNROLLED for (size_t i = 0; i < most; i++) { sums[i] = bias; }
}

XGR_INLINE void store_sums(size_t most, size_t length, const xgr_depthwise_row* r, size_t x, size_t c,
                           xgr_floats* sums) {
  const size_t channels = r->channels;
  if (r->out.residual != NULL) {
    XGR_UNROLLED for (size_t i = 0; i < most; i++) {
      sums[i] += i < length ? xgr_load(r->out.residual + (x + i) * r->out.residual_stride + c) : xgr_splat(0);
    }
  }
  const xgr_floats min = xgr_splat(r->out.min);
  const xgr_floats max = xgr_splat(r->out.max);
  float* output = r->out.data + x * channels + c;
#if XGR_SIMD_NEON
  uintptr_t at = (uintptr_t)output;
  XGR_UNROLLED for (size_t i = 0; i < most; i++) {
    if (i < length) {
      xgr_store_and_step(&at, channels * sizeof(float), xgr_clamp(sums[i], min, max));
    }
  }
  xgr_order_memory();
#else
  XGR_UNROLLED for (size_t i = 0; i < most; i++) {
    if (i < length) {
      xgr_store(output + i * channels, xgr_clamp(sums[i], min, max));
    }
  }
#endif
}

XGR_INLINE void convolve_run(run_shape s, const xgr_depthwise_row* r, size_t x, uint32_t inside) {
  const size_t channels = r->channels;
  const size_t length = s.is_at_edge ? r->output_width - x : s.length;
  const int64_t origin = ((int64_t)(x * s.stride) - r->before) * (int64_t)channels;
  for (size_t c = 0; c < channels; c = xgr_next_vector(c, channels)) {
    xgr_floats sums[LONG_RUN];
    start_sums(s.length, r, c, sums);
    for (const xgr_depthwise_line* line = r->lines; line < r->lines + r->line_count; line++) {
      add_row(s, line->pixels, origin + (int64_t)c, inside, line->filter + c, channels, sums);
    }
    store_sums(s.length, length, r, x, c, sums);
  }
}

/* The bits below `count`, of at most `span`. */
XGR_INLINE uint32_t low_bits(int64_t count, size_t span) {
  return (1U << xgr_min_int(xgr_max_int(count, 0), (int64_t)span)) - 1;
}

XGR_INLINE void convolve_runs(size_t size, size_t stride, size_t length, const xgr_depthwise_row* r) {
  const run_shape inner = {size, stride, length, false};
  const size_t span = span_of(inner);
  for (size_t x = 0; x < r->output_width; x += length) {
    const int64_t first = (int64_t)(x * stride) - r->before;
    const uint32_t inside = low_bits((int64_t)r->input_width - first, span) & ~low_bits(-first, span);
    if (inside == (1U << span) - 1 && x + length <= r->output_width) {
      convolve_run(inner, r, x, inside);
    } else {
      convolve_run((run_shape){size, stride, length, true}, r, x, inside);
    }
  }
}

#define WINDOW_FUNCTION(size, stride)                                                            \
  static __attribute__((noinline)) void convolve_##size##_##stride(const xgr_depthwise_row* r) { \
    if (xgr_round_up(r->output_width, SHORT_RUN) < xgr_round_up(r->output_width, LONG_RUN)) {    \
      convolve_runs(size, stride, SHORT_RUN, r);                                                 \
    } else {                                                                                     \
      convolve_runs(size, stride, LONG_RUN, r);                                                  \
    }                                                                                            \
  }
XGR_EACH_DEPTHWISE_WINDOW(WINDOW_FUNCTION)

/* Any other window loads an input again for each tap. */
XGR_INLINE void add_any_row(const xgr_depthwise_row* r, const xgr_depthwise_line* line, size_t x, size_t c,
                            xgr_floats* sums) {
  const int64_t stride = (int64_t)r->stride;
  const int64_t channels = (int64_t)r->channels;
  int64_t first = (int64_t)x * stride - r->before;
  for (size_t k = 0; k < r->size; k++, first += (int64_t)r->dilation) {
    const xgr_floats weight = xgr_load(line->filter + k * r->channels + c);
    const int64_t offset = first * channels + (int64_t)c;
    if (first >= 0 && first + (LONG_RUN - 1) * stride < (int64_t)r->input_width) {
      XGR_UNROLLED for (int64_t i = 0; i < LONG_RUN; i++) {
        sums[i] = xgr_fma(xgr_load(line->pixels + offset + i * stride * channels), weight, sums[i]);
      }
      continue;
    }
    XGR_UNROLLED for (int64_t i = 0; i < LONG_RUN; i++) {
      if ((size_t)(first + i * stride) < r->input_width) {
        sums[i] = xgr_fma(xgr_load(line->pixels + (offset + i * stride * channels)), weight, sums[i]);
      }
    }
  }
}

static void convolve_any(const xgr_depthwise_row* r) {
  for (size_t x = 0; x < r->output_width; x += LONG_RUN) {
    for (size_t c = 0; c < r->channels; c = xgr_next_vector(c, r->channels)) {
      xgr_floats sums[LONG_RUN];
      start_sums(LONG_RUN, r, c, sums);
      for (size_t i = 0; i < r->line_count; i++) {
        add_any_row(r, &r->lines[i], x, c, sums);
      }
      store_sums(LONG_RUN, r->output_width - x, r, x, c, sums);
    }
  }
}

static void convolve_row(const xgr_depthwise_row* row) {
#if XGR_SIMD_AVX512
  if (row->channels < XGR_LANES) {
    xgr_depthwise_f32_kernels_avx2.convolve_row(row);
    return;
  }
#endif
#define WINDOW_ENTRY(size, stride) [size][stride] = convolve_##size##_##stride,
  static void (*const windows[MOST_TAPS + 1][3])(const xgr_depthwise_row*) = {XGR_EACH_DEPTHWISE_WINDOW(WINDOW_ENTRY)};
  const bool is_listed =
      row->size <= MOST_TAPS && row->stride <= 2 && row->dilation == 1 && windows[row->size][row->stride] != NULL;
  (is_listed ? windows[row->size][row->stride] : convolve_any)(row);
  const size_t pixels = row->out.function != NULL && row->out.function->reads_channels ? row->output_width : 1;
  xgr_apply_row_program(row->out.function, row->out.data, pixels, row->channels, 0,
                        row->output_width / pixels * row->channels);
}

const xgr_depthwise_f32_kernels XGR_VARIANT(xgr_depthwise_f32_kernels) = {convolve_row};
