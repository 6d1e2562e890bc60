/* linear and conv on the int8 matrix product. A convolution's row is the window of one output pixel. */
#include <string.h>

#include "kernels/gemm/gemm_i8.h"
#include "runners/tuned/gemm/int8.h"

enum {
  COLUMNS = XGR_GEMM_I8_COLUMNS,
  BLOCK_SIZE = 256 * 1024, /* Of prepared rows, which stay in the second-level cache. */
  GATHERED_ROWS = XGR_GEMM_I8_ROW_GROUP,
  SHORT_LINE = 32
};

static bool is_convolution(const xgr_call* call) { return call->inputs[XGR_WEIGHT]->shape.rank > 2; }

static uint32_t channel_axis(const xgr_call* call) {
  return !is_convolution(call) && ((const xgr_linear_params*)call->params)->input_major ? 1 : 0;
}

static size_t column_count(const xgr_call* call) {
  return (size_t)call->inputs[XGR_WEIGHT]->shape.dims[channel_axis(call)];
}

static size_t depth_of(const xgr_call* call) {
  return (size_t)xgr_array_count(call->inputs[XGR_WEIGHT]) / column_count(call);
}

static const char* declines_depth(const xgr_call* call) {
  return depth_of(call) <= XGR_GEMM_I8_MAX_DEPTH ? NULL : "a sum could overflow int32";
}

static const char* linear_declines(const xgr_call* call, const xgr_target* target) {
  const xgr_array* input = call->inputs[0];
  const xgr_array* output = call->outputs[0];
  const bool is_dynamic = xgr_array_is_quantized(input, XGR_QUANTIZED_PER_ROW) && input->quantization->row_rank == 1;
  const bool makes_floats = output->dtype == XGR_FLOAT32;
  if (!(is_dynamic && makes_floats) && !(xgr_is_static_int8(input) && (makes_floats || xgr_is_static_int8(output)))) {
    return "it is not from int8 to float32, nor static int8";
  }
  const char* reason = xgr_declines_int8_weights(call, channel_axis(call), target);
  return reason != NULL ? reason : declines_depth(call);
}

static const char* conv_declines(const xgr_call* call, const xgr_target* target) {
  if (((const xgr_conv_params*)call->params)->groups > 1) {
    return "it has groups";
  }
  const char* reason = xgr_declines_int8_convolution(call, 0, target);
  return reason != NULL ? reason : declines_depth(call);
}

static size_t packed_size(const xgr_call* call) {
  return xgr_divide_up(column_count(call), COLUMNS) * xgr_panel_i8_size(depth_of(call));
}

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const xgr_gemm_i8_kernels* kernels = xgr_gemm_i8_kernels_for(context->cpu);
  const int8_t* weights = call->inputs[XGR_WEIGHT]->data;
  const size_t columns = column_count(call);
  const size_t depth = depth_of(call);
  const bool input_major = channel_axis(call) == 1;
  memset(packed, 0, packed_size(call));
  for (size_t first = 0; first < columns; first += COLUMNS) {
    xgr_panel_i8* panel = (xgr_panel_i8*)((char*)packed + first / COLUMNS * xgr_panel_i8_size(depth));
    const size_t count = xgr_min_size(columns - first, COLUMNS);
    xgr_int8_channel_factors(call, first, count, panel->scales, panel->biases);
    for (size_t i = 0; i < count; i++) {
      xgr_panel_i8_set_column(panel, i, weights + (first + i) * (input_major ? 1 : depth), input_major ? columns : 1,
                              depth);
    }
    xgr_note_packed_rows(call, context, input_major ? 0 : count);
    if (kernels->arrange != NULL) {
      kernels->arrange(panel, depth);
    }
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const char* layout =
      xgr_gemm_i8_kernels_for(context->cpu)->arrange != NULL ? "panels of 16 int8 octets" : "panels of 16 int8 quads";
  return xgr_pack_int8_weights(call, context, xgr_layout_name(layout, channel_axis(call)), packed_size(call), pack,
                               result, error);
}

/* A thread's scratch has a block of prepared rows, and then a few gathered ones. */
typedef struct product_job {
  const xgr_invocation* step;
  const xgr_gemm_i8_kernels* kernels;
  size_t depth;
  xgr_split split;
  size_t gathered_offset, thread_size;
  bool gathers;
  xgr_geometry geometry;
} product_job;

static product_job make_job(const xgr_invocation* steps, size_t count) {
  const xgr_call* call = &steps->call;
  const size_t depth = depth_of(call);
  const xgr_gemm_i8_kernels* kernels = xgr_gemm_i8_kernels_for(steps->context->cpu);
  product_job job = {.step = steps,
                     .kernels = kernels,
                     .depth = depth,
                     .split = xgr_split_of(steps, count, kernels->tile_rows, depth, depth / 2 + COLUMNS)};
  if (is_convolution(call)) {
    job.geometry = xgr_conv_geometry(call);
    job.gathers = !xgr_geometry_is_pointwise(&job.geometry);
  }
  const size_t row_size = xgr_prepared_row_size(depth);
  const size_t most_rows = XGR_GEMM_I8_MAX_ROWS / kernels->tile_rows * kernels->tile_rows;
  xgr_split_rows(&job.split, xgr_min_size(BLOCK_SIZE / row_size + 1, most_rows), steps->context->pool);
  job.gathered_offset = job.split.block_rows * row_size;
  job.thread_size =
      xgr_round_up(job.gathered_offset + (job.gathers ? GATHERED_ROWS * depth + SHORT_LINE : 0), XGR_ALIGNMENT);
  return job;
}

/* For a window of short lines that is well inside the image. Each copy is of SHORT_LINE bytes, and the next overwrites
 * the excess. False if it does not apply. */
static bool gather_short_lines(const product_job* job, const xgr_pixel* pixel, int8_t* to) {
  const xgr_array* input = job->step->call.inputs[0];
  const xgr_window_axis* y = &job->geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &job->geometry.axes[XGR_WIDTH];
  const int64_t channels = xgr_shape_back(&input->shape, 1);
  const int64_t left = pixel->at[XGR_WIDTH] * x->stride - x->before;
  const int64_t top = pixel->at[XGR_HEIGHT] * y->stride - y->before;
  const int64_t line_size = x->input * channels;
  if (x->size * channels > SHORT_LINE || x->dilation != 1 || left < 0 || left + x->size > x->input || top < 0 ||
      top + xgr_window_extent(y) >= y->input || line_size < SHORT_LINE) {
    return false;
  }
  const int8_t* from = (const int8_t*)input->data + (pixel->image * y->input + top) * line_size + left * channels;
  const int64_t step = y->dilation * line_size;
  for (int64_t i = 0, lines = y->size, size = x->size * channels; i < lines; i++) {
    memcpy(to + i * size, from + i * step, SHORT_LINE);
  }
  return true;
}

/* Padding is the zero point. */
static void gather_window(const product_job* job, const xgr_pixel* pixel, int8_t* to) {
  const xgr_array* input = job->step->call.inputs[0];
  const xgr_window_axis* y = &job->geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &job->geometry.axes[XGR_WIDTH];
  const int64_t channels = xgr_shape_back(&input->shape, 1);
  const int64_t left = pixel->at[XGR_WIDTH] * x->stride - x->before;
  const int64_t run = x->dilation == 1 && left >= 0 && left + x->size <= x->input ? x->size : 1;
  const size_t run_size = (size_t)(run * channels);
  for (int64_t i = 0; i < y->size; i++) {
    const int64_t row = pixel->at[XGR_HEIGHT] * y->stride - y->before + i * y->dilation;
    for (int64_t j = 0; j < x->size; j += run, to += run_size) {
      const int64_t column = left + j * x->dilation;
      if (row >= 0 && row < y->input && column >= 0 && column < x->input) {
        memcpy(to, (const int8_t*)input->data + ((pixel->image * y->input + row) * x->input + column) * channels,
               run_size);
      } else {
        memset(to, input->quantization->zero_point, run_size);
      }
    }
  }
}

static void advance(const xgr_geometry* geometry, xgr_pixel* pixel) {
  for (size_t axis = XGR_WIDTH; axis >= XGR_HEIGHT; axis--) {
    if (++pixel->at[axis] < geometry->axes[axis].output) {
      return;
    }
    pixel->at[axis] = 0;
  }
  pixel->image++;
}

static void prepare_block(const product_job* job, size_t first, size_t count, char* scratch) {
  const xgr_array* input = job->step->call.inputs[0];
  const bool is_dynamic = xgr_array_is_quantized(input, XGR_QUANTIZED_PER_ROW);
  const xgr_row_quantization uniform = {input->quantization->zero_point, input->quantization->scale};
  xgr_rows_i8 rows = {count, job->depth, NULL, is_dynamic ? xgr_array_row_quantizations(input) + first : &uniform,
                      is_dynamic};
  if (!job->gathers) {
    rows.levels = (const int8_t*)input->data + first * job->depth;
    job->kernels->prepare(&rows, scratch);
    return;
  }
  int8_t* gathered = (int8_t*)scratch + job->gathered_offset;
  rows.levels = gathered;
  xgr_pixel pixel = xgr_output_pixel(&job->geometry, first);
  for (size_t done = 0; done < count; done += GATHERED_ROWS) {
    rows.count = xgr_min_size(count - done, GATHERED_ROWS);
    for (size_t r = 0; r < rows.count; r++, advance(&job->geometry, &pixel)) {
      if (!gather_short_lines(job, &pixel, gathered + r * job->depth)) {
        gather_window(job, &pixel, gathered + r * job->depth);
      }
    }
    job->kernels->prepare(&rows, scratch + done * xgr_prepared_row_size(job->depth));
  }
}

static void multiply_piece(const void* context, const xgr_piece* piece) {
  const product_job* job = context;
  const xgr_invocation* step = &job->step[piece->product];
  char* prepared = (char*)job->step->scratch + piece->thread * job->thread_size;
  xgr_gemm_i8 product = {.rows = piece->rows,
                         .columns = piece->columns,
                         .depth = job->depth,
                         .prepared = prepared,
                         .panels = (const char*)step->shared + piece->column / COLUMNS * xgr_panel_i8_size(job->depth)};
  if (step->call.outputs[0]->dtype == XGR_INT8) {
    product.levels = xgr_int8_output(step, piece->row, piece->column);
  } else {
    xgr_output_f32 whole = xgr_output_of(step);
    whole.bias = NULL; /* It is in the panels. */
    product.floats = xgr_output_from(&whole, piece->row, piece->column);
  }
  if (piece->has_new_rows) {
    prepare_block(job, piece->row, piece->rows, prepared);
  }
  job->kernels->multiply(&product);
}

static size_t scratch_size(const xgr_invocation* steps, size_t count) {
  return xgr_pool_thread_count(steps->context->pool) * make_job(steps, count).thread_size;
}

static void multiply(const xgr_invocation* steps, size_t count) {
  const product_job job = make_job(steps, count);
  xgr_run_pieces(steps->context->pool, &job.split, multiply_piece, &job);
}

const xgr_kernel xgr_linear_i8_kernel = {.name = "gemm_i8",
                                         .in_place_inputs = 1U << XGR_RESIDUAL,
                                         .declines = linear_declines,
                                         .set_up = set_up,
                                         XGR_PRODUCT(scratch_size, multiply)};

const xgr_kernel xgr_conv_i8_kernel = {.name = "gemm_i8",
                                       .in_place_inputs = 1U << XGR_RESIDUAL,
                                       .spaces_rows = true,
                                       .declines = conv_declines,
                                       .set_up = set_up,
                                       XGR_PRODUCT(scratch_size, multiply)};
