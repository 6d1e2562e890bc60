#include "kernels/conv/channels_f32.h"

#include "kernels/vector/vector.h"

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
    for (size_t i = 0; i < count; i += XGR_LANES) {
      xgr_store_part(out + i, count - i, xgr_load_part(x + i, count - i) * xgr_load_part(factors + i, count - i));
    }
  }
}

enum {
  LINE_FLOATS = 16,
  BAG_VECTORS = 4,
  ROWS_AHEAD = 16,
  BLOCK_ROWS = 256 /* Of a long bag, which are summed apart. */
};

/* The rows lie anywhere, so each of the first `fetched` fetches one that is to come. */
XGR_INLINE void sum_part_of_bag(size_t vectors, size_t lanes, size_t rows, size_t count, const float* x,
                                const int64_t* indices, size_t fetched, float factor, float* out) {
  xgr_floats sums[BAG_VECTORS] = {0};
  xgr_floats earlier[BAG_VECTORS] = {0};
  for (size_t row = 0; row < rows; row++) {
    for (size_t v = 0; row % BLOCK_ROWS == BLOCK_ROWS - 1 && v < vectors; v++) {
      earlier[v] += sums[v];
      sums[v] = xgr_splat(0);
    }
    for (size_t i = 0; row < fetched && i <= vectors * XGR_LANES; i += LINE_FLOATS) {
      xgr_fetch((uintptr_t)(x + (size_t)indices[row + ROWS_AHEAD] * count) +
                (i - (i > 0 && i == vectors * XGR_LANES)) * sizeof *x);
    }
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      sums[v] += xgr_load_part(x + (size_t)indices[row] * count + v * XGR_LANES, lanes);
    }
  }
  XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
    xgr_store_part(out + v * XGR_LANES, lanes, (earlier[v] + sums[v]) * factor);
  }
}

static void sum_bags(size_t bags, size_t rows, size_t count, const float* x, const int64_t* indices, float factor,
                     float* out) {
  for (size_t bag = 0; bag < bags; bag++, indices += rows, out += count) {
    const size_t left = (bags - bag) * rows;
    const size_t fetched = left > ROWS_AHEAD ? left - ROWS_AHEAD : 0;
    size_t i = 0;
    for (; i + (size_t)BAG_VECTORS * XGR_LANES <= count; i += (size_t)BAG_VECTORS * XGR_LANES) {
      sum_part_of_bag(BAG_VECTORS, XGR_LANES, rows, count, x + i, indices, fetched, factor, out + i);
    }
    for (; i < count; i += XGR_LANES) {
      sum_part_of_bag(1, count - i, rows, count, x + i, indices, fetched, factor, out + i);
    }
  }
}

static void blend_rows(size_t rows, size_t count, const float* x, const xgr_row_pair* pairs, float* out) {
  for (size_t row = 0; count == 1 && row < rows; row++) {
    out[row] = (1 - pairs[row].share) * x[pairs[row].first] + pairs[row].share * x[pairs[row].second];
  }
  for (size_t row = 0; count > 1 && row < rows; row++, out += count) {
    const xgr_row_pair pair = pairs[row];
    for (size_t i = 0; i < count; i += XGR_LANES) {
      const xgr_floats first = xgr_load_part(x + pair.first * count + i, count - i);
      const xgr_floats second = xgr_load_part(x + pair.second * count + i, count - i);
      xgr_store_part(out + i, count - i, xgr_fma(first, xgr_splat(1 - pair.share), second * pair.share));
    }
  }
}

const xgr_channels_f32_kernels XGR_VARIANT(xgr_channels_f32_kernels) = {sum_rows, sum_bags, scale_rows, blend_rows};
