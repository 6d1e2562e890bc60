/* conv with narrow groups. Each thread lists the pixels under the taps of a block of outputs, once for all groups, and
 * the products read the image through that list. */
#include <string.h>

#include "kernels/conv/taps_f32.h"
#include "runners/tuned/conv/conv_f32.h"

/* Wider groups repay gathering. A group of fewer channels would spend its time on the list. */
enum { MOST_COLUMNS = 2 * XGR_GEMM_COLUMNS, LEAST_CHANNELS = 8, ROW_UNIT = 24, BLOCK_ROWS = 4 * ROW_UNIT };

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_kernel.declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  const xgr_matrix_f32 weights = xgr_group_weights(call, 0);
  const size_t channels = (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1);
  const bool suits = xgr_group_count(call) > 1 && weights.columns <= MOST_COLUMNS && channels >= LEAST_CHANNELS &&
                     weights.depth > channels;
  return suits ? NULL : "it is not a window over narrow groups";
}

typedef struct job {
  const xgr_invocation* step;
  xgr_geometry geometry;
  xgr_split split;
  size_t groups, channels, taps;
  size_t list_size, thread_size; /* In bytes. A thread's scratch is its list, and then a pixel of zeros. */
} job;

static job job_of(const xgr_invocation* step) {
  const xgr_matrix_f32 weights = xgr_group_weights(&step->call, 0);
  job j = {.step = step,
           .geometry = xgr_conv_geometry(&step->call),
           .groups = xgr_group_count(&step->call),
           .channels = (size_t)xgr_shape_back(&step->call.inputs[XGR_WEIGHT]->shape, 1)};
  j.taps = weights.depth / j.channels;
  j.split = xgr_split_of(step, 1, ROW_UNIT, weights.depth, weights.depth * weights.columns / XGR_GEMM_COLUMNS);
  j.split.columns[0] = j.groups * weights.columns;
  j.split.column_unit = weights.columns;
  j.split.tile_units = 1;
  xgr_split_rows(&j.split, BLOCK_ROWS, step->context->pool);
  j.list_size = xgr_round_up(j.split.block_rows * j.taps * sizeof(float*), XGR_ALIGNMENT);
  j.thread_size = j.list_size + xgr_round_up(j.groups * j.channels * sizeof(float), XGR_ALIGNMENT);
  return j;
}

static size_t scratch_size(const xgr_invocation* step, size_t count) {
  (void)count;
  return xgr_pool_thread_count(step->context->pool) * job_of(step).thread_size;
}

typedef struct listing {
  const float* image;
  size_t pixel_size;
  const float** taps;
} listing;

static void list_tap(void* context, size_t tap, size_t input_pixel) {
  const listing* l = context;
  l->taps[tap] = l->image + input_pixel * l->pixel_size;
}

static void list_pixels(const job* j, const xgr_piece* piece, const float** pixels) {
  listing l = {xgr_floats_of(j->step->call.inputs[0]), j->groups * j->channels, pixels};
  const float* zeros = memset((char*)pixels + j->list_size, 0, l.pixel_size * sizeof(float));
  for (size_t i = 0; i < piece->rows * j->taps; i++) {
    pixels[i] = zeros;
  }
  for (size_t row = 0; row < piece->rows; row++, l.taps += j->taps) {
    xgr_visit_taps(&j->geometry, piece->row + row, list_tap, &l);
  }
}

static void convolve_piece(const void* context, const xgr_piece* piece) {
  const job* j = context;
  const float** pixels = (const float**)((char*)j->step->scratch + piece->thread * j->thread_size);
  if (piece->has_new_rows) {
    list_pixels(j, piece, pixels);
  }
  const xgr_output_f32 whole = xgr_output_of(j->step);
  const size_t columns = j->split.column_unit;
  const size_t packed_count = xgr_gemm_packed_count(j->taps * j->channels, columns);
  for (size_t group = piece->column / columns; group < (piece->column + piece->columns) / columns; group++) {
    xgr_taps_f32_kernels_for(j->step->context->cpu)
        ->multiply(&(xgr_taps_f32){piece->rows, columns, j->taps, j->channels, pixels, group * j->channels,
                                   (const float*)j->step->shared + group * packed_count,
                                   xgr_output_from(&whole, piece->row, group * columns)});
  }
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const job j = job_of(step);
  xgr_run_pieces(step->context->pool, &j.split, convolve_piece, &j);
}

const xgr_kernel xgr_grouped_conv_f32_kernel = {.name = "grouped_conv_f32",
                                                .in_place_inputs = 1U << XGR_RESIDUAL,
                                                .spaces_rows = true,
                                                .declines = declines,
                                                .set_up = xgr_set_up_groups,
                                                XGR_PRODUCT(scratch_size, convolve)};
