/* The thin vector layer, for *.simd.c files only. xgr_floats and xgr_words hold XGR_LANES numbers each. They are the
 * compiler's own vector types, so arithmetic, comparisons and shifts are written with C's operators, also between a
 * vector and a number. A comparison gives xgr_words, with all bits set where it holds. */
#ifndef XGR_KERNELS_VECTOR_VECTOR_H
#define XGR_KERNELS_VECTOR_VECTOR_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if XGR_SIMD_AVX512
#include <immintrin.h>
#define XGR_LANES 16
#if XGR_SIMD_VNNI
#define XGR_VARIANT(name) name##_avx512_vnni
#else
#define XGR_VARIANT(name) name##_avx512
#endif
#elif XGR_SIMD_AVX2
#include <immintrin.h>
#define XGR_LANES 8
#if XGR_SIMD_VNNI
#define XGR_VARIANT(name) name##_avx_vnni
#else
#define XGR_VARIANT(name) name##_avx2
#endif
#elif XGR_SIMD_NEON
#include <arm_neon.h>
#define XGR_LANES 4
#if XGR_SIMD_I8MM
#define XGR_VARIANT(name) name##_neon_i8mm
#elif XGR_SIMD_DOT
#define XGR_VARIANT(name) name##_neon_dot
#else
#define XGR_VARIANT(name) name##_neon
#endif
#elif XGR_SIMD_WASM
#include <wasm_simd128.h>
#define XGR_LANES 4
#define XGR_VARIANT(name) name##_wasm
#else
#define XGR_LANES 1
#define XGR_VARIANT(name) name##_scalar
#endif

/* Whether xgr_fma rounds only once. */
#define XGR_FUSES_PRODUCTS (XGR_LANES > 1 && !XGR_IS_WASM)
#ifdef __wasm__
#define XGR_IS_WASM 1
#else
#define XGR_IS_WASM 0
#endif

#define XGR_INLINE static inline __attribute__((always_inline))

/* Before a loop with a small constant count, whose arrays must become registers. A sanitizer keeps them in memory
 * anyway, and would take minutes to instrument the copies. */
#if XGR_SANITIZED || (XGR_LANES == 1 && defined(__OPTIMIZE_SIZE__))
#define XGR_UNROLLED
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define XGR_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define XGR_UNROLLED _Pragma("GCC unroll 32")
#endif

typedef float xgr_floats __attribute__((vector_size(4 * XGR_LANES)));
typedef int32_t xgr_words __attribute__((vector_size(4 * XGR_LANES)));
typedef uint32_t xgr_unsigned_words __attribute__((vector_size(4 * XGR_LANES)));
typedef float xgr_unaligned_floats __attribute__((vector_size(4 * XGR_LANES), aligned(4), may_alias));

/* Asks for a line to be brought into the second-level cache. The address need not be valid. */
XGR_INLINE void xgr_fetch(uintptr_t address) {
  __builtin_prefetch((const void*)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

XGR_INLINE xgr_floats xgr_splat(float value) { return value - (xgr_floats){0}; }
XGR_INLINE xgr_floats xgr_load(const float* from) { return *(const xgr_unaligned_floats*)from; }
XGR_INLINE void xgr_store(float* to, xgr_floats values) { *(xgr_unaligned_floats*)to = values; }

#if XGR_SIMD_AVX512

XGR_INLINE xgr_floats xgr_fma(xgr_floats a, xgr_floats b, xgr_floats c) { return _mm512_fmadd_ps(a, b, c); }
XGR_INLINE xgr_floats xgr_at_least(xgr_floats x, xgr_floats low) { return _mm512_max_ps(low, x); }
XGR_INLINE xgr_floats xgr_at_most(xgr_floats x, xgr_floats high) { return _mm512_min_ps(high, x); }
XGR_INLINE xgr_floats xgr_sqrt(xgr_floats x) { return _mm512_sqrt_ps(x); }
XGR_INLINE xgr_words xgr_round_to_words(xgr_floats x) { return (xgr_words)_mm512_cvtps_epi32(x); }
XGR_INLINE float xgr_sum_lanes(xgr_floats x) { return _mm512_reduce_add_ps(x); }
XGR_INLINE xgr_floats xgr_select(xgr_words mask, xgr_floats a, xgr_floats b) {
  return _mm512_mask_blend_ps(_mm512_movepi32_mask((__m512i)mask), b, a);
}

XGR_INLINE __mmask16 xgr_first_lanes(size_t count) { return (__mmask16)(count < 16 ? (1U << count) - 1 : 0xFFFFU); }

XGR_INLINE xgr_floats xgr_load_first(const float* from, size_t count, float filler) {
  return _mm512_mask_loadu_ps(xgr_splat(filler), xgr_first_lanes(count), from);
}

#elif XGR_SIMD_AVX2

XGR_INLINE xgr_floats xgr_fma(xgr_floats a, xgr_floats b, xgr_floats c) { return _mm256_fmadd_ps(a, b, c); }
XGR_INLINE xgr_floats xgr_at_least(xgr_floats x, xgr_floats low) { return _mm256_max_ps(low, x); }
XGR_INLINE xgr_floats xgr_at_most(xgr_floats x, xgr_floats high) { return _mm256_min_ps(high, x); }
XGR_INLINE xgr_floats xgr_sqrt(xgr_floats x) { return _mm256_sqrt_ps(x); }
XGR_INLINE xgr_words xgr_round_to_words(xgr_floats x) { return (xgr_words)_mm256_cvtps_epi32(x); }
XGR_INLINE xgr_floats xgr_select(xgr_words mask, xgr_floats a, xgr_floats b) {
  return _mm256_blendv_ps(b, a, (__m256)mask);
}

XGR_INLINE xgr_words xgr_first_lanes(size_t count) { return (xgr_words){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count; }

XGR_INLINE xgr_floats xgr_load_first(const float* from, size_t count, float filler) {
  return xgr_select(xgr_first_lanes(count), _mm256_maskload_ps(from, (__m256i)xgr_first_lanes(count)),
                    xgr_splat(filler));
}

XGR_INLINE float xgr_sum_lanes(xgr_floats x) {
  __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
  half += _mm_movehl_ps(half, half);
  return half[0] + half[1];
}

#else

#if XGR_SIMD_NEON
XGR_INLINE xgr_floats xgr_fma(xgr_floats a, xgr_floats b, xgr_floats c) { return vfmaq_f32(c, a, b); }
XGR_INLINE xgr_floats xgr_at_least(xgr_floats x, xgr_floats low) { return vmaxq_f32(x, low); }
XGR_INLINE xgr_floats xgr_at_most(xgr_floats x, xgr_floats high) { return vminq_f32(x, high); }
XGR_INLINE xgr_floats xgr_sqrt(xgr_floats x) { return vsqrtq_f32(x); }
XGR_INLINE xgr_words xgr_round_to_words(xgr_floats x) { return vcvtnq_s32_f32(x); }
XGR_INLINE float xgr_sum_lanes(xgr_floats x) { return vaddvq_f32(x); }
#elif XGR_SIMD_WASM
XGR_INLINE xgr_floats xgr_fma(xgr_floats a, xgr_floats b, xgr_floats c) { return a * b + c; }
XGR_INLINE xgr_floats xgr_at_least(xgr_floats x, xgr_floats low) {
  return (xgr_floats)wasm_f32x4_pmax((v128_t)x, (v128_t)low);
}
XGR_INLINE xgr_floats xgr_at_most(xgr_floats x, xgr_floats high) {
  return (xgr_floats)wasm_f32x4_pmin((v128_t)x, (v128_t)high);
}
XGR_INLINE xgr_floats xgr_sqrt(xgr_floats x) { return (xgr_floats)wasm_f32x4_sqrt((v128_t)x); }
XGR_INLINE xgr_words xgr_round_to_words(xgr_floats x) {
  return (xgr_words)wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_nearest((v128_t)x));
}
XGR_INLINE float xgr_sum_lanes(xgr_floats x) { return (x[0] + x[1]) + (x[2] + x[3]); }
#else
/* a * b + c, rounded once where the CPU can. */
XGR_INLINE xgr_floats xgr_fma(xgr_floats a, xgr_floats b, xgr_floats c) { return a * b + c; }

/* A NaN in x stays. The bound must not be one. */
XGR_INLINE xgr_floats xgr_at_least(xgr_floats x, xgr_floats low) { return x[0] < low[0] ? low : x; }
XGR_INLINE xgr_floats xgr_at_most(xgr_floats x, xgr_floats high) { return x[0] > high[0] ? high : x; }
XGR_INLINE xgr_floats xgr_sqrt(xgr_floats x) { return (xgr_floats){sqrtf(x[0])}; }

/* To nearest, ties to even. What does not fit gives some integer. */
XGR_INLINE xgr_words xgr_round_to_words(xgr_floats x) { return (xgr_words){(int32_t)lrintf(x[0])}; }
XGR_INLINE float xgr_sum_lanes(xgr_floats x) { return x[0]; }
#endif

XGR_INLINE xgr_floats xgr_select(xgr_words mask, xgr_floats a, xgr_floats b) {
  return (xgr_floats)((mask & (xgr_words)a) | (~mask & (xgr_words)b));
}

/* Reads only `count` floats, which is at most XGR_LANES. */
XGR_INLINE xgr_floats xgr_load_first(const float* from, size_t count, float filler) {
  xgr_floats values = xgr_splat(filler);
  for (size_t i = 0; i < XGR_LANES && i < count; i++) {
    values[i] = from[i];
  }
  return values;
}

#endif

/* sums + a b, for a tile that fills the registers. Left to itself GCC moves the sums from one register to another,
 * which costs a tenth of the speed. */
XGR_INLINE xgr_floats xgr_add_product(xgr_floats sums, xgr_floats a, xgr_floats b) {
#if XGR_SIMD_AVX2 || XGR_SIMD_AVX512
  __asm__ volatile("vfmadd231ps %1, %2, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#elif XGR_SIMD_NEON
  __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
#else
  return xgr_fma(a, b, sums);
#endif
}

#if XGR_SIMD_VNNI
/* Adds to each lane the four products of its unsigned bytes and its signed ones. */
XGR_INLINE xgr_words xgr_add_byte_products(xgr_words sums, xgr_words unsigned_bytes, xgr_words signed_bytes) {
#if XGR_SIMD_AVX512
  return (xgr_words)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)unsigned_bytes, (__m512i)signed_bytes);
#else
  return (xgr_words)_mm256_dpbusd_epi32((__m256i)sums, (__m256i)unsigned_bytes, (__m256i)signed_bytes);
#endif
}
#endif

/* AVX2's masked store is slow on AMD's cores, so it too goes through memory. */
XGR_INLINE void xgr_store_first(float* to, size_t count, xgr_floats values) {
#if XGR_SIMD_AVX512
  _mm512_mask_storeu_ps(to, xgr_first_lanes(count), values);
#else
  float lanes[XGR_LANES];
  xgr_store(lanes, values);
  XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) {
    if (i < count) {
      to[i] = lanes[i];
    }
  }
#endif
}

/* Steps through `count` floats, which are at least XGR_LANES, by whole vectors: the last overlaps the one before it.
 * After the last it gives `count`. */
XGR_INLINE size_t xgr_next_vector(size_t at, size_t count) {
  const size_t next = at + XGR_LANES;
  return next + XGR_LANES <= count || next == count ? next : count - XGR_LANES;
}

/* A whole vector, or its first `count` lanes if those are fewer. The other lanes load as 0. */
XGR_INLINE xgr_floats xgr_load_part(const float* from, size_t count) {
  return __builtin_expect(count >= XGR_LANES, 1) ? xgr_load(from) : xgr_load_first(from, count, 0);
}

XGR_INLINE void xgr_store_part(float* to, size_t count, xgr_floats values) {
  if (__builtin_expect(count >= XGR_LANES, 1)) {
    xgr_store(to, values);
  } else {
    xgr_store_first(to, count, values);
  }
}

/* Lane j of x[i] becomes lane i of x[j]. */
XGR_INLINE void xgr_transpose(xgr_floats* x) {
#if XGR_LANES > 1
  XGR_UNROLLED for (size_t round = 0; round < 2; round++) {
    xgr_floats y[XGR_LANES];
    XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i += 2) {
      const size_t from = i / 4 * 4 + i % 4 / 2;
#if XGR_SIMD_AVX512
      y[i] = _mm512_unpacklo_ps(x[from], x[from + 2]);
      y[i + 1] = _mm512_unpackhi_ps(x[from], x[from + 2]);
#elif XGR_SIMD_AVX2
      y[i] = _mm256_unpacklo_ps(x[from], x[from + 2]);
      y[i + 1] = _mm256_unpackhi_ps(x[from], x[from + 2]);
#else
      y[i] = __builtin_shufflevector(x[from], x[from + 2], 0, 4, 1, 5);
      y[i + 1] = __builtin_shufflevector(x[from], x[from + 2], 2, 6, 3, 7);
#endif
    }
    XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) { x[i] = y[i]; }
  }
#endif
#if XGR_SIMD_AVX512
  XGR_UNROLLED for (size_t i = 0; i < 4; i++) {
    const xgr_floats low[] = {_mm512_shuffle_f32x4(x[i], x[i + 4], 0x44),
                              _mm512_shuffle_f32x4(x[i + 8], x[i + 12], 0x44)};
    const xgr_floats high[] = {_mm512_shuffle_f32x4(x[i], x[i + 4], 0xEE),
                               _mm512_shuffle_f32x4(x[i + 8], x[i + 12], 0xEE)};
    x[i] = _mm512_shuffle_f32x4(low[0], low[1], 0x88);
    x[i + 4] = _mm512_shuffle_f32x4(low[0], low[1], 0xDD);
    x[i + 8] = _mm512_shuffle_f32x4(high[0], high[1], 0x88);
    x[i + 12] = _mm512_shuffle_f32x4(high[0], high[1], 0xDD);
  }
#elif XGR_SIMD_AVX2
  XGR_UNROLLED for (size_t i = 0; i < 4; i++) {
    const xgr_floats low = _mm256_insertf128_ps(x[i], _mm256_castps256_ps128(x[i + 4]), 1);
    x[i + 4] = _mm256_permute2f128_ps(x[i], x[i + 4], 0x31);
    x[i] = low;
  }
#endif
  (void)x;
}

/* Whether any lane's comparison held. */
XGR_INLINE bool xgr_any(xgr_words holds) {
#if XGR_SIMD_AVX512
  return _mm512_movepi32_mask((__m512i)holds) != 0;
#elif XGR_SIMD_AVX2
  return _mm256_movemask_ps((__m256)holds) != 0;
#elif XGR_SIMD_NEON
  return vminvq_s32(holds) != 0;
#elif XGR_SIMD_WASM
  return wasm_v128_any_true((v128_t)holds);
#else
  return holds[0] != 0;
#endif
}

/* Skips NaN, unless that is in the first lane. */
XGR_INLINE float xgr_largest_lane(xgr_floats x) {
  float largest = x[0];
  XGR_UNROLLED for (size_t i = 1; i < XGR_LANES; i++) { largest = x[i] > largest ? x[i] : largest; }
  return largest;
}

/* The same, faster, where a NaN may be skipped or returned. */
XGR_INLINE float xgr_max_lanes(xgr_floats x) {
#if XGR_SIMD_AVX512
  return _mm512_reduce_max_ps(x);
#elif XGR_SIMD_AVX2
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
#elif XGR_SIMD_NEON
  return vmaxvq_f32(x);
#else
  return xgr_largest_lane(x);
#endif
}

XGR_INLINE xgr_floats xgr_clamp(xgr_floats x, xgr_floats low, xgr_floats high) {
  return xgr_at_most(xgr_at_least(x, low), high);
}
XGR_INLINE xgr_floats xgr_abs(xgr_floats x) { return (xgr_floats)((xgr_words)x & INT32_MAX); }
XGR_INLINE xgr_floats xgr_with_sign(xgr_floats x, xgr_floats of) {
  return (xgr_floats)((xgr_words)xgr_abs(x) | ((xgr_words)of & INT32_MIN));
}

/* These two give NaN if either is. */
XGR_INLINE xgr_words xgr_is_nan(xgr_floats x) { return x != x; /* NOLINT(misc-redundant-expression) */ }
XGR_INLINE xgr_floats xgr_minimum(xgr_floats a, xgr_floats b) {
  return xgr_select(xgr_is_nan(b), b, xgr_at_most(a, b));
}
XGR_INLINE xgr_floats xgr_maximum(xgr_floats a, xgr_floats b) {
  return xgr_select(xgr_is_nan(b), b, xgr_at_least(a, b));
}

/* To nearest, ties to even. From 2^23 on every float is whole. */
XGR_INLINE xgr_floats xgr_round(xgr_floats x) {
#if XGR_SIMD_NEON
  return vrndnq_f32(x);
#else
  return xgr_select(xgr_abs(x) < 0x1p23F, xgr_with_sign(xgr_abs(x) + 0x1p23F - 0x1p23F, x), x);
#endif
}

XGR_INLINE xgr_floats xgr_to_floats(xgr_words x) { return __builtin_convertvector(x, xgr_floats); }

#endif
