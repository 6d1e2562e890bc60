#include "backend/legacy/nodes.h"

#include <float.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/operators.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/values.h"

#define XNN_TRY(expression)                     \
  do {                                          \
    const enum xnn_status tried = (expression); \
    if (tried != xnn_status_success) {          \
      return tried;                             \
    }                                           \
  } while (0)

/* Runs of arguments that several of XNNPACK's functions share. */
#define PADS(node) (node)->pad_top, (node)->pad_right, (node)->pad_bottom, (node)->pad_left
#define WINDOW(node) (node)->size_height, (node)->size_width, (node)->stride_height, (node)->stride_width
#define DILATION(node) (node)->dilation_height, (node)->dilation_width
#define GROUPS(node) (node)->groups, (node)->group_input_channels, (node)->group_output_channels
#define RANGE(node) (float)(node)->range.min, (float)(node)->range.max

typedef struct definition {
  enum xnn_status (*define)(const xgr_legacy_node* at);
  bool takes_empty_inputs;
} definition;

typedef struct sizes {
  size_t values[XGR_MAX_RANK];
} sizes;

static sizes widen(const xgr_ints* list) {
  sizes wide = {{0}};
  for (uint32_t i = 0; i < list->count; i++) {
    wide.values[i] = (size_t)list->values[i];
  }
  return wide;
}

static const xgr_shape* input_shape(const xgr_legacy_node* at) { return &at->target->shapes[at->node->inputs[0]]; }
static const xgr_shape* output_shape(const xgr_legacy_node* at) { return &at->target->shapes[at->node->outputs[0]]; }
static xgr_type output_type(const xgr_legacy_node* at) { return at->payload->values[at->node->outputs[0]].type; }

/* An internal tensor; a constant if it has `data`. */
static enum xnn_status define_tensor(const xgr_legacy_node* at, xgr_type type, const xgr_shape* shape, void* data,
                                     uint32_t* out_id) {
  const xgr_array array = {.dtype = type.dtype,
                           .quantization = type.quantization,
                           .shape = *shape,
                           .is_constant = data != NULL,
                           .data = data};
  return xgr_xnn_define_value(at->subgraph, &array, XNN_INVALID_VALUE_ID, 0, out_id);
}

static enum xnn_status define_like_output(const xgr_legacy_node* at, uint32_t* out_id) {
  return define_tensor(at, output_type(at), output_shape(at), NULL, out_id);
}

/* A constant of one element, with the output's type and rank. */
static enum xnn_status define_number(const xgr_legacy_node* at, float number, uint32_t* out_id) {
  xgr_shape shape = {.rank = output_shape(at)->rank};
  for (uint32_t i = 0; i < shape.rank; i++) {
    shape.dims[i] = 1;
  }
  void* data = xgr_region_allocate_tensor(at->target->region, sizeof number);
  if (data == NULL) {
    return xnn_status_out_of_memory;
  }
  xgr_array array = xgr_array_make(output_type(at).dtype, &shape, data);
  array.quantization = output_type(at).quantization;
  xgr_store_floats(&array, 0, 1, 1, &number);
  return define_tensor(at, output_type(at), &shape, data, out_id);
}

/* For a node whose input is empty, which XNNPACK cannot take: one element is padded to the output's shape. */
static enum xnn_status define_filled(const xgr_legacy_node* at, float number) {
  const sizes before = {{0}};
  sizes after = {{0}};
  for (uint32_t i = 0; i < output_shape(at)->rank; i++) {
    after.values[i] = (size_t)output_shape(at)->dims[i] - 1;
  }
  uint32_t element = 0;
  XNN_TRY(define_number(at, number, &element));
  return xnn_define_static_constant_pad(at->subgraph, before.values, after.values, number, element, at->outputs[0], 0);
}

static enum xnn_status define_unary(const xgr_legacy_node* at) {
  return xnn_define_unary(at->subgraph, at->variant, NULL, at->inputs[0], at->outputs[0], 0);
}

static enum xnn_status define_leaky_relu(const xgr_legacy_node* at) {
  const union xnn_unary_params params = {.leaky_relu = {at->node->real}};
  return xnn_define_unary(at->subgraph, xnn_unary_leaky_relu, &params, at->inputs[0], at->outputs[0], 0);
}

static enum xnn_status define_elu(const xgr_legacy_node* at) {
  const union xnn_unary_params params = {.elu = {at->node->real}};
  return xnn_define_unary(at->subgraph, xnn_unary_elu, &params, at->inputs[0], at->outputs[0], 0);
}

static enum xnn_status clamp_to_output(const xgr_legacy_node* at, uint32_t input) {
  const union xnn_unary_params params = {.clamp = {RANGE(at->node)}};
  return xnn_define_unary(at->subgraph, xnn_unary_clamp, &params, input, at->outputs[0], 0);
}

/* XNNPACK may merge a clamp into whatever makes its input. So that it is harmless, that is a product with 1. Integers
 * get a maximum and a minimum instead, which it never merges. */
static enum xnn_status clamp_safely(const xgr_legacy_node* at, xgr_range range, uint32_t input, uint32_t output) {
  const union xnn_unary_params params = {.clamp = {(float)range.min, (float)range.max}};
  const bool is_float = output_type(at).quantization == NULL;
  uint32_t number = 0;
  uint32_t between = input;
  if (!at->may_merge_clamps) {
    XNN_TRY(define_number(at, is_float ? 1 : params.clamp.min, &number));
    XNN_TRY(define_like_output(at, &between));
    XNN_TRY(xnn_define_binary(at->subgraph, is_float ? xnn_binary_multiply : xnn_binary_maximum, NULL, input, number,
                              between, 0));
  }
  if (at->may_merge_clamps || is_float) {
    return xnn_define_unary(at->subgraph, xnn_unary_clamp, &params, between, output, 0);
  }
  XNN_TRY(define_number(at, params.clamp.max, &number));
  return xnn_define_binary(at->subgraph, xnn_binary_minimum, NULL, between, number, output, 0);
}

static enum xnn_status define_clamp(const xgr_legacy_node* at) {
  return clamp_safely(at, at->node->range, at->inputs[0], at->outputs[0]);
}

static enum xnn_status define_binary(const xgr_legacy_node* at) {
  const struct xnn_binary_params params = {at->node->range.min, at->node->range.max};
  return xnn_define_binary(at->subgraph, at->variant, &params, at->inputs[0], at->inputs[1], at->outputs[0], 0);
}

static enum xnn_status define_softmax(const xgr_legacy_node* at) {
  return xnn_define_softmax(at->subgraph, at->inputs[0], at->outputs[0], 0);
}

/* When XNNPACK packs a [K, N] matrix in a run, it leaves the padding of K as it found it in its workspace, and some
 * kernels multiply by that. It pads [N, K] with zeros. */
static bool has_stale_padding(const xgr_legacy_node* at, bool is_packed_at_load) {
  return !is_packed_at_load && xgr_shape_back(&at->target->shapes[at->node->inputs[1]], 2) % 4 != 0;
}

static enum xnn_status define_swapped_matrix(const xgr_legacy_node* at, uint32_t* out_id) {
  const xgr_shape* given = &at->target->shapes[at->node->inputs[1]];
  xgr_shape shape = *given;
  size_t order[XGR_MAX_RANK];
  for (uint32_t i = 0; i < shape.rank; i++) {
    order[i] = i + 2 < shape.rank ? i : 2 * shape.rank - 3 - i;
    shape.dims[i] = given->dims[order[i]];
  }
  XNN_TRY(define_tensor(at, at->payload->values[at->node->inputs[1]].type, &shape, NULL, out_id));
  return xnn_define_static_transpose(at->subgraph, shape.rank, order, at->inputs[1], *out_id, 0);
}

static bool is_constant(const xgr_legacy_node* at, uint32_t input) {
  return input >= at->node->input_count || at->payload->values[at->node->inputs[input]].is_constant;
}

static enum xnn_status define_fully_connected(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  const bool swaps = (node->flags & XGR_PAYLOAD_TRANSPOSE_WEIGHTS) != 0 &&
                     has_stale_padding(at, is_constant(at, 1) && is_constant(at, 2));
  uint32_t filter = at->inputs[1];
  if (swaps) {
    XNN_TRY(define_swapped_matrix(at, &filter));
  }
  return xnn_define_fully_connected(at->subgraph, RANGE(node), at->inputs[0], filter, at->inputs[2], at->outputs[0],
                                    swaps ? 0 : node->flags);
}

static enum xnn_status define_matrix_multiply(const xgr_legacy_node* at) {
  if (at->inputs[0] == XNN_INVALID_VALUE_ID) {
    return define_filled(at, 0);
  }
  const bool swaps = has_stale_padding(at, is_constant(at, 1));
  uint32_t right = at->inputs[1];
  if (swaps) {
    XNN_TRY(define_swapped_matrix(at, &right));
  }
  return xnn_define_batch_matrix_multiply(at->subgraph, at->inputs[0], right, at->outputs[0],
                                          swaps ? XNN_FLAG_TRANSPOSE_B : 0);
}

static enum xnn_status define_convolution(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  return xnn_define_convolution_2d(at->subgraph, PADS(node), WINDOW(node), DILATION(node), GROUPS(node), RANGE(node),
                                   at->inputs[0], at->inputs[1], at->inputs[2], at->outputs[0], 0);
}

static enum xnn_status define_deconvolution(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  return xnn_define_deconvolution_2d(at->subgraph, PADS(node), node->adjustment_height, node->adjustment_width,
                                     WINDOW(node), DILATION(node), GROUPS(node), RANGE(node), at->inputs[0],
                                     at->inputs[1], at->inputs[2], at->outputs[0], 0);
}

static enum xnn_status define_depthwise(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  return xnn_define_depthwise_convolution_2d(
      at->subgraph, PADS(node), WINDOW(node), DILATION(node), node->group_output_channels / node->group_input_channels,
      node->groups, RANGE(node), at->inputs[0], at->inputs[1], at->inputs[2], at->outputs[0], 0);
}

static enum xnn_status define_average_pool(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  return xnn_define_average_pooling_2d(at->subgraph, PADS(node), WINDOW(node), RANGE(node), at->inputs[0],
                                       at->outputs[0], 0);
}

static enum xnn_status define_max_pool(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  return xnn_define_max_pooling_2d(at->subgraph, PADS(node), WINDOW(node), DILATION(node), RANGE(node), at->inputs[0],
                                   at->outputs[0], 0);
}

static enum xnn_status define_global_pool(const xgr_legacy_node* at) {
  const size_t axes[] = {input_shape(at)->rank - 3, input_shape(at)->rank - 2};
  const bool clamps = !xgr_range_is_full(at->node->range);
  uint32_t mean = at->outputs[0];
  if (clamps) {
    XNN_TRY(define_like_output(at, &mean));
  }
  XNN_TRY(xnn_define_static_reduce(at->subgraph, xnn_reduce_mean, XGR_COUNT_OF(axes), axes, at->inputs[0], mean,
                                   at->node->flags));
  return clamps ? clamp_to_output(at, mean) : xnn_status_success;
}

static enum xnn_status define_resize(const xgr_legacy_node* at) {
  return xnn_define_static_resize_bilinear_2d(at->subgraph, at->node->size_height, at->node->size_width, at->inputs[0],
                                              at->outputs[0], at->node->flags);
}

static enum xnn_status define_copy(const xgr_legacy_node* at) {
  return xnn_define_copy(at->subgraph, at->inputs[0], at->outputs[0], 0);
}

static enum xnn_status define_transpose(const xgr_legacy_node* at) {
  return xnn_define_static_transpose(at->subgraph, at->node->dims.count, widen(&at->node->dims).values, at->inputs[0],
                                     at->outputs[0], 0);
}

static enum xnn_status define_reshape(const xgr_legacy_node* at) {
  const xgr_ints dims = at->node->dims.count > 0 ? at->node->dims : (xgr_ints){1, {1}};
  return xnn_define_static_reshape(at->subgraph, dims.count, widen(&dims).values, at->inputs[0], at->outputs[0], 0);
}

static enum xnn_status define_slice(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  return xnn_define_static_slice(at->subgraph, node->dims.count, widen(&node->before).values, widen(&node->dims).values,
                                 at->inputs[0], at->outputs[0], 0);
}

static enum xnn_status define_pad(const xgr_legacy_node* at) {
  return at->inputs[0] == XNN_INVALID_VALUE_ID
             ? define_filled(at, at->node->real)
             : xnn_define_static_constant_pad(at->subgraph, widen(&at->node->before).values,
                                              widen(&at->node->after).values, at->node->real, at->inputs[0],
                                              at->outputs[0], 0);
}

static enum xnn_status define_concatenation(const xgr_legacy_node* at) {
  uint32_t in[XGR_PAYLOAD_MAX_INPUTS] = {0};
  uint32_t count = 0;
  for (uint32_t i = 0; i < at->node->input_count; i++) {
    if (at->inputs[i] != XNN_INVALID_VALUE_ID) {
      in[count++] = at->inputs[i];
    }
  }
  const int32_t axis = (int32_t)at->node->axis;
  const uint32_t out = at->outputs[0];
  switch (count) {
    case 1:
      return xnn_define_copy(at->subgraph, in[0], out, 0);
    case 2:
      return xnn_define_concatenate2(at->subgraph, axis, in[0], in[1], out, 0);
    case 3:
      return xnn_define_concatenate3(at->subgraph, axis, in[0], in[1], in[2], out, 0);
    case 4:
      return xnn_define_concatenate4(at->subgraph, axis, in[0], in[1], in[2], in[3], out, 0);
    case 5:
      return xnn_define_concatenate5(at->subgraph, axis, in[0], in[1], in[2], in[3], in[4], out, 0);
    default:
      return xnn_status_invalid_parameter;
  }
}

static const definition definitions[XGR_TAG_LIMIT] = {
    [XGR_TAG_Abs] = {.define = define_unary},
    [XGR_TAG_Ceiling] = {.define = define_unary},
    [XGR_TAG_Convert] = {.define = define_unary},
    [XGR_TAG_Cos] = {.define = define_unary},
    [XGR_TAG_Exp] = {.define = define_unary},
    [XGR_TAG_Floor] = {.define = define_unary},
    [XGR_TAG_Gelu] = {.define = define_unary},
    [XGR_TAG_Hardswish] = {.define = define_unary},
    [XGR_TAG_Log] = {.define = define_unary},
    [XGR_TAG_Negate] = {.define = define_unary},
    [XGR_TAG_Sigmoid] = {.define = define_unary},
    [XGR_TAG_Sin] = {.define = define_unary},
    [XGR_TAG_Square] = {.define = define_unary},
    [XGR_TAG_SquareRoot] = {.define = define_unary},
    [XGR_TAG_Tanh] = {.define = define_unary},
    [XGR_TAG_ReciprocalSquareRoot] = {.define = define_unary},
    [XGR_TAG_LeakyReLU] = {.define = define_leaky_relu},
    [XGR_TAG_ELU] = {.define = define_elu},
    [XGR_TAG_Clamp] = {.define = define_clamp},
    [XGR_TAG_Add] = {.define = define_binary},
    [XGR_TAG_Subtract] = {.define = define_binary},
    [XGR_TAG_Multiply] = {.define = define_binary},
    [XGR_TAG_Div] = {.define = define_binary},
    [XGR_TAG_Minimum] = {.define = define_binary},
    [XGR_TAG_Maximum] = {.define = define_binary},
    [XGR_TAG_PReLU] = {.define = define_binary},
    [XGR_TAG_Softmax] = {.define = define_softmax},
    [XGR_TAG_FullyConnected] = {.define = define_fully_connected},
    [XGR_TAG_BatchMatrixMultiply] = {define_matrix_multiply, .takes_empty_inputs = true},
    [XGR_TAG_Conv2d] = {.define = define_convolution},
    [XGR_TAG_ConvTranspose2d] = {.define = define_deconvolution},
    [XGR_TAG_DepthwiseConv2d] = {.define = define_depthwise},
    [XGR_TAG_AvgPooling2d] = {.define = define_average_pool},
    [XGR_TAG_MaxPooling2d] = {.define = define_max_pool},
    [XGR_TAG_GlobalAvgPooling2d] = {.define = define_global_pool},
    [XGR_TAG_StaticResizeBilinear2D] = {.define = define_resize},
    [XGR_TAG_Copy] = {.define = define_copy},
    [XGR_TAG_StaticTranspose] = {.define = define_transpose},
    [XGR_TAG_StaticReshape] = {.define = define_reshape},
    [XGR_TAG_StaticSlice] = {.define = define_slice},
    [XGR_TAG_StaticConstantPad] = {define_pad, .takes_empty_inputs = true},
    [XGR_TAG_Concatenate2] = {define_concatenation, .takes_empty_inputs = true},
    [XGR_TAG_Concatenate3] = {define_concatenation, .takes_empty_inputs = true},
    [XGR_TAG_Concatenate4] = {define_concatenation, .takes_empty_inputs = true},
    [XGR_TAG_Concatenate5] = {define_concatenation, .takes_empty_inputs = true},
};

/* Detours round XNNPACK's faults, for float32. */

static enum xnn_status define_plainly(const xgr_legacy_node* at) { return definitions[at->node->tag].define(at); }

/* The root gets a finite number, and what was cut off is added back. */
static enum xnn_status define_root(const xgr_legacy_node* at) {
  uint32_t largest = 0;
  uint32_t finite = 0;
  uint32_t excess = 0;
  uint32_t root = 0;
  XNN_TRY(define_number(at, FLT_MAX, &largest));
  XNN_TRY(define_like_output(at, &finite));
  XNN_TRY(define_like_output(at, &excess));
  XNN_TRY(define_like_output(at, &root));
  XNN_TRY(xnn_define_binary(at->subgraph, xnn_binary_minimum, NULL, at->inputs[0], largest, finite, 0));
  XNN_TRY(xnn_define_binary(at->subgraph, xnn_binary_subtract, NULL, at->inputs[0], finite, excess, 0));
  XNN_TRY(xnn_define_unary(at->subgraph, xnn_unary_square_root, NULL, finite, root, 0));
  return xnn_define_binary(at->subgraph, xnn_binary_add, NULL, root, excess, at->outputs[0], 0);
}

static enum xnn_status define_reciprocal_root(const xgr_legacy_node* at) {
  xgr_legacy_node root = *at;
  uint32_t one = 0;
  uint32_t size = 0; /* That of -0 needs its sign back. */
  XNN_TRY(define_number(at, 1, &one));
  XNN_TRY(define_like_output(at, &root.outputs[0]));
  XNN_TRY(define_root(&root));
  XNN_TRY(define_like_output(at, &size));
  XNN_TRY(xnn_define_binary(at->subgraph, xnn_binary_divide, NULL, one, root.outputs[0], size, 0));
  return xnn_define_binary(at->subgraph, xnn_binary_copysign, NULL, size, at->inputs[0], at->outputs[0], 0);
}

/* The input is clamped to where the function has levelled off. */
static enum xnn_status define_on_near_input(const xgr_legacy_node* at) {
  xgr_legacy_node near = *at;
  XNN_TRY(define_like_output(at, &near.inputs[0]));
  XNN_TRY(clamp_safely(at, (xgr_range){-200, 200}, at->inputs[0], near.inputs[0]));
  return define_plainly(&near);
}

/* Takes `marks`, which are 0 or NaN, from the node's result. */
static enum xnn_status define_with_marks(const xgr_legacy_node* at, uint32_t marks) {
  xgr_legacy_node lossy = *at;
  XNN_TRY(define_like_output(at, &lossy.outputs[0]));
  XNN_TRY(define_plainly(&lossy));
  return xnn_define_binary(at->subgraph, xnn_binary_subtract, NULL, lossy.outputs[0], marks, at->outputs[0], 0);
}

/* The input is read by the node too, so this clamp is merged into nothing. */
static enum xnn_status define_clamped_input(const xgr_legacy_node* at, uint32_t index, float limit, uint32_t* out_id) {
  const union xnn_unary_params params = {.clamp = {-limit, limit}};
  XNN_TRY(define_tensor(at, output_type(at), &at->target->shapes[at->node->inputs[index]], NULL, out_id));
  return xnn_define_unary(at->subgraph, xnn_unary_clamp, &params, at->inputs[index], *out_id, 0);
}

static enum xnn_status define_extremum(const xgr_legacy_node* at) {
  uint32_t left = 0;
  uint32_t right = 0;
  uint32_t marks = 0;
  XNN_TRY(define_clamped_input(at, 0, 0, &left));
  XNN_TRY(define_clamped_input(at, 1, 0, &right));
  XNN_TRY(define_like_output(at, &marks));
  XNN_TRY(xnn_define_binary(at->subgraph, xnn_binary_add, NULL, left, right, marks, 0));
  return define_with_marks(at, marks);
}

/* The marks are the sums of the windows, clamped to 0. Infinities of both signs must not give a maximum one. */
static enum xnn_status define_marked_pool(const xgr_legacy_node* at) {
  xgr_payload_node window = *at->node;
  const int64_t* image = input_shape(at)->dims;
  const bool is_maximum = window.tag == XGR_TAG_MaxPooling2d;
  window.dilation_height = is_maximum ? window.dilation_height : 1;
  window.dilation_width = is_maximum ? window.dilation_width : 1;
  const xgr_shape shape = {4, {1, window.size_height, window.size_width, image[3]}};
  const size_t count = (size_t)xgr_shape_count(&shape);
  float* ones = xgr_region_allocate_tensor(at->target->region, count * sizeof *ones);
  if (ones == NULL) {
    return xnn_status_out_of_memory;
  }
  for (size_t i = 0; i < count; i++) {
    ones[i] = 1;
  }
  uint32_t input = at->inputs[0];
  uint32_t filter = 0;
  uint32_t marks = 0;
  XNN_TRY(is_maximum && !at->has_bounded_input ? define_clamped_input(at, 0, 1, &input) : xnn_status_success);
  XNN_TRY(define_tensor(at, output_type(at), &shape, ones, &filter));
  XNN_TRY(define_like_output(at, &marks));
  XNN_TRY(xnn_define_depthwise_convolution_2d(at->subgraph, PADS(&window), WINDOW(&window), DILATION(&window), 1,
                                              (size_t)image[3], 0, 0, input, filter, XNN_INVALID_VALUE_ID, marks, 0));
  return define_with_marks(at, marks);
}

/* At most one of these strikes a node. */
static enum xnn_status (*const detours[XGR_XNN_FAULT_COUNT])(const xgr_legacy_node* at) = {
    [XGR_XNN_ROOT] = define_root,
    [XGR_XNN_RECIPROCAL_ROOT] = define_reciprocal_root,
    [XGR_XNN_FAR_SIGMOID] = define_on_near_input,
    [XGR_XNN_EXTREMUM_NAN] = define_extremum,
    [XGR_XNN_MAX_POOL_NAN] = define_marked_pool,
    [XGR_XNN_AVERAGE_POOL_NAN] = define_marked_pool,
};

/* The marks of a pool need a window for which XNNPACK has a depthwise kernel, and which lies within the image. */
static bool can_mark_windows(const xgr_call* call) {
  const xgr_pool_params* params = call->params;
  const int64_t* size = params->size.values;
  const int64_t* image = call->inputs[0]->shape.dims;
  return xgr_xnn_has_depthwise_kernel(size[0] * size[1]) &&
         (!params->may_overhang || (image[1] >= size[0] && image[2] >= size[1]));
}

uint32_t xgr_legacy_detours(const xgr_call* twin) {
  const bool is_pool = twin->op == &xgr_op_max_pool || twin->op == &xgr_op_average_pool;
  const bool has_any = twin->outputs[0]->dtype == XGR_FLOAT32 && (!is_pool || can_mark_windows(twin));
  uint32_t faults = 0;
  for (uint32_t i = 0; has_any && i < XGR_XNN_FAULT_COUNT; i++) {
    faults |= (uint32_t)(detours[i] != NULL) << i;
  }
  return faults;
}

enum xnn_status xgr_legacy_define_node(const xgr_legacy_node* node) {
  const definition* of_tag = &definitions[node->node->tag];
  enum xnn_status (*const define)(const xgr_legacy_node*) =
      node->faults != 0 ? detours[__builtin_ctz(node->faults)] : of_tag->define;
  bool is_possible = define != NULL;
  for (uint32_t i = 0; i < node->node->input_count; i++) {
    is_possible = is_possible && (node->inputs[i] != XNN_INVALID_VALUE_ID || of_tag->takes_empty_inputs);
  }
  return is_possible ? define(node) : xnn_status_unsupported_parameter;
}
