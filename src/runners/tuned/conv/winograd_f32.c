/* A conv whose last two dims are 3x3 with stride 1, by Winograd's method (kernels/conv/winograd_f32.h). The squares of
 * outputs are the rows of one matrix product for each position. A thread transforms a block of squares, and then
 * multiplies and finishes it for one band of output channels at a time. The weights are [band][position][panel], the
 * order in which they are read.
 *
 * For side 4, transformed weights are four times as large. Where that would make many, they are kept as panels of taps,
 * and each run transforms them a little at a time in its cache. That costs about what reading them from memory would.
 */
#include "kernels/conv/winograd_f32.h"

#include <string.h>

#include "core/numbers.h"
#include "runners/tuned/conv/conv_f32.h"

enum {
  BAND = 4 * XGR_GEMM_COLUMNS,
  LEAST_CHANNELS = XGR_WINOGRAD_LEAST_CHANNELS, /* With fewer, the transforms cost what the products save. */
  LEAST_ROWS = 10, /* A product with fewer rows takes as long as this, to read its weights. */
  LINE_FLOATS = 16,
  MOST_PLANES = 7,
  MOST_KEPT_FLOATS = 768 * 1024,
  BLOCK_CHANNELS = 64 /* Of taps that are transformed at once. */
};

typedef struct winograd_weights {
  size_t side;
  bool are_taps;
  const void* panels;
} winograd_weights;

static size_t output_channels(const xgr_call* call) { return (size_t)call->inputs[XGR_WEIGHT]->shape.dims[0]; }
static size_t input_channels(const xgr_call* call) {
  return (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1);
}
static size_t depth_of(const xgr_call* call) { return xgr_group_weights(call, 0).depth / 9; }

/* A side of 1 stands for the direct form. */
static size_t cost_of_side(const xgr_shape* output, size_t side) {
  const size_t squares =
      xgr_divide_up((size_t)xgr_shape_back(output, 3), side) * xgr_divide_up((size_t)xgr_shape_back(output, 2), side);
  const int64_t planes = xgr_max_int(xgr_shape_product(output, 0, output->rank - 3), 1);
  const size_t rows = xgr_min_size(squares, 1U << 20) * (size_t)xgr_min_int(planes, LEAST_ROWS);
  return xgr_winograd_positions(side) * xgr_max_size(rows, LEAST_ROWS);
}

/* Where the image's size is unknown, a layer with very many channels is taken to be a late one, with a small image. */
static size_t best_side(const xgr_call* call) {
  const xgr_shape* output = &call->outputs[0]->shape;
  if (xgr_shape_back(output, 3) == XGR_UNKNOWN || xgr_shape_back(output, 2) == XGR_UNKNOWN) {
    return xgr_min_size(input_channels(call), output_channels(call)) > 384 ? 2 : 4;
  }
  size_t best = 1;
  for (size_t side = 2; side <= 4; side += 2) {
    best = cost_of_side(output, side) < cost_of_side(output, best) ? side : best;
  }
  return best;
}

static bool is_plain_window(const xgr_window_axis* axis) {
  return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = target->avoids_winograd ? "use_winograd is false" : xgr_conv_f32_declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  if (geometry.axes[XGR_DEPTH].size > MOST_PLANES || ((const xgr_conv_params*)call->params)->groups > 1 ||
      !is_plain_window(&geometry.axes[XGR_HEIGHT]) || !is_plain_window(&geometry.axes[XGR_WIDTH])) {
    return "it is not a plain 3x3 convolution";
  }
  const bool pays = xgr_min_size(input_channels(call), output_channels(call)) >= LEAST_CHANNELS && best_side(call) > 1;
  return pays ? NULL : "it is too small to repay the transforms";
}

/* The taps of one plane of the window, from an output channel on. */
static const float* filter_from(const xgr_call* call, size_t column, size_t first_channel) {
  return xgr_floats_of(call->inputs[XGR_WEIGHT]) + 9 * (column * depth_of(call) + first_channel);
}

static void transform_filter(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const size_t side = best_side(call);
  const size_t depth = depth_of(call);
  const size_t outputs = output_channels(call);
  for (size_t column = 0; column < outputs; column += XGR_GEMM_COLUMNS) {
    const size_t band = column / BAND * BAND;
    float* panel = (float*)packed + (band * xgr_winograd_positions(side) + column - band) * depth;
    for (size_t first = 0; first < depth; first += input_channels(call)) {
      xgr_winograd_f32_kernels_for(context->cpu)
          ->transform_filter(side, filter_from(call, column, first), xgr_min_size(outputs - column, XGR_GEMM_COLUMNS),
                             9 * depth, input_channels(call), panel + first * XGR_GEMM_COLUMNS,
                             xgr_gemm_packed_count(depth, xgr_min_size(outputs - band, BAND)));
    }
    xgr_note_packed_rows(call, context, XGR_GEMM_COLUMNS);
  }
}

static void pack_taps(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const size_t channels = input_channels(call);
  const size_t depth = depth_of(call);
  const size_t outputs = output_channels(call);
  for (size_t column = 0; column < outputs; column += XGR_GEMM_COLUMNS) {
    float* panel = memset((float*)packed + column * 9 * depth, 0, depth * XGR_WINOGRAD_TAP_FLOATS * sizeof(float));
    for (size_t first = 0; first < depth; first += channels) {
      for (size_t tap = 0; tap < 9; tap++) {
        const xgr_matrix_f32 taps = {filter_from(call, column, first) + tap * channels, channels,
                                     xgr_min_size(outputs - column, XGR_GEMM_COLUMNS), 1, 9 * (int64_t)depth};
        xgr_row_transfers_for(context->cpu)
            ->copy(&taps, panel + first * XGR_WINOGRAD_TAP_FLOATS + tap * XGR_GEMM_COLUMNS, XGR_WINOGRAD_TAP_FLOATS);
      }
    }
    xgr_note_packed_rows(call, context, XGR_GEMM_COLUMNS);
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  winograd_weights* weights = xgr_region_allocate(context->region, 1, sizeof *weights);
  if (weights == NULL) {
    return xgr_out_of_memory(error);
  }
  weights->side = best_side(call);
  result->shared = weights;
  result->packed_inputs = 1U << XGR_WEIGHT;
  const size_t position_count = xgr_gemm_packed_count(depth_of(call), output_channels(call));
  const size_t count = xgr_winograd_positions(weights->side) * position_count;
  weights->are_taps = weights->side == 4 && count > MOST_KEPT_FLOATS;
  if (weights->are_taps) {
    return xgr_pack_weights(call, context, xgr_layout_name("panels of 9 taps", 0), result->packed_inputs,
                            9 * position_count * sizeof(float), pack_taps, &weights->panels, error);
  }
  return xgr_pack_weights(call, context, xgr_layout_name("Winograd bands of 64 floats", (int64_t)weights->side),
                          result->packed_inputs, count * sizeof(float), transform_filter, &weights->panels, error);
}

/* A thread's scratch holds any weights that it transforms, the inputs [position][square][depth], the sums
 * [position][square][BAND], a pixel of zeros, and whether each square is even. Positions are an odd number of cache
 * lines apart, so that they fall into different sets. */
typedef struct winograd_job {
  const xgr_invocation* step;
  const xgr_winograd_f32_kernels* kernels;
  size_t side, channels, depth; /* The last is the channels of all the planes of a window. */
  xgr_window_axis z, y, x;
  size_t squares_down, squares_across;
  xgr_split split;
  size_t weight_stride, row_stride, input_stride, sum_stride, thread_floats; /* The first is 0 unless they are taps. */
} winograd_job;

static size_t odd_lines(size_t floats) { return (xgr_divide_up(floats, LINE_FLOATS) | 1U) * LINE_FLOATS; }

/* Small weights stay in the caches beside a short block. Large ones come from memory for each block. */
static size_t best_block_rows(const xgr_call* call) {
  return (size_t)XGR_GEMM_ROWS * (depth_of(call) * output_channels(call) <= (size_t)96 * 96 ? 3 : 9);
}

static winograd_job plan_job(const xgr_invocation* step) {
  const xgr_call* call = &step->call;
  const xgr_geometry geometry = xgr_conv_geometry(call);
  winograd_job job = {.step = step,
                      .kernels = xgr_winograd_f32_kernels_for(step->context->cpu),
                      .side = ((const winograd_weights*)step->shared)->side,
                      .channels = input_channels(call),
                      .depth = depth_of(call),
                      .z = geometry.axes[XGR_DEPTH],
                      .y = geometry.axes[XGR_HEIGHT],
                      .x = geometry.axes[XGR_WIDTH]};
  job.squares_down = xgr_divide_up((size_t)job.y.output, job.side);
  job.squares_across = xgr_divide_up((size_t)job.x.output, job.side);
  job.split = (xgr_split){
      .rows = (size_t)(call->outputs[0]->shape.dims[0] * job.z.output) * job.squares_down * job.squares_across,
      .row_unit = XGR_GEMM_ROWS,
      .columns = {output_channels(call)},
      .column_unit = BAND,
      .depth = job.depth,
      .cost = job.depth * BAND};
  if (((const winograd_weights*)step->shared)->are_taps) { /* Those can be read by halves of a band. */
    job.split.tile_units = 2;
    job.split.column_unit /= 2;
    job.split.cost /= 2;
  }
  xgr_split_rows(&job.split, best_block_rows(call), step->context->pool);
  job.row_stride = xgr_round_up(job.depth, LINE_FLOATS);
  job.input_stride = odd_lines(job.split.block_rows * job.row_stride);
  job.sum_stride = odd_lines(job.split.block_rows * BAND);
  job.weight_stride = ((const winograd_weights*)step->shared)->are_taps ? odd_lines((size_t)BLOCK_CHANNELS * BAND) : 0;
  job.thread_floats = (job.side + 2) * job.weight_stride +
                      xgr_winograd_positions(job.side) * (job.input_stride + job.sum_stride) + job.row_stride +
                      xgr_round_up(job.split.block_rows, LINE_FLOATS);
  return job;
}

/* The first output of a square. Planes count through the batch. */
typedef struct corner {
  int64_t plane, y, x;
} corner;

static corner corner_of(const winograd_job* job, size_t square) {
  const size_t row = square / job->squares_across;
  return (corner){(int64_t)(row / job->squares_down), (int64_t)(row % job->squares_down * job->side),
                  (int64_t)(square % job->squares_across * job->side)};
}

typedef struct thread_scratch {
  float *weights, *inputs, *sums, *zeros;
  bool* is_even;
} thread_scratch;

static thread_scratch scratch_of(const winograd_job* job, size_t thread) {
  thread_scratch own = {.weights = (float*)job->step->scratch + thread * job->thread_floats};
  own.inputs = own.weights + (job->side + 2) * job->weight_stride;
  own.sums = own.inputs + xgr_winograd_positions(job->side) * job->input_stride;
  own.zeros = own.sums + xgr_winograd_positions(job->side) * job->sum_stride;
  own.is_even = (bool*)(own.zeros + job->row_stride);
  return own;
}

/* How many outputs of a square that starts at `first` are on the image. */
static size_t extent_from(const winograd_job* job, const xgr_window_axis* axis, int64_t first) {
  return xgr_min_size((size_t)(axis->output - first), job->side);
}

static void find_patch(const winograd_job* job, corner at, int64_t tap, const float* zeros,
                       xgr_winograd_patch* out_patch) {
  const float* image = job->step->call.inputs[0]->data;
  const int64_t z = at.plane % job->z.output * job->z.stride + tap * job->z.dilation - job->z.before;
  const int64_t plane = at.plane / job->z.output * job->z.input + z;
  const int64_t height = z >= 0 && z < job->z.input ? job->y.input : 0;
  const int64_t top = at.y - job->y.before;
  const int64_t left = at.x - job->x.before;
  const float** pixel = out_patch->pixels;
  for (int64_t y = top; y < top + (int64_t)job->side + 2; y++) {
    for (int64_t x = left; x < left + (int64_t)job->side + 2; x++) {
      const bool is_inside = y >= 0 && y < height && x >= 0 && x < job->x.input;
      *pixel++ = is_inside ? image + (size_t)((plane * height + y) * job->x.input + x) * job->channels : zeros;
    }
  }
  out_patch->channels = job->channels;
  out_patch->height = extent_from(job, &job->y, at.y);
  out_patch->width = extent_from(job, &job->x, at.x);
}

static const float* panels_of(const winograd_job* job, xgr_piece band) {
  const float* panels = ((const winograd_weights*)job->step->shared)->panels;
  return panels + band.column * (job->weight_stride > 0 ? 9 : xgr_winograd_positions(job->side)) * job->depth;
}

static void multiply_band(const winograd_job* job, xgr_piece band, const thread_scratch* own) {
  xgr_gemm_f32 product = {.rows = band.rows,
                          .columns = xgr_round_up(band.columns, XGR_GEMM_COLUMNS),
                          .depth = job->depth,
                          .a_stride = job->row_stride,
                          .panel_stride = job->depth * XGR_GEMM_COLUMNS,
                          .out.stride = BAND};
  for (size_t position = 0; position < xgr_winograd_positions(job->side); position++) {
    product.a = own->inputs + position * job->input_stride;
    product.b = panels_of(job, band) + position * product.columns * job->depth;
    product.out.data = own->sums + position * job->sum_stride;
    xgr_gemm_f32_kernels_for(job->step->context->cpu)->multiply(&product);
  }
}

/* One row of positions of one block of channels. It fetches its share of the taps that come next. */
static void multiply_by_taps(const winograd_job* job, xgr_piece band, const thread_scratch* own, size_t channel,
                             size_t y) {
  const size_t panel_floats = job->depth * XGR_WINOGRAD_TAP_FLOATS;
  const float* taps = panels_of(job, band) + channel * XGR_WINOGRAD_TAP_FLOATS;
  xgr_gemm_f32 product = {.rows = band.rows,
                          .columns = xgr_round_up(band.columns, XGR_GEMM_COLUMNS),
                          .depth = xgr_min_size(job->depth - channel, BLOCK_CHANNELS),
                          .a_stride = job->row_stride,
                          .panel_stride = (size_t)BLOCK_CHANNELS * XGR_GEMM_COLUMNS,
                          .out = {.stride = BAND, .residual_stride = BAND}};
  for (size_t panel = 0; panel * XGR_GEMM_COLUMNS < band.columns; panel++) {
    job->kernels->transform_taps(y, taps + panel * panel_floats, product.depth,
                                 own->weights + panel * product.panel_stride, job->weight_stride);
  }
  const bool is_last = channel + product.depth == job->depth;
  const uintptr_t next = (uintptr_t)(taps + product.depth * XGR_WINOGRAD_TAP_FLOATS) +
                         (is_last ? BAND / XGR_GEMM_COLUMNS - 1 : 0) * panel_floats * sizeof(float);
  const size_t share = XGR_WINOGRAD_TAP_FLOATS * sizeof(float) / xgr_winograd_positions(job->side);
  for (size_t x = 0, position = y * (job->side + 2); x < job->side + 2; x++, position++) {
    product.a = own->inputs + position * job->input_stride + channel;
    product.b = own->weights + x * job->weight_stride;
    product.out.data = own->sums + position * job->sum_stride;
    product.out.residual = channel > 0 ? product.out.data : NULL;
    xgr_gemm_f32_kernels_for(job->step->context->cpu)
        ->multiply_before(&product, &(xgr_upcoming_panels){next + position * share * BLOCK_CHANNELS,
                                                           panel_floats * sizeof(float), share});
  }
}

static void multiply_band_by_taps(const winograd_job* job, xgr_piece band, const thread_scratch* own) {
  for (size_t channel = 0; channel < job->depth; channel += BLOCK_CHANNELS) {
    for (size_t y = 0; y < job->side + 2; y++) {
      multiply_by_taps(job, band, own, channel, y);
    }
  }
}

static void finish_band(const winograd_job* job, xgr_piece band, const thread_scratch* own) {
  const xgr_output_f32 whole = xgr_output_of(job->step);
  for (size_t row = 0; row < band.rows; row++) {
    const corner at = corner_of(job, band.row + row);
    const size_t pixel = (size_t)((at.plane * job->y.output + at.y) * job->x.output + at.x);
    const xgr_winograd_square square = {.sums = own->sums + row * BAND,
                                        .position_stride = job->sum_stride,
                                        .height = extent_from(job, &job->y, at.y),
                                        .width = extent_from(job, &job->x, at.x),
                                        .channels = band.columns,
                                        .out = xgr_output_from(&whole, pixel, band.column),
                                        .image_width = (size_t)job->x.output};
    if (own->is_even[row]) {
      job->kernels->transform_output(job->side, &square);
    } else {
      xgr_winograd_patch patches[MOST_PLANES];
      for (int64_t tap = 0; tap < job->z.size; tap++) {
        find_patch(job, at, tap, own->zeros, &patches[tap]);
      }
      job->kernels->convolve_directly(job->side, patches, (size_t)job->z.size, panels_of(job, band),
                                      job->weight_stride > 0 ? 0 : xgr_gemm_packed_count(job->depth, band.columns),
                                      &square);
    }
  }
}

/* Squares that lie side by side go together, which spreads the cost of interpreting the function. */
static void apply_function(const winograd_job* job, xgr_piece band) {
  const xgr_output_f32 whole = xgr_output_of(job->step);
  const xgr_output_f32 out = xgr_output_from(&whole, 0, band.column);
  for (size_t square = band.row, count = 0; whole.function != NULL && square < band.row + band.rows; square += count) {
    const corner at = corner_of(job, square);
    count = xgr_min_size(band.row + band.rows - square, job->squares_across - square % job->squares_across);
    for (int64_t y = at.y; y < at.y + (int64_t)extent_from(job, &job->y, at.y); y++) {
      xgr_apply_function(&out, (size_t)((at.plane * job->y.output + y) * job->x.output + at.x),
                         xgr_min_size(count * job->side, (size_t)(job->x.output - at.x)), band.columns);
    }
  }
}

/* False if it is uneven in any plane. */
static bool transform_square(const winograd_job* job, corner at, const float* zeros, float* rows) {
  bool is_even = true;
  for (int64_t tap = 0; tap < job->z.size; tap++, rows += job->channels) {
    xgr_winograd_patch patch;
    find_patch(job, at, tap, zeros, &patch);
    is_even &= job->kernels->transform_input(job->side, &patch, rows, job->input_stride);
  }
  return is_even;
}

static void convolve_piece(const void* context, const xgr_piece* piece) {
  const winograd_job* job = context;
  const thread_scratch own = scratch_of(job, piece->thread);
  memset(own.zeros, 0, job->depth * sizeof *own.zeros);
  for (size_t row = 0; piece->has_new_rows && row < piece->rows; row++) {
    own.is_even[row] =
        transform_square(job, corner_of(job, piece->row + row), own.zeros, own.inputs + row * job->row_stride);
  }
  for (size_t done = 0; done < piece->columns; done += BAND) {
    xgr_piece band = *piece;
    band.column += done;
    band.columns = xgr_min_size(piece->columns - done, BAND);
    (job->weight_stride > 0 ? multiply_band_by_taps : multiply_band)(job, band, &own);
    finish_band(job, band, &own);
    apply_function(job, band);
  }
}

static size_t scratch_size(const xgr_invocation* step, size_t count) {
  (void)count;
  return xgr_pool_thread_count(step->context->pool) * plan_job(step).thread_floats * sizeof(float);
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const winograd_job job = plan_job(step);
  xgr_run_pieces(step->context->pool, &job.split, convolve_piece, &job);
}

const xgr_kernel xgr_winograd_f32_kernel = {.name = "winograd_f32",
                                            .in_place_inputs = 1U << XGR_RESIDUAL,
                                            .spaces_rows = true,
                                            .declines = declines,
                                            .set_up = set_up,
                                            XGR_PRODUCT(scratch_size, convolve)};
