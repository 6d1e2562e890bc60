/* A convolution whose groups are far narrower than a vector, as a depthwise one. An input row is *spread* into one row
 * for each channel of a group, in which every output channel has that channel of its own group. Those count as further
 * lines of the window. An item of work is a band of output rows, whose inputs pass through a ring. */
#include <string.h>

#include "runners/tuned/conv/conv_f32.h"

enum {
  MOST_CHANNELS = 7,
  MOST_LINES = 128,
  MOST_RING_ROWS = 64,
  LONGEST_WINDOW = 256,
  BAND_ROWS = 16,
  PART_WIDTH = 64
};

/* Output o's weight for channel j of its group, under tap t, is at o * output_stride + t * tap_stride + j. */
typedef struct filter_form {
  size_t groups, channels, outputs; /* The channels are of one group, and the outputs of all. */
  size_t output_stride, tap_stride;
} filter_form;

static filter_form form_of(const xgr_call* call) {
  const xgr_shape* filter = &call->inputs[XGR_WEIGHT]->shape;
  const size_t last = (size_t)xgr_shape_back(filter, 1);
  if (call->op == &xgr_op_depthwise_conv) {
    return (filter_form){(size_t)xgr_max_int(xgr_shape_back(&call->inputs[0]->shape, 1), 1), 1, last, 1, last};
  }
  return (filter_form){xgr_group_count(call), last, (size_t)filter->dims[0], xgr_group_weights(call, 0).depth, last};
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  const filter_form form = form_of(call);
  if (form.groups == 1 || form.channels > MOST_CHANNELS || form.outputs / form.groups >= XGR_GEMM_COLUMNS ||
      form.outputs < XGR_DEPTHWISE_LEAST_CHANNELS) {
    return "its groups are not tiny, or its channels do not fill a vector";
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis* axes = geometry.axes;
  return xgr_window_extent(&axes[XGR_HEIGHT]) <= MOST_RING_ROWS / axes[XGR_DEPTH].size &&
                 axes[XGR_DEPTH].size * axes[XGR_HEIGHT].size * (int64_t)form.channels <= MOST_LINES &&
                 xgr_window_extent(&axes[XGR_WIDTH]) <= LONGEST_WINDOW
             ? NULL
             : "its window is too large";
}

/* As [lines of the window][channels of a group][taps along a line][outputs]. */
static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  (void)context;
  const filter_form form = form_of(call);
  const size_t width = (size_t)xgr_conv_geometry(call).axes[XGR_WIDTH].size;
  const size_t rows = (size_t)xgr_array_count(call->inputs[XGR_WEIGHT]) / form.outputs;
  for (size_t row = 0; row < rows; row++) {
    const size_t tap = row / width / form.channels * width + row % width;
    const float* from = xgr_floats_of(call->inputs[XGR_WEIGHT]) + tap * form.tap_stride + row / width % form.channels;
    for (size_t o = 0; o < form.outputs; o++) {
      ((float*)packed)[row * form.outputs + o] = from[o * form.output_stride];
    }
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(call, context, xgr_layout_name("lines of tiny groups", call->op == &xgr_op_depthwise_conv),
                          result->packed_inputs, xgr_array_size(call->inputs[XGR_WEIGHT]), pack, &result->shared,
                          error);
}

typedef struct job {
  const xgr_invocation* step;
  filter_form form;
  xgr_window_axis z, y, x;
  size_t bands, parts;  /* Of a plane, and of a row. */
  size_t ring_rows;     /* For each plane of the window. */
  size_t spread_floats; /* The room for one spread row of a part. */
} job;

static job plan_job(const xgr_invocation* step) {
  const xgr_geometry geometry = xgr_conv_geometry(&step->call);
  job j = {.step = step,
           .form = form_of(&step->call),
           .z = geometry.axes[XGR_DEPTH],
           .y = geometry.axes[XGR_HEIGHT],
           .x = geometry.axes[XGR_WIDTH]};
  j.bands = xgr_divide_up((size_t)j.y.output, BAND_ROWS);
  j.parts = xgr_divide_up((size_t)j.x.output, PART_WIDTH);
  j.ring_rows = (size_t)xgr_window_extent(&j.y);
  j.spread_floats =
      (size_t)xgr_min_int((PART_WIDTH - 1) * j.x.stride + xgr_window_extent(&j.x), j.x.input) * j.form.outputs;
  return j;
}

static size_t thread_floats(const job* j) {
  return (size_t)j->z.size * j->ring_rows * j->form.channels * j->spread_floats;
}

typedef struct band {
  int64_t plane;       /* Of the output, through the batch. */
  int64_t left, width; /* Of the inputs. */
  float* ring;
  int64_t held[MOST_RING_ROWS]; /* The input row in each place of the ring. */
} band;

/* The spread rows of an input row, which is under that plane of the window. */
static const float* spread_row(const job* j, band* b, int64_t tap, int64_t z, int64_t y) {
  const size_t place = (size_t)tap * j->ring_rows + (size_t)y % j->ring_rows;
  float* rows = b->ring + place * j->form.channels * j->spread_floats;
  const size_t pixel = (size_t)(((b->plane / j->z.output * j->z.input + z) * j->y.input + y) * j->x.input + b->left);
  const float* from = xgr_floats_of(j->step->call.inputs[0]) + pixel * j->form.groups * j->form.channels;
  for (size_t c = 0; b->held[place] != y && c < j->form.channels; c++) {
    xgr_gather_f32_kernels_for(j->step->context->cpu)
        ->repeat(from + c, (size_t)b->width * j->form.groups, j->form.channels, j->form.outputs / j->form.groups,
                 rows + c * j->spread_floats);
  }
  b->held[place] = y;
  return rows;
}

static size_t list_lines(const job* j, band* b, int64_t output_y, xgr_depthwise_line* lines) {
  const size_t line_floats = (size_t)j->x.size * j->form.outputs;
  size_t count = 0;
  for (int64_t down = 0; b->width > 0 && down < j->z.size * j->y.size; down++) {
    const int64_t z = b->plane % j->z.output * j->z.stride + down / j->y.size * j->z.dilation - j->z.before;
    const int64_t y = output_y * j->y.stride + down % j->y.size * j->y.dilation - j->y.before;
    if (z < 0 || z >= j->z.input || y < 0 || y >= j->y.input) {
      continue;
    }
    const float* rows = spread_row(j, b, down / j->y.size, z, y);
    const float* filter = (const float*)j->step->shared + (size_t)down * j->form.channels * line_floats;
    for (size_t c = 0; c < j->form.channels; c++) {
      lines[count++] = (xgr_depthwise_line){rows + c * j->spread_floats, filter + c * line_floats};
    }
  }
  return count;
}

static void convolve_band(const job* j, size_t item, float* ring) {
  const int64_t x = (int64_t)(item % j->parts * PART_WIDTH);
  const int64_t top = (int64_t)(item / j->parts % j->bands * BAND_ROWS);
  const int64_t count = xgr_min_int(j->x.output - x, PART_WIDTH);
  const int64_t start = x * j->x.stride - j->x.before;
  band b = {.plane = (int64_t)(item / j->parts / j->bands), .left = xgr_max_int(start, 0), .ring = ring};
  b.width =
      xgr_max_int(xgr_min_int(start + (count - 1) * j->x.stride + xgr_window_extent(&j->x), j->x.input) - b.left, 0);
  memset(b.held, -1, sizeof b.held);
  xgr_depthwise_line lines[MOST_LINES];
  xgr_depthwise_row row = {.size = (size_t)j->x.size,
                           .stride = (size_t)j->x.stride,
                           .dilation = (size_t)j->x.dilation,
                           .before = b.left - start,
                           .channels = j->form.outputs,
                           .input_width = (size_t)b.width,
                           .output_width = (size_t)count,
                           .lines = lines};
  const xgr_output_f32 whole = xgr_output_of(j->step);
  for (int64_t y = top; y < xgr_min_int(top + BAND_ROWS, j->y.output); y++) {
    row.line_count = list_lines(j, &b, y, lines);
    row.out = xgr_output_from(&whole, (size_t)((b.plane * j->y.output + y) * j->x.output + x), 0);
    xgr_depthwise_f32_kernels_for(j->step->context->cpu)->convolve_row(&row);
  }
}

static void convolve_bands(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  for (size_t item = begin; item < end; item++) {
    convolve_band(j, item, (float*)j->step->scratch + thread * thread_floats(j));
  }
}

static size_t scratch_size(const xgr_invocation* step, size_t count) {
  (void)count;
  const job j = plan_job(step);
  return (xgr_pool_thread_count(step->context->pool) * thread_floats(&j) + 1) * sizeof(float);
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const job j = plan_job(step);
  const size_t pixels = (size_t)(xgr_min_int(j.y.output, BAND_ROWS) * xgr_min_int(j.x.output, PART_WIDTH));
  xgr_parallel_for(step->context->pool, (size_t)(step->call.outputs[0]->shape.dims[0] * j.z.output) * j.bands * j.parts,
                   pixels * (size_t)xgr_array_count(step->call.inputs[XGR_WEIGHT]) / 4, convolve_bands, &j);
}

const xgr_kernel xgr_tiny_groups_f32_kernel = {
    .name = "tiny_groups_f32", .declines = declines, .set_up = set_up, XGR_PRODUCT(scratch_size, convolve)};
