/* depth_first: the wide image between the parts is never whole. Each thread takes bands of output rows, and keeps
 * only the rows that the depthwise window covers, in a ring that stays in its cache. */
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "runners/tuned/conv/conv_f32.h"
#include "runners/tuned/groups/claims.h"

enum { EXPAND, DEPTHWISE, PROJECT };

/* It pays for a wide image that overflows the second-level cache, if its rows fill the product's tiles. */
enum { SMALLEST_IMAGE = 64 * 1024, NARROWEST_ROW = 24, LONGEST_RING = 16 };

/* A band that does not follow the thread's last one must fill the ring anew, so bands are few. */
enum { BANDS_OF_ONE_OF_MANY = 3 };

/* How far a thread's ring has come: its next output row, and the first input row that has not been in it. */
typedef struct progress {
  size_t output_row;
  int64_t input_row;
} progress;

/* A thread's scratch holds the ring, a row of the depthwise result, and what the first part gathers. */
typedef struct job {
  const xgr_invocation* step;
  xgr_stem_lines stem; /* One of these two has a step. */
  xgr_conv_pixels expand;
  xgr_depthwise_rows depthwise;
  size_t ring_rows, wide_floats, narrow_floats, thread_floats; /* The middle two are of one row. */
  size_t rows, band_count;
  progress* progress; /* For each thread. */
} job;

static void plan_job(const xgr_invocation* step, job* j) {
  j->step = step;
  j->depthwise = xgr_depthwise_rows_make(&j->step->parts[DEPTHWISE]);
  const xgr_depthwise_row* row = &j->depthwise.row;
  const xgr_invocation* first = &j->step->parts[EXPAND];
  j->stem = first->kernel == &xgr_stem_f32_kernel ? xgr_stem_lines_make(first) : (xgr_stem_lines){0};
  j->expand =
      first->kernel == &xgr_stem_f32_kernel ? (xgr_conv_pixels){0} : xgr_conv_pixels_make(first, row->input_width);
  j->ring_rows = (size_t)xgr_window_extent(&j->depthwise.y);
  j->wide_floats = row->input_width * row->channels;
  j->narrow_floats = row->output_width * row->channels;
  j->thread_floats = xgr_round_up(
      j->ring_rows * j->wide_floats + j->narrow_floats + j->stem.scratch_floats + j->expand.scratch_floats, 16);
  j->rows = (size_t)xgr_shape_product(&step->call.outputs[0]->shape, 0, 2);
  const size_t threads = xgr_pool_thread_count(step->context->pool);
  j->band_count = xgr_min_size(threads > XGR_FEW_THREADS ? BANDS_OF_ONE_OF_MANY * threads : threads, j->rows);
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  job j;
  plan_job(step, &j);
  step->scratch_size = xgr_pool_thread_count(step->context->pool) * j.thread_floats * sizeof(float);
  return XGR_OK;
}

static xgr_output_f32 output_at(const job* j, size_t part, float* data) {
  xgr_output_f32 out = xgr_output_of(&j->step->parts[part]);
  out.data = data;
  return out;
}

/* `row` counts through the batch. */
static void expand_row(const job* j, int64_t row, float* ring) {
  const size_t width = j->depthwise.row.input_width;
  const xgr_piece piece = {
      .row = (size_t)row * width, .rows = width, .columns = j->expand.columns, .has_new_rows = true};
  const xgr_output_f32 out =
      output_at(j, EXPAND, ring + (size_t)(row % j->depthwise.y.input) % j->ring_rows * j->wide_floats);
  float* scratch = ring + j->ring_rows * j->wide_floats + j->narrow_floats;
  if (j->stem.step != NULL) {
    xgr_stem_lines_run(&j->stem, (size_t)row, &out, scratch);
  } else {
    xgr_conv_pixels_run(&j->expand, &piece, &out, scratch);
  }
}

static void finish_row(const job* j, size_t row, float* ring) {
  const xgr_call* call = &j->step->call;
  const xgr_depthwise_row* shape = &j->depthwise.row;
  const size_t columns = (size_t)call->outputs[0]->shape.dims[3];
  const size_t offset = row * shape->output_width * columns;
  const bool projects = j->step->part_count > PROJECT;
  float* output = (float*)call->outputs[0]->data + offset;
  const xgr_output_f32 narrow = output_at(j, DEPTHWISE, projects ? ring + j->ring_rows * j->wide_floats : output);
  xgr_depthwise_rows_run(&j->depthwise, (int64_t)row % j->depthwise.y.output, ring, j->ring_rows, &narrow);
  if (projects) {
    const float* residual = xgr_floats_of(xgr_call_input(&j->step->parts[PROJECT].call, XGR_RESIDUAL));
    xgr_gemm_f32 product = {shape->output_width,
                            columns,
                            shape->channels,
                            narrow.data,
                            shape->channels,
                            j->step->parts[PROJECT].shared,
                            shape->channels * XGR_GEMM_COLUMNS,
                            output_at(j, PROJECT, output)};
    product.out.residual = residual != NULL ? residual + offset : NULL;
    xgr_gemm_f32_kernels_for(j->step->context->cpu)->multiply(&product);
  }
}

static void run_bands(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  const xgr_window_axis* y = &j->depthwise.y;
  float* ring = (float*)j->step->scratch + thread * j->thread_floats;
  size_t row = j->rows * begin / j->band_count;
  int64_t next = j->progress[thread].output_row == row ? j->progress[thread].input_row : 0;
  for (; row < j->rows * end / j->band_count && !xgr_is_cancelled(); row++) {
    const int64_t image_start = (int64_t)row / y->output * y->input;
    const int64_t top = (int64_t)row % y->output * y->stride - y->before;
    const int64_t first = xgr_min_int(xgr_max_int(top, 0), y->input); /* The window may lie wholly on padding. */
    const int64_t bottom = xgr_min_int(top + (int64_t)j->ring_rows, y->input);
    for (next = xgr_max_int(next, image_start + first); next < image_start + bottom; next++) {
      expand_row(j, next, ring);
    }
    finish_row(j, row, ring);
  }
  j->progress[thread] = (progress){row, next};
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  job j;
  plan_job(step, &j);
  progress threads[XGR_MAX_THREADS];
  j.progress = memset(threads, 0, xgr_pool_thread_count(step->context->pool) * sizeof *threads);
  xgr_parallel_for(step->context->pool, j.band_count, j.rows * j.wide_floats, run_bands, &j);
  return XGR_OK;
}

#define DEPTH_FIRST .name = "depth_first_f32", .reshape = reshape, .execute = execute
static const xgr_kernel from_strided = {DEPTH_FIRST, .strided_inputs = 1U << 0, .transposed_inputs = 1U << 0};
static const xgr_kernel from_dense = {DEPTH_FIRST};

static bool pays(xgr_survey* survey, const xgr_node* depthwise) {
  const xgr_call call = xgr_survey_call(survey, depthwise);
  const xgr_geometry geometry = xgr_conv_geometry(&call);
  return xgr_shape_product(&call.inputs[0]->shape, 1, 4) >= SMALLEST_IMAGE &&
         geometry.axes[XGR_WIDTH].input >= NARROWEST_ROW &&
         xgr_window_extent(&geometry.axes[XGR_HEIGHT]) <= LONGEST_RING;
}

void xgr_claim_depth_first(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_kernel* first = node->op == &xgr_op_conv ? xgr_tuned_kernel_for(survey, node, NULL) : NULL;
  if (first == &xgr_direct_f32_kernel && ((const xgr_conv_params*)node->params)->groups <= 1) {
    first = &xgr_conv_f32_kernel;
  }
  if (first != &xgr_conv_f32_kernel && first != &xgr_stem_f32_kernel) {
    return;
  }
  xgr_work parts[PROJECT + 1];
  parts[EXPAND] = xgr_product_work(survey, node, first, XGR_NO_RESIDUAL, claim);
  const xgr_node* depthwise = xgr_next_convolution(survey, parts[EXPAND].node.outputs[0], &xgr_depthwise_f32_kernel);
  if (depthwise == NULL || !pays(survey, depthwise)) {
    return;
  }
  parts[DEPTHWISE] = xgr_product_work(survey, depthwise, &xgr_depthwise_f32_kernel, XGR_NO_RESIDUAL, claim);
  const xgr_value_id narrow = parts[DEPTHWISE].node.outputs[0];
  const xgr_node* project = xgr_next_convolution(survey, narrow, &xgr_conv_f32_kernel);
  uint32_t count = PROJECT;
  if (project != NULL && xgr_is_pointwise_conv(survey, project) &&
      xgr_survey_array(survey, narrow)->shape.dims[2] >= NARROWEST_ROW) {
    parts[count++] = xgr_product_work(survey, project, &xgr_conv_f32_kernel, XGR_EQUAL_RESIDUAL, claim);
  }
  xgr_claim_parts(survey, first == &xgr_stem_f32_kernel ? &from_strided : &from_dense, parts, count, node->inputs[0],
                  parts[count - 1].node.outputs[0], claim);
}
