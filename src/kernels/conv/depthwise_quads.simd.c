/* A slab is one vector of bytes, and four of quads. Interleaving works within each 16 bytes, and narrowing undoes the
 * order that this leaves, so only the packing knows of it. */
#include "kernels/conv/depthwise_quads.h"

#include "core/numbers.h"
#include "kernels/vector/quads.h"

#if XGR_SIMD_VNNI

#include "kernels/vector/slabs.h"

enum { QUAD = 4, SLAB = QUAD * XGR_LANES, RUN = 16 };

typedef struct packed_slab {
  int32_t starts[SLAB];
  float scales[SLAB], biases[SLAB];
  int8_t taps[][SLAB][QUAD]; /* For each four lines, and each column. */
} packed_slab;

static void pack(const xgr_quads_filter* filter, void* packed) {
  packed_slab* slab = memset(packed, 0, xgr_packed_quads_size(SLAB, filter->height, filter->width));
  for (size_t c = 0; c < filter->channels; c++) {
    const size_t place = c % 16 / QUAD * XGR_LANES + c / 16 * QUAD + c % QUAD;
    slab->scales[place] = filter->scales[c];
    slab->biases[place] = filter->biases[c];
    for (size_t tap = 0; tap < filter->height * filter->width; tap++) {
      const size_t y = tap / filter->width;
      const int8_t weight = filter->weights[tap * filter->pixel_stride + c];
      slab->taps[y / QUAD * filter->width + tap % filter->width][place][y % QUAD] = weight;
      slab->starts[place] -= weight * (filter->zero_point + XGR_ROW_LEVEL_OFFSET);
    }
  }
}

typedef xgr_quads column[QUAD];

#define EACH_OF_FOUR(i) XGR_UNROLLED for (size_t i = 0; i < QUAD; i++)

/* Fills `count` columns from pixel `first` on, out of up to four lines. */
XGR_INLINE void interleave_lines(const xgr_depthwise_quads_row* r, size_t top, size_t height, size_t channel,
                                 int64_t first, size_t count, column* columns) {
  const size_t lanes = r->channels - channel;
  const xgr_slab_bytes padding = (xgr_slab_bytes){0} + (uint8_t)(r->zero_point + XGR_ROW_LEVEL_OFFSET);
  for (size_t i = 0, x = (size_t)first; i < count; i++, x++) {
    xgr_slab_bytes lines[QUAD];
    EACH_OF_FOUR(y) {
      lines[y] = y < height && x < r->input_width && r->lines[top + y] != NULL
                     ? xgr_load_slab(r->lines[top + y] + x * r->channels + channel, lanes) ^ XGR_ROW_LEVEL_OFFSET
                     : padding;
    }
    xgr_interleave_slabs(lines, columns[i]);
  }
}

XGR_INLINE void convolve_slab(const xgr_depthwise_quads_row* r, size_t channel, const packed_slab* slab) {
  column columns[XGR_QUADS_MOST_HEIGHT / QUAD][(RUN - 1) * XGR_QUADS_MOST_STRIDE + XGR_QUADS_MOST_WIDTH];
  const size_t groups = xgr_divide_up(r->height, QUAD);
  for (size_t first = 0; first < r->count; first += RUN) {
    const size_t count = xgr_min_size(r->count - first, RUN);
    for (size_t g = 0; g < groups; g++) {
      interleave_lines(r, g * QUAD, r->height - g * QUAD, channel, (int64_t)(first * r->stride) - r->before,
                       (count - 1) * r->stride + r->width, columns[g]);
    }
    for (size_t i = 0; i < count; i++) {
      xgr_sums sums[QUAD];
      xgr_floats values[QUAD];
      EACH_OF_FOUR(v) { sums[v] = xgr_load_sums(slab->starts + v * XGR_LANES); }
      for (size_t g = 0; g < groups; g++) {
        _Pragma("GCC unroll 3") for (size_t x = 0; x < r->width; x++) {
          EACH_OF_FOUR(v) {
            sums[v] = xgr_add_quad_products(sums[v], columns[g][i * r->stride + x][v],
                                            xgr_load_quads(slab->taps[g * r->width + x][v * XGR_LANES]));
          }
        }
      }
      EACH_OF_FOUR(v) {
        values[v] = xgr_fma(xgr_to_floats((xgr_words)sums[v]), xgr_load(slab->scales + v * XGR_LANES),
                            xgr_load(slab->biases + v * XGR_LANES));
      }
      xgr_store_slab(r->output + (first + i) * r->channels + channel, r->channels - channel,
                     xgr_narrow_to_slab(values, r->levels));
    }
  }
}

/* A copy of the filter that nothing else can write stays in registers. */
static __attribute__((noinline)) void convolve_three_by_three(xgr_depthwise_quads_row r, size_t channel,
                                                              const void* slab) {
  union {
    packed_slab slab;
    xgr_words room[(3 + 3) * QUAD];
  } own;
  memcpy(&own, slab, sizeof own);
  r.height = r.width = 3;
  convolve_slab(&r, channel, &own.slab);
}

static void convolve(const xgr_depthwise_quads_row* row) {
  const xgr_depthwise_quads_row r = *row;
  const char* slab = r.slabs;
  for (size_t channel = 0; channel < r.channels;
       channel += SLAB, slab += xgr_packed_quads_size(SLAB, r.height, r.width)) {
    if (r.height == 3 && r.width == 3) {
      convolve_three_by_three(r, channel, slab);
    } else {
      convolve_slab(&r, channel, (const packed_slab*)slab);
    }
  }
}

const xgr_depthwise_quads_kernels XGR_VARIANT(xgr_depthwise_quads_kernels) = {SLAB, pack, convolve};

#else

const xgr_depthwise_quads_kernels XGR_VARIANT(xgr_depthwise_quads_kernels) = {0};

#endif
