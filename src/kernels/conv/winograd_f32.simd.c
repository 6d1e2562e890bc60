/* Each transform is a one-dimensional one, applied to the columns and then to the rows. Lanes are channels. */
#include "kernels/conv/winograd_f32.h"

#include "core/numbers.h"
#include "kernels/arrays/move.h"
#include "kernels/gemm/vector_output.h"

enum { MOST = 6, TAPS = 3, COLUMNS = XGR_GEMM_COLUMNS };

static const float near_point = 0.707106781F;
static const float far_point = 1.41421356F;

XGR_INLINE xgr_floats add_scaled(xgr_floats x, float factor, xgr_floats y) { return xgr_fma(xgr_splat(factor), y, x); }

/* G g */
XGR_INLINE void filter_line(size_t side, const xgr_floats* g, xgr_floats* u) {
  u[0] = g[0];
  u[side + 1] = g[2];
  if (side == 2) {
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
    return;
  }
  const xgr_floats near_even = add_scaled(g[0], 0.5F, g[2]);
  const xgr_floats far_even = add_scaled(g[0], 2, g[2]);
  u[1] = add_scaled(near_even, near_point, g[1]) * (-2.0F / 3);
  u[2] = add_scaled(near_even, -near_point, g[1]) * (-2.0F / 3);
  u[3] = add_scaled(far_even, far_point, g[1]) * (1.0F / 6);
  u[4] = add_scaled(far_even, -far_point, g[1]) * (1.0F / 6);
}

/* Undoes it, from the first three positions and the last. */
XGR_INLINE void recover_line(size_t side, const xgr_floats* u, xgr_floats* g) {
  g[0] = u[0];
  g[1] = (u[1] - u[2]) * (side == 2 ? 1 : -0.75F * far_point);
  g[2] = u[3];
}

/* Bt d */
XGR_INLINE void input_line(size_t side, const xgr_floats* d, xgr_floats* v) {
  if (side == 2) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
    return;
  }
  const xgr_floats near_even = add_scaled(d[4], -2, d[2]);
  const xgr_floats near_odd = add_scaled(d[3], -2, d[1]);
  const xgr_floats far_even = add_scaled(d[4], -0.5F, d[2]);
  const xgr_floats far_odd = add_scaled(d[3], -0.5F, d[1]);
  v[0] = add_scaled(d[0] + d[4], -2.5F, d[2]);
  v[1] = add_scaled(near_even, near_point, near_odd);
  v[2] = add_scaled(near_even, -near_point, near_odd);
  v[3] = add_scaled(far_even, far_point, far_odd);
  v[4] = add_scaled(far_even, -far_point, far_odd);
  v[5] = add_scaled(d[1] + d[5], -2.5F, d[3]);
}

/* At m */
XGR_INLINE void output_line(size_t side, const xgr_floats* m, xgr_floats* y) {
  if (side == 2) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = m[3] + (m[1] - m[2]);
    return;
  }
  const xgr_floats near_even = m[1] + m[2];
  const xgr_floats near_odd = (m[1] - m[2]) * near_point;
  const xgr_floats far_even = m[3] + m[4];
  const xgr_floats far_odd = (m[3] - m[4]) * far_point;
  y[0] = m[0] + near_even + far_even;
  y[1] = near_odd + far_odd;
  y[2] = add_scaled(near_even * 0.5F, 2, far_even);
  y[3] = add_scaled(add_scaled(m[5], 0.5F, near_odd), 2, far_odd);
}

#define EACH(i, count) XGR_UNROLLED for (size_t i = 0; i < (count); i++)

XGR_INLINE void filter_vector(size_t side, const float* taps, size_t tap_stride, float* to, size_t position_stride) {
  xgr_floats columns[TAPS][MOST];
  xgr_floats line[TAPS];
  EACH(x, TAPS) {
    EACH(y, TAPS) { line[y] = xgr_load(taps + (y * TAPS + x) * tap_stride); }
    filter_line(side, line, columns[x]);
  }
  EACH(y, side + 2) {
    xgr_floats row[MOST];
    EACH(x, TAPS) { line[x] = columns[x][y]; }
    filter_line(side, line, row);
    EACH(x, side + 2) { xgr_store(to + (y * (side + 2) + x) * position_stride, row[x]); }
  }
}

/* The panels are often a multiple of the cache's way apart, so a few channels are made at a time and then copied. */
static void transform_filter(size_t side, const float* filter, size_t outputs, size_t output_stride, size_t channels,
                             float* panels, size_t position_stride) {
  enum { BLOCK = 8, FLOATS = BLOCK * COLUMNS };
  float taps[TAPS * TAPS * FLOATS] = {0};
  float made[XGR_WINOGRAD_MOST_POSITIONS * FLOATS];
  for (size_t channel = 0; channel < channels; channel += BLOCK) {
    const size_t count = xgr_min_size(channels - channel, BLOCK);
    for (size_t tap = 0; tap < (size_t)TAPS * TAPS; tap++) {
      xgr_move_transposed(sizeof *taps, count, outputs, filter + tap * channels + channel, (int64_t)output_stride,
                          taps + tap * FLOATS, COLUMNS);
    }
    for (size_t i = 0; i < count * COLUMNS; i += XGR_LANES) {
      if (side == 2) {
        filter_vector(2, taps + i, FLOATS, made + i, FLOATS);
      } else {
        filter_vector(4, taps + i, FLOATS, made + i, FLOATS);
      }
    }
    for (size_t position = 0; position < xgr_winograd_positions(side); position++) {
      memcpy(panels + position * position_stride + channel * COLUMNS, made + position * FLOATS,
             count * COLUMNS * sizeof *made);
    }
  }
}

XGR_INLINE void transform_row_of_taps(size_t side, size_t y, const float* taps, size_t count, float* to,
                                      size_t position_stride) {
  for (size_t channel = 0; channel < count; channel++, taps += XGR_WINOGRAD_TAP_FLOATS, to += COLUMNS) {
    for (size_t lane = 0; lane < COLUMNS; lane += XGR_LANES) {
      xgr_floats line[TAPS];
      xgr_floats made[MOST];
      EACH(x, TAPS) {
        xgr_floats column[TAPS];
        EACH(i, TAPS) { column[i] = xgr_load(taps + (i * TAPS + x) * COLUMNS + lane); }
        filter_line(side, column, made);
        line[x] = made[y];
      }
      filter_line(side, line, made);
      EACH(x, side + 2) { xgr_store(to + x * position_stride + lane, made[x]); }
    }
  }
}

static void transform_taps(size_t y, const float* taps, size_t count, float* panels, size_t position_stride) {
  EACH(row, MOST) {
    if (y == row) {
      transform_row_of_taps(4, row, taps, count, panels, position_stride);
    }
  }
}

/* A pixel's energy is the sum of the squares of its channels. This returns that of all the pixels, or a little more. */
XGR_INLINE float input_square(size_t side, const xgr_winograd_patch* patch, float* rows, size_t stride) {
  const size_t channels = patch->channels;
  xgr_floats energy = {0};
  for (size_t c = 0; c < channels; c = xgr_next_vector(c, channels)) {
    xgr_floats columns[MOST][MOST];
    xgr_floats line[MOST];
    EACH(x, side + 2) {
      EACH(y, side + 2) { line[y] = xgr_load(patch->pixels[y * (side + 2) + x] + c); }
      xgr_floats squares = {0};
      EACH(y, side + 2) { squares = xgr_fma(line[y], line[y], squares); }
      energy += squares;
      input_line(side, line, columns[x]);
    }
    EACH(y, side + 2) {
      xgr_floats row[MOST];
      EACH(x, side + 2) { line[x] = columns[x][y]; }
      input_line(side, line, row);
      EACH(x, side + 2) { xgr_store(rows + (y * (side + 2) + x) * stride + c, row[x]); }
    }
  }
  return xgr_sum_lanes(energy);
}

XGR_INLINE float pixel_energy(size_t side, const xgr_winograd_patch* patch, size_t y, size_t x) {
  xgr_floats energy = {0};
  for (size_t c = 0; c < patch->channels; c = xgr_next_vector(c, patch->channels)) {
    const xgr_floats values = xgr_load(patch->pixels[y * (side + 2) + x] + c);
    energy = xgr_fma(values, values, energy);
  }
  return xgr_sum_lanes(energy);
}

/* Every window holds one of four pixels in the middle, and those alone nearly always have enough. */
static bool middle_has_energy(size_t side, const xgr_winograd_patch* patch, float least) {
  const size_t top = xgr_min_size(patch->height, 2);
  const size_t left = xgr_min_size(patch->width, 2);
  bool has = true;
  for (size_t y = top; y <= top + (patch->height == 4); y++) {
    for (size_t x = left; x <= left + (patch->width == 4); x++) {
      has &= pixel_energy(side, patch, y, x) >= least;
    }
  }
  return has;
}

static bool windows_have_energy(size_t side, const xgr_winograd_patch* patch, float least) {
  for (size_t i = 0; i < patch->height * patch->width; i++) {
    float energy = 0;
    for (size_t tap = 0; tap < (size_t)TAPS * TAPS && energy < least; tap++) {
      energy += pixel_energy(side, patch, i / patch->width + tap / TAPS, i % patch->width + tap % TAPS);
    }
    if (energy < least) {
      return false;
    }
  }
  return true;
}

static bool transform_input(size_t side, const xgr_winograd_patch* patch, float* rows, size_t position_stride) {
  const float energy =
      side == 2 ? input_square(2, patch, rows, position_stride) : input_square(4, patch, rows, position_stride);
  const float least = energy / (XGR_WINOGRAD_MOST_CONTRAST * XGR_WINOGRAD_MOST_CONTRAST);
  return isfinite(energy) && (middle_has_energy(side, patch, least) || windows_have_energy(side, patch, least));
}

XGR_INLINE void output_vector(size_t side, const xgr_winograd_square* s, const float* bias_row, size_t c,
                              size_t lanes) {
  const xgr_floats bias = bias_row != NULL ? xgr_load_part(bias_row + c, lanes) : xgr_splat(0);
  xgr_floats columns[MOST][MOST - 2];
  xgr_floats line[MOST];
  EACH(x, side + 2) {
    EACH(y, side + 2) { line[y] = xgr_load(s->sums + (y * (side + 2) + x) * s->position_stride + c); }
    output_line(side, line, columns[x]);
  }
  for (size_t y = 0; y < s->height; y++) {
    xgr_floats row[MOST - 2];
    EACH(x, side + 2) { line[x] = columns[x][y]; }
    output_line(side, line, row);
    EACH(x, side) {
      if (x < s->width) {
        xgr_store_sums(&s->out, y * s->image_width + x, c, lanes, row[x] + bias);
      }
    }
  }
}

XGR_INLINE void output_square(size_t side, const xgr_winograd_square* square) {
  xgr_winograd_square s = *square;
  s.out.bias = NULL; /* It is loaded once for all the pixels. */
  size_t c = 0;
  for (; c + XGR_LANES <= s.channels; c += XGR_LANES) {
    output_vector(side, &s, square->out.bias, c, XGR_LANES);
  }
  if (c < s.channels) {
    output_vector(side, &s, square->out.bias, c, s.channels - c);
  }
}

static void transform_output(size_t side, const xgr_winograd_square* square) {
  if (side == 2) {
    output_square(2, square);
  } else {
    output_square(4, square);
  }
}

static void recover_taps(size_t side, const float* weights, size_t position_stride, xgr_floats taps[TAPS][TAPS]) {
  const size_t places[] = {0, 1, 2, side + 1};
  xgr_floats columns[4][TAPS];
  xgr_floats line[4];
  EACH(x, 4) {
    EACH(y, 4) { line[y] = xgr_load(weights + (places[y] * (side + 2) + places[x]) * position_stride); }
    recover_line(side, line, columns[x]);
  }
  EACH(y, TAPS) {
    EACH(x, 4) { line[x] = columns[x][y]; }
    recover_line(side, line, taps[y]);
  }
}

static void add_windows(size_t side, const xgr_winograd_patch* patch, size_t channel, xgr_floats taps[TAPS][TAPS],
                        xgr_floats sums[MOST - 2][MOST - 2]) {
  for (size_t y = 0; y < patch->height; y++) {
    for (size_t x = 0; x < patch->width; x++) {
      const float* const* window = patch->pixels + y * (side + 2) + x;
      EACH(i, TAPS) {
        EACH(j, TAPS) { sums[y][x] = add_scaled(sums[y][x], window[i * (side + 2) + j][channel], taps[i][j]); }
      }
    }
  }
}

static void convolve_directly(size_t side, const xgr_winograd_patch* patches, size_t planes, const float* panels,
                              size_t position_stride, const xgr_winograd_square* square) {
  const size_t depth = planes * patches->channels;
  for (size_t c = 0; c < square->channels; c += XGR_LANES) {
    const size_t channel_floats = position_stride > 0 ? COLUMNS : XGR_WINOGRAD_TAP_FLOATS;
    const float* weights = panels + c / COLUMNS * channel_floats * depth + c % COLUMNS;
    xgr_floats sums[MOST - 2][MOST - 2] = {0};
    for (size_t channel = 0; channel < depth; channel++, weights += channel_floats) {
      xgr_floats taps[TAPS][TAPS];
      if (position_stride > 0) {
        recover_taps(side, weights, position_stride, taps);
      } else {
        EACH(i, (size_t)TAPS * TAPS) { taps[i / TAPS][i % TAPS] = xgr_load(weights + i * COLUMNS); }
      }
      add_windows(side, patches + channel / patches->channels, channel % patches->channels, taps, sums);
    }
    for (size_t y = 0; y < square->height; y++) {
      for (size_t x = 0; x < square->width; x++) {
        xgr_store_sums(&square->out, y * square->image_width + x, c, square->channels - c, sums[y][x]);
      }
    }
  }
}

const xgr_winograd_f32_kernels XGR_VARIANT(xgr_winograd_f32_kernels) = {
    transform_filter, transform_taps, transform_input, transform_output, convolve_directly};
