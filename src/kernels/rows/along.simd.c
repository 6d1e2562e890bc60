/* Sums are floats within a block, and doubles across blocks. */
#include "kernels/rows/along.h"

#include "core/numbers.h"
#include "kernels/vector/math.h"

enum { CHAINS = 4, STRIDE = CHAINS * XGR_LANES, BLOCK = 16 * STRIDE };

typedef struct moments {
  double sum, squares;
} moments;

XGR_INLINE float sum_chains(const xgr_floats* x) { return xgr_sum_lanes((x[0] + x[1]) + (x[2] + x[3])); }

/* Of x - origin. A caller that ignores the squares does not pay for them. */
XGR_INLINE moments sum_deviations(const float* input, size_t length, float origin) {
  moments totals = {0};
  for (size_t i = 0; i < length;) {
    const size_t end = xgr_min_size(i + BLOCK, length);
    xgr_floats sums[CHAINS] = {0};
    xgr_floats squares[CHAINS] = {0};
    for (; i + STRIDE <= end; i += STRIDE) {
      XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) {
        const xgr_floats deviation = xgr_load(input + i + c * XGR_LANES) - origin;
        sums[c] += deviation;
        squares[c] = xgr_fma(deviation, deviation, squares[c]);
      }
    }
    for (; i < end; i += XGR_LANES) {
      const xgr_floats deviation = xgr_load_first(input + i, end - i, origin) - origin;
      sums[0] += deviation;
      squares[0] = xgr_fma(deviation, deviation, squares[0]);
    }
    totals.sum += sum_chains(sums);
    totals.squares += sum_chains(squares);
  }
  return totals;
}

/* A row of up to two vectors stays in registers, and its neighbours' work overlaps with it. */
enum { SHORT_ROW = 2 * XGR_LANES };

typedef struct short_row {
  xgr_floats first, second;
} short_row;

XGR_INLINE short_row load_short_row(const float* x, size_t length, float filler) {
  return length > XGR_LANES ? (short_row){xgr_load(x), xgr_load_first(x + XGR_LANES, length - XGR_LANES, filler)}
                            : (short_row){xgr_load_first(x, length, filler), xgr_splat(filler)};
}

XGR_INLINE void store_short_row(float* out, size_t length, xgr_floats first, xgr_floats second) {
  xgr_store_part(out, length, first);
  if (length > XGR_LANES) {
    xgr_store_part(out + XGR_LANES, length - XGR_LANES, second);
  }
}

XGR_INLINE double sum_of(const float* x, size_t length) {
  if (length > SHORT_ROW) {
    return sum_deviations(x, length, 0).sum;
  }
  const short_row row = load_short_row(x, length, 0);
  return xgr_sum_lanes(row.first + row.second + 0);
}

/* The largest of sign * x. */
XGR_INLINE float extreme_of(const float* x, size_t length, float sign) {
  xgr_floats largest[CHAINS];
  xgr_words has_nan = {0};
  XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) { largest[c] = xgr_splat(-INFINITY); }
  for (size_t i = 0; i < length; i += STRIDE) {
    XGR_UNROLLED for (size_t c = 0, at = i; c < CHAINS; c++, at += XGR_LANES) {
      if (at < length) {
        const xgr_floats values =
            sign * (at + XGR_LANES <= length ? xgr_load(x + at) : xgr_load_first(x + at, length - at, x[0]));
        has_nan |= xgr_is_nan(values);
        largest[c] = xgr_at_least(largest[c], values);
      }
    }
  }
  const xgr_floats all = xgr_at_least(xgr_at_least(largest[0], largest[1]), xgr_at_least(largest[2], largest[3]));
  return xgr_any(has_nan) ? NAN : xgr_max_lanes(all);
}

#define REDUCTION(name, result)                                   \
  static bool name(const xgr_row_arguments* args) {               \
    const size_t length = args->columns;                          \
    for (size_t row = 0; row < args->rows; row++) {               \
      const float* x = XGR_ROW_OF(const float, args->in[0], row); \
      *XGR_ROW_OF(float, args->out, row) = (float)(result);       \
    }                                                             \
    return true;                                                  \
  }

REDUCTION(sum, sum_of(x, length))
REDUCTION(mean, sum_of(x, length) / (double)length)
REDUCTION(max, extreme_of(x, length, 1))
REDUCTION(min, -extreme_of(x, length, -1))

/* The sum of e^(x - largest), whose terms go to `out` unless that is NULL. */
XGR_INLINE double exponentiate(const float* x, size_t length, float largest, float* out) {
  double total = 0;
  for (size_t i = 0; i < length;) {
    xgr_floats sums = {0};
    for (const size_t end = xgr_min_size(i + BLOCK / CHAINS, length); i < end; i += XGR_LANES) {
      const xgr_floats values = i + XGR_LANES <= end ? xgr_load(x + i) : xgr_load_first(x + i, end - i, -INFINITY);
      const xgr_floats terms = xgr_exp_of_negative(values - largest);
      sums += terms;
      if (out != NULL) {
        xgr_store_part(out + i, end - i, terms);
      }
    }
    total += xgr_sum_lanes(sums);
  }
  return total;
}

XGR_INLINE void store_short_softmax(short_row x, size_t length, bool is_logarithm, float* out) {
  const float largest = xgr_max_lanes(xgr_at_least(x.first, x.second));
  const short_row terms = {xgr_exp_of_negative(x.first - largest), xgr_exp_of_negative(x.second - largest)};
  const float total = xgr_sum_lanes(terms.first + terms.second);
  if (is_logarithm) {
    const xgr_floats shift = xgr_log(xgr_splat(total));
    store_short_row(out, length, x.first - largest - shift, x.second - largest - shift);
  } else {
    store_short_row(out, length, terms.first * (1 / total), terms.second * (1 / total));
  }
}

/* In place, a load would wait for the masked store of the row before, so several rows are loaded first. */
static bool softmax_of_short_rows(const xgr_row_arguments* given, bool is_logarithm) {
  enum { BATCH = 16 };
  const xgr_row_arguments args = *given;
  short_row rows[BATCH];
  for (size_t first = 0; first < args.rows && args.columns > 0; first += BATCH) {
    const size_t count = xgr_min_size(args.rows - first, BATCH);
    for (size_t i = 0; i < count; i++) {
      rows[i] = load_short_row(XGR_ROW_OF(const float, args.in[0], first + i), args.columns, -INFINITY);
    }
    for (size_t i = 0; i < count; i++) {
      store_short_softmax(rows[i], args.columns, is_logarithm, XGR_ROW_OF(float, args.out, first + i));
    }
  }
  return true;
}

static bool softmax(const xgr_row_arguments* args) {
  const size_t length = args->columns;
  if (length <= SHORT_ROW) {
    return softmax_of_short_rows(args, false);
  }
  for (size_t row = 0; row < args->rows; row++) {
    const float* x = XGR_ROW_OF(const float, args->in[0], row);
    float* out = XGR_ROW_OF(float, args->out, row);
    const float factor = (float)(1 / exponentiate(x, length, extreme_of(x, length, 1), out));
    for (size_t i = 0; i < length; i += XGR_LANES) {
      xgr_store_part(out + i, length - i, xgr_load_part(out + i, length - i) * factor);
    }
  }
  return true;
}

static bool log_softmax(const xgr_row_arguments* args) {
  const size_t length = args->columns;
  if (length <= SHORT_ROW) {
    return softmax_of_short_rows(args, true);
  }
  for (size_t row = 0; row < args->rows; row++) {
    const float* x = XGR_ROW_OF(const float, args->in[0], row);
    float* out = XGR_ROW_OF(float, args->out, row);
    const float largest = extreme_of(x, length, 1);
    const float shift = (float)log(exponentiate(x, length, largest, NULL));
    for (size_t i = 0; i < length; i += XGR_LANES) {
      xgr_store_part(out + i, length - i, xgr_load_part(x + i, length - i) - largest - shift);
    }
  }
  return true;
}

/* The first pass finds a float near the mean. The second sums the deviations from it and their squares, which gives
 * both the rest of the mean and the variance. */
static bool layer_norm(const xgr_row_arguments* args) {
  const size_t length = args->columns;
  const float* weight = args->in[1].data;
  const float* bias = args->in[2].data;
  const double share = 1 / (double)length;
  for (size_t row = 0; row < args->rows && length > 0; row++) {
    const float* x = XGR_ROW_OF(const float, args->in[0], row);
    float* out = XGR_ROW_OF(float, args->out, row);
    /* Summing around the first element makes the origin of a constant row exact. */
    const float origin = (float)(x[0] + sum_deviations(x, length, x[0]).sum * share);
    const moments around = sum_deviations(x, length, origin);
    const double rest = around.sum * share;
    const double variance = around.squares * share - rest * rest;
    const float scale = (float)(1 / sqrt((variance < 0 ? 0 : variance) + args->alpha));
    for (size_t i = 0; i < length; i += XGR_LANES) {
      const size_t left = length - i;
      const xgr_floats z = (xgr_load_part(x + i, left) - origin - (float)rest) * scale;
      xgr_store_part(out + i, left,
                     xgr_fma(z, weight != NULL ? xgr_load_part(weight + i, left) : xgr_splat(1),
                             bias != NULL ? xgr_load_part(bias + i, left) : xgr_splat(0)));
    }
  }
  return true;
}

const xgr_row_reductions XGR_VARIANT(xgr_row_reductions) = {sum, mean, max, min, softmax, log_softmax, layer_norm};
