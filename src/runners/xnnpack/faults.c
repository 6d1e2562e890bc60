#include "runners/xnnpack/faults.h"

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/elementwise/elementwise.h"
#include "operators/images/pooling.h"

#if defined(__x86_64__) || defined(__i386__)
enum { X86 = 1, ARM64 = 0, ARM32 = 0 };
#elif defined(__aarch64__)
enum { X86 = 0, ARM64 = 1, ARM32 = 0 };
#elif defined(__arm__)
enum { X86 = 0, ARM64 = 0, ARM32 = 1 };
#else
enum { X86 = 0, ARM64 = 0, ARM32 = 0 };
#endif

#define IS(name) (call->op == &xgr_op_##name)

_Static_assert(XGR_XNN_FAULT_COUNT <= 32, "a set of faults has 32 bits");

static uint32_t overlooked;

static bool is_half(const xgr_call* call) { return call->inputs[0]->dtype == XGR_FLOAT16; }
static bool is_single(const xgr_call* call) { return call->inputs[0]->dtype == XGR_FLOAT32; }
static bool is_float(const xgr_call* call) { return is_half(call) || is_single(call); }

/* An adaptive pool to one pixel is a mean instead. */
static bool averages_windows(const xgr_call* call) {
  return IS(average_pool) || (IS(adaptive_average_pool) && xgr_shape_product(&call->outputs[0]->shape, 1, 3) != 1);
}

static bool is_finite_constant(const xgr_array* array) {
  bool is = array->is_constant;
  for (int64_t i = 0; is && i < xgr_array_count(array); i++) {
    is = isfinite(xgr_load_double(array, i));
  }
  return is;
}

bool xgr_xnn_has_depthwise_kernel(int64_t taps) { return taps == 3 || taps == 4 || taps == 9 || taps == 25; }

/* A window takes the next larger kernel, unless it is pointwise or there is none. */
static bool has_spare_taps(const xgr_call* call) {
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const int64_t taps = geometry.axes[XGR_HEIGHT].size * geometry.axes[XGR_WIDTH].size;
  return xgr_has_one_channel_per_group(call) && !xgr_geometry_is_pointwise(&geometry) && taps < 25 &&
         !xgr_xnn_has_depthwise_kernel(taps);
}

static bool slopes_fit(const xgr_call* call) {
  const xgr_quantization* from = call->inputs[0]->quantization;
  const xgr_quantization* to = call->outputs[0]->quantization;
  const double slope = from != NULL && to != NULL ? (double)from->scale / to->scale : 1;
  const double alpha = IS(leaky_relu) && from != NULL ? ((const xgr_unary_params*)call->params)->alpha : 0;
  return slope >= 0x1p-8 && slope <= 128 && fabs(slope * alpha) <= 127;
}

static bool is_dilated_and_padded(const xgr_call* call) {
  const xgr_geometry geometry = xgr_pool_geometry(call, NULL);
  const xgr_window_axis* y = &geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  return (y->dilation > 1 || x->dilation > 1) &&
         (y->before + y->after + x->before + x->after > 0 || ((const xgr_pool_params*)call->params)->ceil_mode);
}

/* XNNPACK splits the output into one part for each phase of the stride, and an empty part's size underflows. A dim that
 * is unknown counts as that of an input of one pixel. */
static bool may_be_below_stride(const xgr_call* call) {
  const xgr_ints* added = &((const xgr_conv_params*)call->params)->output_padding;
  const xgr_geometry geometry = xgr_conv_geometry(call);
  bool may = false;
  for (uint32_t i = XGR_HEIGHT; i <= XGR_WIDTH; i++) {
    const xgr_window_axis* axis = &geometry.axes[i];
    const int64_t least = xgr_window_extent(axis) + xgr_ints_at(added, i - XGR_HEIGHT, 0) - axis->before - axis->after;
    may |= axis->stride > 1 && (axis->output != XGR_UNKNOWN ? axis->output : least) < axis->stride;
  }
  return may;
}

static bool integer_sum_may_overflow(const xgr_call* call) {
  const int64_t outputs = xgr_max_int(xgr_array_count(call->outputs[0]), 1);
  return call->inputs[0]->quantization != NULL && xgr_array_count(call->inputs[0]) / outputs > INT32_MAX / UINT8_MAX;
}

/* NULL unless the node is a product with a quantised filter. */
static const xgr_array* filter_of(const xgr_call* call) {
  const xgr_array* filter = call->op->multiply_adds != NULL ? call->inputs[XGR_WEIGHT] : NULL;
  return filter != NULL && filter->quantization != NULL ? filter : NULL;
}

static bool is_centred(const xgr_array* filter) {
  return filter->dtype == XGR_UINT8 || filter->quantization->zero_point == (filter->dtype == XGR_UINT4 ? 8 : 0);
}

static double channel_scale(const xgr_quantization* quantization, size_t channel) {
  return quantization->kind == XGR_QUANTIZED_PER_TENSOR ? quantization->scale
                                                        : xgr_quantization_scale(quantization, channel);
}

/* XNNPACK adds an integer bias straight to its accumulator, whatever scale the bias states. */
static bool bias_has_accumulator_scale(const xgr_call* call) {
  const double rounding = 1e-5;
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  if (bias == NULL || bias->quantization == NULL) {
    return true;
  }
  bool has = bias->quantization->zero_point == 0;
  for (size_t channel = 0; has && channel < (size_t)xgr_array_count(bias); channel++) {
    const double product = call->inputs[0]->quantization->scale * channel_scale(filter_of(call)->quantization, channel);
    has = fabs(channel_scale(bias->quantization, channel) - product) <= rounding * product;
  }
  return has;
}

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): it is the list. */
uint32_t xgr_xnn_faults(const xgr_call* call, xgr_cpu_features cpu) {
  uint32_t faults = 0;
#define XGR_FAULT(name, strikes, text) faults |= (strikes) ? XGR_XNN_FAULT(name) : 0;
#include "runners/xnnpack/faults.inc"
  return faults & ~overlooked;
}

const char* xgr_xnn_fault_text(uint32_t faults) {
  static const char* const texts[] = {
#define XGR_FAULT(name, strikes, text) text,
#include "runners/xnnpack/faults.inc"
  };
  return faults != 0 ? texts[__builtin_ctz(faults)] : NULL;
}

void xgr_xnn_overlook_faults(uint32_t faults) { overlooked = faults; }

bool xgr_xnn_would_flush(const xgr_node* node) {
  return ARM32 && !node->provenance.may_flush && xgr_is_elementwise(node->op);
}
