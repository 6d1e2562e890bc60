/* A length whose factors are small takes Stockham's passes, one for each factor. Any other becomes a convolution at a
 * power of two, by Bluestein's identity: 2 j k = j j + k k - (k - j) (k - j). */
#include "kernels/arrays/fft_f64.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/parallel/cancel.h"

#define PI 3.14159265358979323846

/* A pass costs its radix for each number, so beyond this the convolution is cheaper. */
enum { LARGEST_RADIX = 31 };

static inline xgr_complex times(xgr_complex a, xgr_complex b) {
  return (xgr_complex){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

static inline xgr_complex conjugate(xgr_complex a) { return (xgr_complex){a.real, -a.imaginary}; }

/* exp(-2 pi i part / whole) */
static xgr_complex root(uint64_t part, uint64_t whole) {
  const double angle = -2 * PI * (double)part / (double)whole;
  return (xgr_complex){cos(angle), sin(angle)};
}

/* 0 if no factor is small enough. */
static size_t next_radix(size_t length) {
  for (size_t radix = 2; radix <= LARGEST_RADIX; radix++) {
    if (length % radix == 0) {
      return length % 4 == 0 ? 4 : radix;
    }
  }
  return 0;
}

/* The length at which the passes run. */
static size_t pass_length(size_t length) {
  size_t rest = length;
  for (size_t radix = next_radix(rest); radix != 0; radix = next_radix(rest)) {
    rest /= radix;
  }
  size_t padded = 1;
  while (padded < 2 * length - 1) {
    padded *= 2;
  }
  return rest == 1 ? length : padded;
}

/* `from` holds `stride` interleaved sequences, and `to` gets `radix` times as many shorter ones. */
static void run_pass(size_t length, size_t radix, size_t stride, const xgr_complex* roots, const xgr_complex* from,
                     xgr_complex* to) {
  const size_t span = length / radix;
  xgr_pacer pacer = {0};
  for (size_t start = 0; start < span && !(length > XGR_SPAN && xgr_paced_is_cancelled(&pacer)); start += stride) {
    for (size_t k = 0; k < radix; k++, to += stride) {
      xgr_complex factors[LARGEST_RADIX];
      for (size_t j = 0, turn = k * start; j < radix; j++) {
        factors[j] = roots[turn];
        turn += k * span - (turn + k * span >= length ? length : 0);
      }
      XGR_FOR_UNTIL_CANCELLED (i, 0, stride) {
        xgr_complex sum = {0, 0};
        for (size_t j = 0; j < radix; j++) {
          const xgr_complex term = times(from[start + i + j * span], factors[j]);
          sum = (xgr_complex){sum.real + term.real, sum.imaginary + term.imaginary};
        }
        to[i] = sum;
      }
    }
  }
}

/* `work` has room for twice the length. */
static void run_passes(size_t length, const xgr_complex* roots, xgr_complex* work) {
  size_t current = 0;
  for (size_t stride = 1, radix = next_radix(length); radix != 0;
       stride *= radix, radix = next_radix(length / stride)) {
    run_pass(length, radix, stride, roots, work + current, work + (length - current));
    current = length - current;
  }
  memmove(work, work + current, length * sizeof *work);
}

/* The tables are the roots, and for a convolution also the transform of its filter, and then the chirp. */
size_t xgr_fft_table_count(size_t length) {
  const size_t padded = pass_length(length);
  return padded == length ? length : 2 * padded + length;
}

size_t xgr_fft_work_count(size_t length) { return 2 * pass_length(length); }

void xgr_fft_fill_tables(size_t length, xgr_complex* tables, xgr_complex* work) {
  const size_t padded = pass_length(length);
  XGR_FOR_UNTIL_CANCELLED (i, 0, padded) {
    tables[i] = root(i, padded);
  }
  if (padded == length) {
    return;
  }
  xgr_complex* chirp = tables + 2 * padded;
  memset(work, 0, padded * sizeof *work);
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    chirp[i] = root((uint64_t)i * i % (2 * length), 2 * length);
    const xgr_complex tap = {chirp[i].real / (double)padded, -chirp[i].imaginary / (double)padded};
    work[i] = work[i > 0 ? padded - i : 0] = tap;
  }
  run_passes(padded, tables, work);
  memcpy(tables + padded, work, padded * sizeof *work);
}

void xgr_fft(size_t length, const xgr_complex* tables, xgr_complex* work) {
  const size_t padded = pass_length(length);
  if (padded == length) {
    run_passes(length, tables, work);
    return;
  }
  const xgr_complex* filter = tables + padded;
  const xgr_complex* chirp = filter + padded;
  XGR_FOR_UNTIL_CANCELLED (i, 0, padded) {
    work[i] = i < length ? times(work[i], chirp[i]) : (xgr_complex){0, 0};
  }
  run_passes(padded, tables, work);
  /* Between two conjugations, the transform is its own inverse. */
  XGR_FOR_UNTIL_CANCELLED (i, 0, padded) {
    work[i] = conjugate(times(work[i], filter[i]));
  }
  run_passes(padded, tables, work);
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    work[i] = times(conjugate(work[i]), chirp[i]);
  }
}
