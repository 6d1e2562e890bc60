/* conv as a matrix product, whose rows are the output's pixels and whose depth is a group's channels under each tap. A
 * pointwise one multiplies the image where it is. For any other, each thread gathers a block of rows at a time. */
#include "runners/tuned/conv/conv_f32.h"

#include <string.h>

#include "core/numbers.h"

const char* xgr_conv_f32_declines(const xgr_call* call, const xgr_target* target) {
  const xgr_array* filter = call->inputs[XGR_WEIGHT];
  return !filter->is_constant           ? "the filter is not a constant"
         : xgr_array_count(filter) == 0 ? "the filter is empty"
                                        : xgr_declines_float32_product(call, target);
}

xgr_matrix_f32 xgr_group_weights(const xgr_call* call, size_t group) {
  const xgr_array* filter = call->inputs[XGR_WEIGHT];
  const size_t depth = (size_t)xgr_shape_product(&filter->shape, 1, filter->shape.rank);
  const size_t columns = (size_t)filter->shape.dims[0] / xgr_group_count(call);
  return (xgr_matrix_f32){group > 0 ? xgr_floats_of(filter) + group * columns * depth : filter->data, depth, columns, 1,
                          (int64_t)depth};
}

static size_t packed_group_count(const xgr_call* call) {
  const xgr_matrix_f32 weights = xgr_group_weights(call, 0);
  return xgr_gemm_packed_count(weights.depth, weights.columns);
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_declines(call, target);
  const bool is_narrow =
      reason == NULL && xgr_group_count(call) > 1 && xgr_group_weights(call, 0).columns < XGR_GEMM_COLUMNS;
  return is_narrow ? "a group's outputs do not fill a panel" : reason;
}

static void pack_groups(const xgr_call* call, const xgr_load_context* context, void* packed) {
  for (size_t group = 0; group < xgr_group_count(call); group++) {
    const xgr_matrix_f32 weights = xgr_group_weights(call, group);
    xgr_gemm_f32_kernels_for(context->cpu)->pack(&weights, 1, (float*)packed + group * packed_group_count(call));
  }
}

xgr_status xgr_set_up_groups(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                             xgr_error* error) {
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(call, context,
                          xgr_layout_name("groups of panels of 16 floats", (int64_t)xgr_group_count(call)),
                          result->packed_inputs, xgr_group_count(call) * packed_group_count(call) * sizeof(float),
                          pack_groups, &result->shared, error);
}

xgr_conv_pixels xgr_conv_pixels_make(const xgr_invocation* step, size_t most_rows) {
  const xgr_call* call = &step->call;
  const xgr_matrix_f32 weights = xgr_group_weights(call, 0);
  xgr_conv_pixels job = {.step = step,
                         .gather = xgr_gather_f32_kernels_for(step->context->cpu),
                         .geometry = xgr_conv_geometry(call),
                         .groups = xgr_group_count(call),
                         .channels = (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1),
                         .depth = weights.depth,
                         .columns = weights.columns};
  job.multiplies_image = xgr_geometry_is_pointwise(&job.geometry);
  /* Gathered rows are kept from falling into the same few sets of the cache. */
  job.row_stride = job.multiplies_image ? job.groups * job.channels
                                        : xgr_round_up(weights.depth, 8) + (weights.depth % 256 == 0 ? 16 : 0);
  job.scratch_floats = job.multiplies_image ? 0 : xgr_round_up(most_rows * job.row_stride, 16);
  return job;
}

/* One group's channels of one line of the image. A line of padding has no pixels. */
typedef struct line {
  const float* pixels;
  int64_t count, stride;
} line;

/* Outputs `begin` to `end` of one line of the output, and where the first has its values for one line of taps. */
typedef struct segment {
  int64_t begin, end;
  float* rows;
} segment;

/* The part of `s` where taps `first` to `last` all fall on the line. */
static segment part_on_line(const xgr_conv_pixels* job, segment s, const line* l, int64_t first, int64_t last) {
  const xgr_window_axis* x = &job->geometry.axes[XGR_WIDTH];
  const int64_t low = xgr_max_int(x->before - first * x->dilation, 0);
  const int64_t high = xgr_max_int(l->count + x->before - last * x->dilation, 0);
  const int64_t begin = xgr_min_int(xgr_max_int((low + x->stride - 1) / x->stride, s.begin), s.end);
  const int64_t end = xgr_min_int(xgr_max_int((high + x->stride - 1) / x->stride, begin), s.end);
  return (segment){begin, end, s.rows + (size_t)(begin - s.begin) * job->row_stride};
}

static void copy_taps(const xgr_conv_pixels* job, segment s, const line* l, int64_t first, size_t count) {
  const xgr_window_axis* x = &job->geometry.axes[XGR_WIDTH];
  if (s.begin < s.end) {
    job->gather->copy_rows((size_t)(s.end - s.begin), count * job->channels,
                           l->pixels + (s.begin * x->stride - x->before + first * x->dilation) * l->stride,
                           s.end - s.begin > 1 ? x->stride * l->stride : 0, s.rows + (size_t)first * job->channels,
                           job->row_stride);
  }
}

/* For outputs whose windows may reach the padding, or whose taps are not side by side. */
static void gather_tap_by_tap(const xgr_conv_pixels* job, segment s, const line* l) {
  const int64_t size = job->geometry.axes[XGR_WIDTH].size;
  const segment inner = part_on_line(job, s, l, 0, size - 1);
  for (int64_t i = s.begin; i < s.end; i++) {
    if (i < inner.begin || i >= inner.end) {
      memset(s.rows + (size_t)(i - s.begin) * job->row_stride, 0, (size_t)size * job->channels * sizeof(float));
    }
  }
  for (int64_t tap = 0; l->count > 0 && tap < size; tap++) {
    copy_taps(job, part_on_line(job, s, l, tap, tap), l, tap, 1);
  }
}

static void gather_line(const xgr_conv_pixels* job, segment s, const line* l) {
  const xgr_window_axis* x = &job->geometry.axes[XGR_WIDTH];
  if (x->dilation != 1 || l->stride != (int64_t)job->channels) {
    gather_tap_by_tap(job, s, l);
    return;
  }
  const segment inner = part_on_line(job, s, l, 0, x->size - 1);
  copy_taps(job, inner, l, 0, (size_t)x->size);
  if (s.begin < inner.begin) {
    gather_tap_by_tap(job, (segment){s.begin, inner.begin, s.rows}, l);
  }
  if (inner.end < s.end) {
    gather_tap_by_tap(job, (segment){inner.end, s.end, s.rows + (size_t)(inner.end - s.begin) * job->row_stride}, l);
  }
}

static void gather_segment(const xgr_conv_pixels* job, size_t group, const xgr_pixel* first, segment s) {
  const xgr_window_axis* z = &job->geometry.axes[XGR_DEPTH];
  const xgr_window_axis* y = &job->geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &job->geometry.axes[XGR_WIDTH];
  for (int64_t i = 0; i < z->size; i++) {
    const int64_t plane = first->at[XGR_DEPTH] * z->stride + i * z->dilation - z->before;
    for (int64_t j = 0; j < y->size; j++) {
      const int64_t row = first->at[XGR_HEIGHT] * y->stride + j * y->dilation - y->before;
      line l = {.stride = (int64_t)(job->groups * job->channels)};
      if (plane >= 0 && plane < z->input && row >= 0 && row < y->input && x->input > 0) {
        l.count = x->input;
        l.pixels = xgr_floats_of(job->step->call.inputs[0]) + group * job->channels +
                   ((first->image * z->input + plane) * y->input + row) * x->input * l.stride;
      }
      gather_line(job, s, &l);
      s.rows += (size_t)x->size * job->channels;
    }
  }
}

static void gather_rows(const xgr_conv_pixels* job, size_t group, const xgr_piece* piece, float* rows) {
  for (size_t done = 0; done < piece->rows;) {
    const xgr_pixel first = xgr_output_pixel(&job->geometry, piece->row + done);
    const int64_t x = first.at[XGR_WIDTH];
    const int64_t end = xgr_min_int(x + (int64_t)(piece->rows - done), job->geometry.axes[XGR_WIDTH].output);
    gather_segment(job, group, &first, (segment){x, end, rows + done * job->row_stride});
    done += (size_t)(end - x);
  }
}

void xgr_conv_pixels_run(const xgr_conv_pixels* job, const xgr_piece* piece, const xgr_output_f32* out,
                         float* scratch) {
  const xgr_invocation* step = job->step;
  for (size_t group = 0; group < job->groups; group++) {
    if (!job->multiplies_image && (piece->has_new_rows || job->groups > 1)) {
      gather_rows(job, group, piece, scratch);
    }
    xgr_gemm_f32_kernels_for(step->context->cpu)
        ->multiply(&(xgr_gemm_f32){
            .rows = piece->rows,
            .columns = piece->columns,
            .depth = job->depth,
            .a = job->multiplies_image
                     ? xgr_floats_of(step->call.inputs[0]) + piece->row * job->row_stride + group * job->channels
                     : scratch,
            .a_stride = job->row_stride,
            .b = (const float*)step->shared + group * xgr_gemm_packed_count(job->depth, job->columns) +
                 piece->column * job->depth,
            .panel_stride = job->depth * XGR_GEMM_COLUMNS,
            .out = xgr_output_from(out, 0, group * job->columns + piece->column)});
  }
}

/* A block of gathered rows stays in the second-level cache, unless it would then be too short to repay reading the
 * weights. */
enum { BLOCK_FLOATS = 24 * 1024, LEAST_BLOCK_ROWS = 17 * XGR_GEMM_ROWS, MOST_BLOCK_ROWS = 40 * XGR_GEMM_ROWS };

static xgr_split split_pixels(const xgr_invocation* step) {
  const xgr_geometry geometry = xgr_conv_geometry(&step->call);
  const xgr_matrix_f32 weights = xgr_group_weights(&step->call, 0);
  xgr_split split = xgr_split_of(step, 1, XGR_GEMM_ROWS, weights.depth, weights.depth * xgr_group_count(&step->call));
  split.columns[0] = weights.columns;
  xgr_split_rows(&split,
                 xgr_geometry_is_pointwise(&geometry)
                     ? xgr_gemm_block_rows(weights.depth)
                     : xgr_max_size(xgr_min_size(BLOCK_FLOATS / weights.depth, MOST_BLOCK_ROWS), LEAST_BLOCK_ROWS),
                 step->context->pool);
  return split;
}

static size_t scratch_size(const xgr_invocation* step, size_t count) {
  (void)count;
  return xgr_pool_thread_count(step->context->pool) * sizeof(float) *
         xgr_conv_pixels_make(step, split_pixels(step).block_rows).scratch_floats;
}

static void convolve_piece(const void* context, const xgr_piece* piece) {
  const xgr_conv_pixels* job = context;
  const xgr_output_f32 whole = xgr_output_of(job->step);
  const xgr_output_f32 out = xgr_output_from(&whole, piece->row, 0);
  xgr_conv_pixels_run(job, piece, &out, (float*)job->step->scratch + piece->thread * job->scratch_floats);
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const xgr_split split = split_pixels(step);
  const xgr_conv_pixels job = xgr_conv_pixels_make(step, split.block_rows);
  xgr_run_pieces(step->context->pool, &split, convolve_piece, &job);
}

const xgr_kernel xgr_conv_f32_kernel = {.name = "conv_f32",
                                        .in_place_inputs = 1U << XGR_RESIDUAL,
                                        .spaces_rows = true,
                                        .declines = declines,
                                        .set_up = xgr_set_up_groups,
                                        XGR_PRODUCT(scratch_size, convolve)};
