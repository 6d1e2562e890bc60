/* The first pass finds a float near the mean. The second sums the deviations from it and their squares, which gives
 * both the rest of the mean and the variance. Sums are floats within a block and doubles across blocks. */
#include <immintrin.h>
#include <math.h>

#include "core/numbers.h"
#include "kernels/layer_norm_f32.h"

enum { LANES = 8, UNROLL = 4, BLOCK = 512 };

/* All ones in the first `count` lanes. */
static __m256i first_lanes(size_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline double add_lanes(const __m256* parts) {
  const __m256 lanes = _mm256_add_ps(_mm256_add_ps(parts[0], parts[1]), _mm256_add_ps(parts[2], parts[3]));
  const __m256d four =
      _mm256_add_pd(_mm256_cvtps_pd(_mm256_castps256_ps128(lanes)), _mm256_cvtps_pd(_mm256_extractf128_ps(lanes, 1)));
  const __m128d two = _mm_add_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd(four, 1));
  return _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)));
}

typedef struct moments {
  double sum, squares;
} moments;

/* Of x - origin. It is always inlined, so a caller that ignores the squares does not pay for them. */
__attribute__((always_inline)) static inline moments sum_deviations(const float* input, size_t length, float origin) {
  const __m256 origins = _mm256_set1_ps(origin);
  moments totals = {0};
  for (size_t i = 0; i < length;) {
    const size_t end = xgr_min_size(i + BLOCK, length);
    __m256 sums[UNROLL] = {0};
    __m256 squares[UNROLL] = {0};
    for (; i + UNROLL * LANES <= end; i += UNROLL * LANES) {
#pragma GCC unroll 4
      for (size_t part = 0; part < UNROLL; part++) {
        const __m256 deviation = _mm256_sub_ps(_mm256_loadu_ps(input + i + part * LANES), origins);
        sums[part] = _mm256_add_ps(sums[part], deviation);
        squares[part] = _mm256_fmadd_ps(deviation, deviation, squares[part]);
      }
    }
    for (; i < end; i += LANES) {
      const __m256i mask = first_lanes(end - i);
      const __m256 deviation =
          _mm256_and_ps(_mm256_sub_ps(_mm256_maskload_ps(input + i, mask), origins), _mm256_castsi256_ps(mask));
      sums[0] = _mm256_add_ps(sums[0], deviation);
      squares[0] = _mm256_fmadd_ps(deviation, deviation, squares[0]);
    }
    totals.sum += add_lanes(sums);
    totals.squares += add_lanes(squares);
  }
  return totals;
}

/* z = (x - origin - rest) * scale */
typedef struct normalizer {
  __m256 origin, rest, scale;
} normalizer;

static normalizer measure(const float* input, size_t length, double epsilon) {
  const double share = 1 / (double)length;
  /* Summing around the first element makes the origin of a constant row exact. */
  const float origin = (float)(input[0] + sum_deviations(input, length, input[0]).sum * share);
  const moments around = sum_deviations(input, length, origin);
  const double rest = around.sum * share;
  const double variance = around.squares * share - rest * rest;
  return (normalizer){.origin = _mm256_set1_ps(origin),
                      .rest = _mm256_set1_ps((float)rest),
                      .scale = _mm256_set1_ps((float)(1 / sqrt((variance < 0 ? 0 : variance) + epsilon)))};
}

static inline __m256 normalize(const normalizer* by, __m256 x, __m256 weight, __m256 bias) {
  const __m256 z = _mm256_mul_ps(_mm256_sub_ps(_mm256_sub_ps(x, by->origin), by->rest), by->scale);
  return _mm256_fmadd_ps(z, weight, bias);
}

void xgr_layer_norm_f32_avx2(const xgr_norm_row_f32* row, const float* input, float* output) {
  const size_t length = row->length;
  const float* weight = row->weight;
  const float* bias = row->bias;
  const normalizer by = measure(input, length, row->epsilon);
  const __m256 ones = _mm256_set1_ps(1);
  const __m256 zeros = _mm256_setzero_ps();
  size_t i = 0;
  for (; i + LANES <= length; i += LANES) {
    const __m256 weights = weight != NULL ? _mm256_loadu_ps(weight + i) : ones;
    const __m256 biases = bias != NULL ? _mm256_loadu_ps(bias + i) : zeros;
    _mm256_storeu_ps(output + i, normalize(&by, _mm256_loadu_ps(input + i), weights, biases));
  }
  if (i < length) {
    const __m256i mask = first_lanes(length - i);
    const __m256 weights = weight != NULL ? _mm256_maskload_ps(weight + i, mask) : ones;
    const __m256 biases = bias != NULL ? _mm256_maskload_ps(bias + i, mask) : zeros;
    _mm256_maskstore_ps(output + i, mask, normalize(&by, _mm256_maskload_ps(input + i, mask), weights, biases));
  }
}
