/* The lowerings of linear, matmul and the convolutions. */
#include "core/numbers.h"
#include "operators/images/window.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/lowering.h"
#include "runners/xnnpack/values.h"

enum {
  LINEAR = 1,
  MATMUL = 2,
  CONV = 4,
  DEPTHWISE = 8,
  TRANSPOSED = 16,
  FILTERED = LINEAR | CONV | DEPTHWISE | TRANSPOSED
};

/* The types that go together, and the operators that have them. The bias may be left out. */
#define TYPES(input, filter, bias, output, operators) \
  { xnn_datatype_##input, xnn_datatype_##filter, xnn_datatype_##bias, xnn_datatype_##output, operators }
static const struct {
  enum xnn_datatype input, filter, bias, output;
  unsigned operators;
} signatures[] = {
    TYPES(fp32, fp32, fp32, fp32, FILTERED | MATMUL),
    TYPES(fp32, qcint8, fp32, fp32, LINEAR),
    TYPES(fp32, qcint4, fp32, fp32, LINEAR),
    TYPES(fp16, fp16, fp16, fp16, FILTERED | MATMUL),
    TYPES(fp16, fp32, fp32, fp16, FILTERED),
    TYPES(qint8, qint8, qint32, qint8, FILTERED),
    TYPES(qint8, qcint8, qcint32, qint8, FILTERED),
    TYPES(quint8, quint8, qint32, quint8, FILTERED),
    TYPES(qdint8, qcint8, fp32, fp32, LINEAR | MATMUL | CONV | TRANSPOSED),
    TYPES(qdint8, qcint8, fp32, fp16, LINEAR | CONV),
    TYPES(qdint8, qcint4, fp32, fp32, LINEAR),
    TYPES(qdint8, qcint4, fp32, fp16, LINEAR),
    TYPES(qdint8, qbint4, fp32, fp32, LINEAR),
    TYPES(qdint8, qbint4, fp32, fp16, LINEAR),
};

static const char* lacks_signature(const xgr_call* call, unsigned kind) {
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  for (size_t i = 0; i < XGR_COUNT_OF(signatures); i++) {
    if ((signatures[i].operators & kind) != 0 && signatures[i].input == xgr_xnn_datatype(call->inputs[0]) &&
        signatures[i].filter == xgr_xnn_datatype(call->inputs[XGR_WEIGHT]) &&
        signatures[i].output == xgr_xnn_datatype(call->outputs[0]) &&
        (bias == NULL || signatures[i].bias == xgr_xnn_datatype(bias))) {
      return NULL;
    }
  }
  return "XNNPACK lacks this operator for these types";
}

static bool is_packed_in_each_run(const xgr_call* call) {
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  return !call->inputs[XGR_WEIGHT]->is_constant || (bias != NULL && !bias->is_constant);
}

/* XNNPACK takes it for granted which dims the input's rows and the filter's scales cover. */
static const char* lacks_product(const xgr_call* call, unsigned kind, uint32_t channel_axis, uint32_t row_rank) {
  const xgr_array* input = call->inputs[0];
  const xgr_array* filter = call->inputs[XGR_WEIGHT];
  if (xgr_array_is_quantized(input, XGR_QUANTIZED_PER_ROW) && input->quantization->row_rank != row_rank) {
    return "XNNPACK quantises this operator's input by other rows";
  }
  if (xgr_array_is_quantized(filter, XGR_QUANTIZED_PER_AXIS) && filter->quantization->axis != channel_axis) {
    return "XNNPACK needs a filter's scales along its output channels";
  }
  if (is_packed_in_each_run(call) && ((kind & (LINEAR | MATMUL)) == 0 || filter->quantization != NULL)) {
    return "XNNPACK needs this filter and its bias to be constants";
  }
  return lacks_signature(call, kind);
}

/* Defines input 1 with its last two dims swapped. When XNNPACK packs a float32 [K, N] matrix in a run, it leaves the
 * padding of K as it found it in its workspace, and some of its kernels multiply by that. It pads [N, K] with zeros. */
static enum xnn_status define_swapped_matrix(const xgr_call* call, const xgr_xnn_node* node, uint32_t* out_id) {
  const xgr_array* matrix = call->inputs[1];
  const uint32_t rank = matrix->shape.rank;
  xgr_array swapped = {.dtype = matrix->dtype, .shape.rank = rank};
  size_t order[XGR_MAX_RANK];
  for (uint32_t i = 0; i < rank; i++) {
    order[i] = i == rank - 1 ? i - 1 : i == rank - 2 ? i + 1 : i;
    swapped.shape.dims[i] = matrix->shape.dims[order[i]];
  }
  const enum xnn_status status = xgr_xnn_define_value(node->subgraph, &swapped, XNN_INVALID_VALUE_ID, 0, out_id);
  return status != xnn_status_success
             ? status
             : xnn_define_static_transpose(node->subgraph, rank, order, node->inputs[1], *out_id, 0);
}

static bool is_input_major(const xgr_call* call) { return ((const xgr_linear_params*)call->params)->input_major; }

static const char* lacks_linear(const xgr_call* call) {
  if (call->inputs[XGR_WEIGHT]->dtype == XGR_UINT4 && is_input_major(call)) {
    return "XNNPACK cannot pack 4-bit weights that are input-major";
  }
  return lacks_product(call, LINEAR, is_input_major(call) ? 1 : 0, 1);
}

static enum xnn_status define_linear(const xgr_call* call, const xgr_xnn_node* node) {
  const bool input_major = is_input_major(call);
  const bool swaps = input_major && is_packed_in_each_run(call);
  uint32_t weight = node->inputs[1];
  const enum xnn_status status = swaps ? define_swapped_matrix(call, node, &weight) : xnn_status_success;
  if (status != xnn_status_success) {
    return status;
  }
  return xnn_define_fully_connected(node->subgraph, (float)call->range.min, (float)call->range.max, node->inputs[0],
                                    weight, node->inputs[2], node->outputs[0],
                                    input_major && !swaps ? XNN_FLAG_TRANSPOSE_WEIGHTS : 0);
}

static const char* lacks_matmul(const xgr_call* call) {
  const xgr_array* b = call->inputs[1];
  if (b->quantization != NULL && xgr_shape_product(&b->shape, 0, b->shape.rank - 2) != 1) {
    return "XNNPACK needs separate scales for each quantised matrix of a batch";
  }
  return lacks_product(call, MATMUL, b->shape.rank - 1, 1);
}

static enum xnn_status define_matmul(const xgr_call* call, const xgr_xnn_node* node) {
  const bool swaps = call->inputs[1]->dtype == XGR_FLOAT32 && !call->inputs[1]->is_constant;
  uint32_t b = node->inputs[1];
  const enum xnn_status status = swaps ? define_swapped_matrix(call, node, &b) : xnn_status_success;
  if (status != xnn_status_success) {
    return status;
  }
  return xnn_define_batch_matrix_multiply(node->subgraph, node->inputs[0], b, node->outputs[0],
                                          swaps ? XNN_FLAG_TRANSPOSE_B : 0);
}

static bool is_depthwise(const xgr_call* call) { return call->op == &xgr_op_depthwise_conv; }
static bool is_transposed(const xgr_call* call) { return call->op == &xgr_op_conv_transpose; }
static uint32_t channel_axis(const xgr_call* call) { return is_depthwise(call) ? 3 : 0; }

/* XGR_UNKNOWN only for a depthwise convolution that does not state it. */
static int64_t group_count(const xgr_call* call) {
  const xgr_conv_params* params = call->params;
  return params->groups != 0 ? params->groups : is_depthwise(call) ? xgr_shape_back(&call->inputs[0]->shape, 1) : 1;
}

static const char* lacks_geometry(const xgr_call* call) {
  const xgr_conv_params* params = call->params;
  const xgr_geometry geometry = xgr_conv_geometry(call);
  for (uint32_t i = XGR_HEIGHT; i <= XGR_WIDTH; i++) {
    if (xgr_window_extent(&geometry.axes[i]) > XGR_MAX_DIM) {
      return "the window's extent overflows XNNPACK's 32-bit arithmetic";
    }
    if (xgr_ints_at(&params->output_padding, i - XGR_HEIGHT, 0) >= geometry.axes[i].stride) {
      return "XNNPACK needs the output padding to be less than the stride";
    }
  }
  return group_count(call) > 0 ? NULL : "XNNPACK needs the number of input channels at load";
}

static const char* lacks_convolution(const xgr_call* call) {
  const unsigned kind = is_depthwise(call) ? DEPTHWISE : is_transposed(call) ? TRANSPOSED : CONV;
  const char* reason = xgr_xnn_lacks_image(call);
  reason = reason != NULL ? reason : lacks_product(call, kind, channel_axis(call), 3);
  return reason != NULL ? reason : lacks_geometry(call);
}

static bool output_is_smaller_than_stride(const xgr_call* call) {
  return xgr_xnn_has_fault(call, XGR_XNN_OUTPUT_BELOW_STRIDE);
}

static enum xnn_status define_convolution(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_ints* output_padding = &((const xgr_conv_params*)call->params)->output_padding;
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis y = geometry.axes[XGR_HEIGHT];
  const xgr_window_axis x = geometry.axes[XGR_WIDTH];
  const int64_t groups = group_count(call);
  const int64_t group_inputs = xgr_shape_back(&call->inputs[1]->shape, 1);
  const int64_t group_outputs = call->inputs[1]->shape.dims[channel_axis(call)] / groups;
  const float min = (float)call->range.min;
  const float max = (float)call->range.max;
  const uint32_t* inputs = node->inputs;
  if (is_depthwise(call)) {
    return xnn_define_depthwise_convolution_2d(node->subgraph, y.before, x.after, y.after, x.before, y.size, x.size,
                                               y.stride, x.stride, y.dilation, x.dilation, group_outputs, groups, min,
                                               max, inputs[0], inputs[1], inputs[2], node->outputs[0], 0);
  }
  if (is_transposed(call)) {
    return xnn_define_deconvolution_2d(node->subgraph, y.before, x.after, y.after, x.before,
                                       xgr_ints_at(output_padding, 0, 0), xgr_ints_at(output_padding, 1, 0), y.size,
                                       x.size, y.stride, x.stride, y.dilation, x.dilation, groups, group_inputs,
                                       group_outputs, min, max, inputs[0], inputs[1], inputs[2], node->outputs[0], 0);
  }
  return xnn_define_convolution_2d(node->subgraph, y.before, x.after, y.after, x.before, y.size, x.size, y.stride,
                                   x.stride, y.dilation, x.dilation, groups, group_inputs, group_outputs, min, max,
                                   inputs[0], inputs[1], inputs[2], node->outputs[0], 0);
}

const xgr_xnn_lowering xgr_xnn_linear = {.lacks = lacks_linear, .define = define_linear, .packs_input_1 = true};
const xgr_xnn_lowering xgr_xnn_matmul = {.lacks = lacks_matmul, .define = define_matmul};
const xgr_xnn_lowering xgr_xnn_conv = {.lacks = lacks_convolution, .define = define_convolution, .packs_input_1 = true};
const xgr_xnn_lowering xgr_xnn_conv_transpose = {.lacks = lacks_convolution,
                                                 .declines_shapes = output_is_smaller_than_stride,
                                                 .define = define_convolution,
                                                 .packs_input_1 = true};
