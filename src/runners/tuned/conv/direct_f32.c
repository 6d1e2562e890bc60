/* conv and conv_transpose along the lines of the image, with nothing gathered. The outputs of one line are the rows of
 * a matrix product, whose depth is a run of the input for each tap. Those of a transposed one fall into `stride`
 * phases, which each have their own taps.
 *
 * An item of work is a block of outputs. Its inputs are read where they are, unless it needs padding at the ends of its
 * lines, or the step has a part whose function makes them. Then they are first copied to a band. */
#include <string.h>

#include "kernels/gemm/dots_f32.h"
#include "runners/tuned/conv/conv_f32.h"
#include "runners/tuned/conv/pool_f32.h"

enum {
  MOST_TAPS = 512,
  NARROWEST_LINE = 4 * XGR_GEMM_ROWS, /* Shorter ones do not fill their tiles. */
  BLOCK_PIXELS = 40 * XGR_GEMM_ROWS,
  BAND_FLOATS = 48 * 1024,
  LARGEST_WINDOW = 2 << 20,
  STRIP = XGR_GEMM_WIDE_PANELS * XGR_GEMM_COLUMNS
};

static bool is_transposed(const xgr_call* call) { return call->op == &xgr_op_conv_transpose; }
static size_t channels_of(const xgr_call* call) { return (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1); }

static bool has_few_columns(const xgr_call* call) {
  return xgr_group_weights(call, 0).columns <= XGR_DOTS_MOST_COLUMNS && channels_of(call) >= XGR_DOTS_LEAST_DEPTH;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  if (xgr_group_count(call) > 1 && xgr_is_transposed_depthwise(call)) {
    return "a group has one channel";
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis* y = &geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  const double halo =
      (double)geometry.axes[XGR_DEPTH].size * (double)xgr_window_extent(y) * (double)xgr_window_extent(x);
  if (xgr_group_weights(call, 0).depth > MOST_TAPS * channels_of(call) ||
      halo * (double)(channels_of(call) * xgr_group_count(call)) > LARGEST_WINDOW) {
    return "its window is too large";
  }
  const bool suits = !xgr_geometry_is_pointwise(&geometry) && x->stride <= x->size && y->stride <= y->size &&
                     y->dilation <= 2 && xgr_window_extent(x) <= BLOCK_PIXELS &&
                     (x->output == XGR_UNKNOWN || x->output >= NARROWEST_LINE);
  const bool has_narrow_groups = xgr_group_weights(call, 0).columns < XGR_GEMM_COLUMNS &&
                                 xgr_group_weights(call, 0).columns > 1 && x->stride <= xgr_max_int(x->size, 2);
  return (xgr_group_count(call) > 1 ? has_narrow_groups : suits) || is_transposed(call)
             ? NULL
             : "gathering its windows costs less";
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  return has_few_columns(call) ? XGR_OK : xgr_set_up_groups(call, context, result, error);
}

typedef struct range {
  int64_t first, count;
} range;

typedef struct job {
  const xgr_invocation* step;
  xgr_geometry geometry;
  xgr_matrix_f32 weights;
  size_t groups;
  int64_t channels, phases; /* The first are of all the groups. */
  int64_t block_lines, block_width;
  size_t blocks_down, blocks_across, block_count;
  size_t part_columns, parts; /* Threads share a block by columns if there are too few. */
  size_t band_floats;
} job;

static int64_t floor_quotient(int64_t a, int64_t b) { return a >= 0 ? a / b : -((b - 1 - a) / b); }

/* The inputs that some outputs read, padding included. */
static range inputs_of(const job* j, const xgr_window_axis* axis, range outputs) {
  const int64_t reach = xgr_window_extent(axis) - 1;
  if (!j->geometry.is_transposed) {
    return (range){outputs.first * axis->stride - axis->before, (outputs.count - 1) * axis->stride + reach + 1};
  }
  const int64_t first = floor_quotient(outputs.first + axis->before - reach + axis->stride - 1, axis->stride);
  return (range){first, floor_quotient(outputs.first + outputs.count - 1 + axis->before, axis->stride) + 1 - first};
}

/* False if the tap adds nothing to that output. The input may be padding. */
static bool find_input(const job* j, const xgr_window_axis* axis, int64_t output, int64_t tap, int64_t* out_input) {
  const int64_t reach = output + axis->before - tap * axis->dilation;
  *out_input =
      j->geometry.is_transposed ? reach / axis->stride : output * axis->stride + tap * axis->dilation - axis->before;
  return !j->geometry.is_transposed || reach % axis->stride == 0;
}

static bool find_real_input(const job* j, uint32_t axis, int64_t output, int64_t tap, int64_t* out_input) {
  return find_input(j, &j->geometry.axes[axis], output, tap, out_input) && *out_input >= 0 &&
         *out_input < j->geometry.axes[axis].input;
}

static size_t band_floats_for(const job* j, int64_t lines) {
  const xgr_window_axis* axes = j->geometry.axes;
  const int64_t slack = j->geometry.is_transposed; /* Its count depends on where the block starts. */
  const int64_t height =
      xgr_min_int(inputs_of(j, &axes[XGR_HEIGHT], (range){0, lines}).count + slack, axes[XGR_HEIGHT].input);
  const int64_t width = inputs_of(j, &axes[XGR_WIDTH], (range){0, j->block_width}).count + slack;
  return xgr_round_up((size_t)(axes[XGR_DEPTH].size * height * width * j->channels), XGR_GEMM_COLUMNS);
}

static void choose_blocks(job* j, size_t threads) {
  const xgr_window_axis* y = &j->geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &j->geometry.axes[XGR_WIDTH];
  const size_t planes = (size_t)(j->step->call.outputs[0]->shape.dims[0] * j->geometry.axes[XGR_DEPTH].output);
  const size_t across = xgr_divide_up((size_t)x->output, (size_t)j->phases * BLOCK_PIXELS);
  const size_t even = planes * (size_t)y->output == 1 && across > 1 ? xgr_round_up(across, threads) : across;
  j->block_width = xgr_min_int(
      (int64_t)xgr_round_up(xgr_divide_up((size_t)x->output, even), (size_t)j->phases * XGR_GEMM_ROWS), x->output);
  j->blocks_across = xgr_divide_up((size_t)x->output, (size_t)j->block_width);
  const size_t least_down = xgr_divide_up(threads, planes * j->blocks_across);
  const int64_t most_lines = (int64_t)xgr_divide_up((size_t)y->output, least_down);
  for (j->block_lines = 1;
       j->block_lines < most_lines && j->block_lines * j->block_width < 4 * j->phases * BLOCK_PIXELS &&
       (j->block_lines * j->block_width < BLOCK_PIXELS / 2 || band_floats_for(j, j->block_lines + 1) <= BAND_FLOATS);) {
    j->block_lines++;
  }
  j->blocks_down = xgr_divide_up((size_t)y->output, (size_t)j->block_lines);
  j->block_lines = (int64_t)xgr_divide_up((size_t)y->output, j->blocks_down);
  j->block_count = planes * j->blocks_down * j->blocks_across;
}

static job plan_job(const xgr_invocation* step) {
  const size_t threads = xgr_pool_thread_count(step->context->pool);
  job j = {.step = step,
           .geometry = xgr_conv_geometry(&step->call),
           .weights = xgr_group_weights(&step->call, 0),
           .groups = xgr_group_count(&step->call)};
  j.channels = (int64_t)(j.groups * channels_of(&step->call));
  j.geometry.is_transposed = is_transposed(&step->call);
  j.phases = j.geometry.is_transposed ? j.geometry.axes[XGR_WIDTH].stride : 1;
  choose_blocks(&j, threads);
  j.band_floats = band_floats_for(&j, j.block_lines);
  j.part_columns = xgr_round_up(xgr_divide_up(j.weights.columns, xgr_divide_up(threads, j.block_count)), STRIP);
  j.parts = xgr_divide_up(j.weights.columns, j.part_columns);
  return j;
}

/* A block's outputs, and where its inputs lie. */
typedef struct block {
  int64_t image, z;
  range y, x;
  const float* inputs;
  bool is_band; /* Then it has a plane for each tap, and otherwise it is the whole image. */
  range input_y, input_x;
} block;

static void copy_line(const job* j, const block* b, const float* line, float* to) {
  const int64_t left = xgr_min_int(xgr_max_int(-b->input_x.first, 0), b->input_x.count);
  const int64_t first = b->input_x.first + left;
  const int64_t inside =
      xgr_max_int(xgr_min_int(j->geometry.axes[XGR_WIDTH].input - first, b->input_x.count - left), 0);
  const size_t pixel_size = (size_t)j->channels * sizeof(float);
  memset(to, 0, (size_t)left * pixel_size);
  memset(to + (left + inside) * j->channels, 0, (size_t)(b->input_x.count - left - inside) * pixel_size);
  if (inside > 0) {
    memcpy(to + left * j->channels, line + first * j->channels, (size_t)inside * pixel_size);
    xgr_apply_row_program(j->step->part_count > 0 ? j->step->parts->call.fusion : NULL, to + left * j->channels, 1, 0,
                          0, (size_t)(inside * j->channels));
  }
}

static void place_inputs(const job* j, block* b, float* band) {
  const xgr_window_axis* axes = j->geometry.axes;
  const int64_t line_floats = axes[XGR_WIDTH].input * j->channels;
  const int64_t plane_floats = axes[XGR_HEIGHT].input * line_floats;
  const float* image = plane_floats > 0
                           ? xgr_floats_of(j->step->call.inputs[0]) + b->image * axes[XGR_DEPTH].input * plane_floats
                           : band;
  b->input_x = inputs_of(j, &axes[XGR_WIDTH], b->x);
  b->is_band =
      j->step->part_count > 0 || b->input_x.first < 0 || b->input_x.first + b->input_x.count > axes[XGR_WIDTH].input;
  b->inputs = b->is_band ? band : image;
  if (!b->is_band) {
    b->input_y = (range){0, axes[XGR_HEIGHT].input};
    b->input_x = (range){0, axes[XGR_WIDTH].input};
    return;
  }
  const range lines = inputs_of(j, &axes[XGR_HEIGHT], b->y);
  b->input_y.first = xgr_max_int(lines.first, 0);
  b->input_y.count = xgr_max_int(xgr_min_int(lines.first + lines.count, axes[XGR_HEIGHT].input) - b->input_y.first, 0);
  for (int64_t tap = 0, z = 0; tap < axes[XGR_DEPTH].size; tap++) {
    for (int64_t i = 0; i < b->input_y.count && find_real_input(j, XGR_DEPTH, b->z, tap, &z); i++) {
      copy_line(j, b, image + z * plane_floats + (b->input_y.first + i) * line_floats,
                band + (tap * b->input_y.count + i) * b->input_x.count * j->channels);
    }
  }
}

/* The taps along a line are one run if they lie side by side. */
static int64_t taps_of_a_run(const job* j) {
  const xgr_window_axis* x = &j->geometry.axes[XGR_WIDTH];
  return !j->geometry.is_transposed && x->dilation == 1 && j->groups == 1 ? x->size : 1;
}

/* Those of one output. Lines of padding have none. */
static size_t list_runs(const job* j, const block* b, int64_t output_y, int64_t output_x, xgr_gemm_run* runs) {
  const xgr_window_axis* axes = j->geometry.axes;
  size_t count = 0;
  for (int64_t down = 0, y = 0, z = 0; down < axes[XGR_DEPTH].size * axes[XGR_HEIGHT].size; down++) {
    const int64_t plane = down / axes[XGR_HEIGHT].size;
    if (!find_real_input(j, XGR_DEPTH, b->z, plane, &z) ||
        !find_real_input(j, XGR_HEIGHT, output_y, down % axes[XGR_HEIGHT].size, &y)) {
      continue;
    }
    const int64_t line = (b->is_band ? plane : z) * b->input_y.count + y - b->input_y.first;
    for (int64_t tap = 0, x = 0; tap < axes[XGR_WIDTH].size; tap += taps_of_a_run(j)) {
      if (find_input(j, &axes[XGR_WIDTH], output_x, tap, &x)) {
        runs[count++] = (xgr_gemm_run){(size_t)((line * b->input_x.count + x - b->input_x.first) * j->channels),
                                       (size_t)(down * axes[XGR_WIDTH].size + tap) * channels_of(&j->step->call)};
      }
    }
  }
  return count;
}

/* `line` has all but what differs from group to group. */
static void multiply_groups(const job* j, const xgr_gemm_f32* line, size_t column, const xgr_gemm_run* runs,
                            size_t count) {
  const xgr_invocation* step = j->step;
  const bool is_few = has_few_columns(&step->call);
  const size_t depth = j->weights.depth;
  xgr_gemm_f32 product = *line;
  product.panel_stride = is_few ? depth : depth * XGR_GEMM_COLUMNS;
  for (size_t group = 0; group < j->groups; group++) {
    product.a = line->a + group * channels_of(&step->call);
    product.out = xgr_output_from(&line->out, 0, group * j->weights.columns + column);
    if (is_few) {
      product.b = j->weights.data + (group * j->weights.columns + column) * depth;
      xgr_dots_f32_kernels_for(step->context->cpu)->multiply_runs(&product, runs, count);
    } else {
      product.b =
          (const float*)step->shared + group * xgr_gemm_packed_count(depth, j->weights.columns) + column * depth;
      xgr_gemm_f32_kernels_for(step->context->cpu)->multiply_runs(&product, runs, count);
    }
  }
}

static void multiply_phase(const job* j, const block* b, int64_t phase, size_t column, size_t columns) {
  const xgr_window_axis* axes = j->geometry.axes;
  const xgr_output_f32 whole = xgr_output_of(j->step);
  xgr_gemm_f32 product = {.rows = xgr_divide_up((size_t)(b->x.count - phase), (size_t)j->phases),
                          .columns = columns,
                          .depth = (size_t)taps_of_a_run(j) * channels_of(&j->step->call),
                          .a = b->inputs,
                          .a_stride = (size_t)((j->geometry.is_transposed ? 1 : axes[XGR_WIDTH].stride) * j->channels)};
  xgr_gemm_run runs[MOST_TAPS];
  for (int64_t y = b->y.first; y < b->y.first + b->y.count && !xgr_is_cancelled(); y++) {
    const int64_t line = (b->image * axes[XGR_DEPTH].output + b->z) * axes[XGR_HEIGHT].output + y;
    product.out = xgr_output_from(&whole, (size_t)(line * axes[XGR_WIDTH].output + b->x.first + phase), 0);
    product.out.stride *= (size_t)j->phases;
    product.out.residual_stride *= (size_t)j->phases;
    multiply_groups(j, &product, column, runs, list_runs(j, b, y, b->x.first + phase, runs));
  }
}

static range piece_of(size_t index, int64_t length, int64_t whole) {
  return (range){(int64_t)index * length, xgr_min_int(length, whole - (int64_t)index * length)};
}

static void convolve_blocks(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  const xgr_window_axis* axes = j->geometry.axes;
  for (size_t item = begin; item < end; item++) {
    const size_t index = item / j->parts;
    const int64_t plane = (int64_t)(index / j->blocks_across / j->blocks_down);
    block b = {.image = plane / axes[XGR_DEPTH].output,
               .z = plane % axes[XGR_DEPTH].output,
               .y = piece_of(index / j->blocks_across % j->blocks_down, j->block_lines, axes[XGR_HEIGHT].output),
               .x = piece_of(index % j->blocks_across, j->block_width, axes[XGR_WIDTH].output)};
    place_inputs(j, &b, (float*)j->step->scratch + thread * j->band_floats);
    const size_t last = xgr_min_size((item % j->parts + 1) * j->part_columns, j->weights.columns);
    for (size_t column = item % j->parts * j->part_columns; column < last; column += STRIP) {
      for (int64_t phase = 0; phase < xgr_min_int(j->phases, b.x.count); phase++) {
        multiply_phase(j, &b, phase, column, xgr_min_size(last - column, STRIP));
      }
    }
  }
}

static size_t scratch_size(const xgr_invocation* step, size_t count) {
  (void)count;
  return (xgr_pool_thread_count(step->context->pool) * plan_job(step).band_floats + 1) * sizeof(float);
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const job j = plan_job(step);
  const size_t cost = (size_t)(j.block_lines * j.block_width / j.phases + 1) * j.groups * j.weights.depth *
                      j.part_columns / XGR_GEMM_COLUMNS;
  xgr_parallel_for(step->context->pool, j.block_count * j.parts, cost, convolve_blocks, &j);
}

const xgr_kernel xgr_direct_f32_kernel = {.name = "direct_f32",
                                          .in_place_inputs = 1U << XGR_RESIDUAL,
                                          .spaces_rows = true,
                                          .declines = declines,
                                          .set_up = set_up,
                                          XGR_PRODUCT(scratch_size, convolve, .takes_prologue = true)};
