/* An item of work is a row of output. Its windows that lie wholly on the image are pooled as one run. */
#include "runners/tuned/conv/pool_f32.h"

#include "core/numbers.h"
#include "kernels/conv/pool_f32.h"
#include "operators/images/pooling.h"
#include "runners/tuned/gemm/product.h"
#include "runners/xnnpack/faults.h"

/* The taps of one window along one axis. */
typedef struct span {
  int64_t first, count;
  int64_t skipped;      /* Those before them, on the padding. */
  int64_t padded_count; /* With those on the padding, but not on what `ceil_mode` adds. */
} span;

static bool is_adaptive(const xgr_call* call) { return call->op == &xgr_op_adaptive_average_pool; }

static bool is_weighted(const xgr_call* call) { return call->op->multiply_adds != NULL; }

static xgr_geometry geometry_of(const xgr_call* call) {
  const xgr_shape* output = &call->outputs[0]->shape;
  return is_weighted(call)   ? xgr_conv_geometry(call)
         : is_adaptive(call) ? xgr_geometry_make(NULL, NULL, &call->inputs[0]->shape, output)
                             : xgr_pool_geometry(call, output);
}

/* The filter of a conv is laid out like a depthwise one if it has one channel. */
static const char* declines_filter(const xgr_call* call, const xgr_target* target) {
  const xgr_shape* filter = &call->inputs[XGR_WEIGHT]->shape;
  const char* reason = xgr_declines_unless_float32(call);
  if (reason == NULL && (filter->dims[0] != 1 || filter->rank > 4 || !xgr_has_one_channel_per_group(call))) {
    return "it is not a depthwise convolution with one output for each channel";
  }
  return reason == NULL && filter->rank == 4 && call->inputs[XGR_WEIGHT]->is_constant &&
                 (xgr_xnn_faults(call, target->cpu) & XGR_XNN_FAULT(SPARE_TAPS)) == 0
             ? "XNNPACK has a kernel for this window"
             : reason;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  (void)target;
  if (call->inputs[0]->dtype != XGR_FLOAT32 || call->outputs[0]->dtype != XGR_FLOAT32) {
    return "it is not float32";
  }
  if (call->inputs[0]->shape.rank > 4) {
    return "it has three spatial dims";
  }
  const xgr_shape* output = &call->outputs[0]->shape;
  return is_adaptive(call) && xgr_shape_product(output, 1, output->rank - 1) == 1 ? "it is a mean" : NULL;
}

static span span_of(const xgr_call* call, const xgr_geometry* geometry, uint32_t index, int64_t at) {
  const xgr_window_axis* axis = &geometry->axes[index];
  if (is_adaptive(call)) {
    const int64_t first = at * axis->input / axis->output;
    return (span){first, ((at + 1) * axis->input + axis->output - 1) / axis->output - first, 0, 0};
  }
  const xgr_ints* pads = is_weighted(call) ? &(xgr_ints){0} : &((const xgr_pool_params*)call->params)->window.pad_after;
  const int64_t step = axis->dilation;
  const int64_t start = at * axis->stride - axis->before;
  const int64_t skipped = (xgr_max_int(-start, 0) + step - 1) / step;
  const int64_t reach = axis->input - start + step - 1;
  const int64_t count = xgr_max_int(xgr_min_int(axis->size, reach / step) - skipped, 0);
  return (span){count > 0 ? start + skipped * step : 0, count, count > 0 ? skipped : 0,
                xgr_min_int(axis->size, (reach + xgr_ints_at(pads, index - geometry->first_axis, 0)) / step)};
}

static float divisor_of(const xgr_call* call, span y, span x) {
  const xgr_pool_params* params = call->op != &xgr_op_average_pool ? &(xgr_pool_params){0} : call->params;
  return (float)(params->divisor != 0     ? params->divisor
                 : params->counts_padding ? y.padded_count * x.padded_count
                                          : y.count * x.count);
}

static void pool_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  const xgr_shape* output = &call->outputs[0]->shape;
  const xgr_geometry geometry = geometry_of(call);
  const xgr_window_axis* y = &geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  const xgr_pool_f32_kernels* kernels = xgr_pool_f32_kernels_for(step->context->cpu);
  void (*const pool)(const xgr_pool_windows*) = is_weighted(call)              ? kernels->weighted_sums
                                                : call->op == &xgr_op_max_pool ? kernels->maxima
                                                                               : kernels->averages;
  const int64_t channels = xgr_shape_back(output, 1);
  const int64_t whole_end = (x->before + x->input - xgr_window_extent(x)) / x->stride + 1;
  xgr_pool_windows run = {.channels = (size_t)channels,
                          .window_step = (size_t)(x->stride * channels),
                          .row_step = (size_t)y->dilation * (size_t)(x->input * channels),
                          .column_step = (size_t)(x->dilation * channels),
                          .bias = is_weighted(call) ? xgr_floats_of(xgr_call_input(call, XGR_BIAS)) : NULL,
                          .weight_row_step = (size_t)(x->size * channels),
                          .min = (float)call->range.min,
                          .max = (float)call->range.max};
  for (int64_t row = (int64_t)begin; row < (int64_t)end && !xgr_is_cancelled(); row++) {
    const span rows = span_of(call, &geometry, XGR_HEIGHT, row % y->output);
    for (int64_t at = 0; at < x->output; at += (int64_t)run.count) {
      const span columns = span_of(call, &geometry, XGR_WIDTH, at);
      const int64_t pixel = (row / y->output * y->input + rows.first) * x->input + columns.first;
      run.first = rows.count * columns.count > 0 ? (const float*)call->inputs[0]->data + pixel * channels : NULL;
      run.count = !is_adaptive(call) && columns.count == x->size ? (size_t)(whole_end - at) : 1;
      run.rows = (size_t)rows.count;
      run.columns = (size_t)columns.count;
      run.divisor = divisor_of(call, rows, columns);
      run.out = (float*)call->outputs[0]->data + (row * x->output + at) * channels;
      run.weights = is_weighted(call) ? xgr_floats_of(call->inputs[XGR_WEIGHT]) +
                                            (rows.skipped * x->size + columns.skipped) * channels
                                      : NULL;
      pool(&run);
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const size_t rows = (size_t)xgr_shape_product(output, 0, output->rank - 2);
  size_t cost = (size_t)xgr_array_count(step->call.inputs[0]) / rows;
  if (!is_adaptive(&step->call)) {
    const xgr_geometry geometry = geometry_of(&step->call);
    cost = xgr_geometry_cost(&geometry) * ((size_t)xgr_shape_count(output) / rows) / 4;
  }
  xgr_parallel_for(step->context->pool, rows, cost + 1, pool_rows, step);
  return XGR_OK;
}

const xgr_kernel xgr_pool_f32_kernel = {.name = "pool_f32", .declines = declines, .execute = execute};
const xgr_kernel xgr_any_depthwise_f32_kernel = {.name = "pool_f32", .declines = declines_filter, .execute = execute};
