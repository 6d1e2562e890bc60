/* Defines each kind of a payload's nodes in XNNPACK. */
#include <float.h>

#include "backend/legacy/subgraph.h"
#include "core/elements.h"
#include "core/numbers.h"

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
  int variant;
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

static enum xnn_status define_like_output(const xgr_legacy_node* at, uint32_t* out_id) {
  return xgr_legacy_define_tensor(at->subgraph, output_type(at), output_shape(at), NULL, out_id);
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
  return xgr_legacy_define_tensor(at->subgraph, output_type(at), &shape, data, out_id);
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

/* XNNPACK never merges a maximum and a minimum into their producer. */
static enum xnn_status define_clamp(const xgr_legacy_node* at) {
  if (at->may_merge_clamps) {
    return clamp_to_output(at, at->inputs[0]);
  }
  uint32_t min = 0;
  uint32_t max = 0;
  uint32_t raised = 0;
  XNN_TRY(define_number(at, (float)at->node->range.min, &min));
  XNN_TRY(define_number(at, (float)at->node->range.max, &max));
  XNN_TRY(define_like_output(at, &raised));
  XNN_TRY(xnn_define_binary(at->subgraph, xnn_binary_maximum, NULL, at->inputs[0], min, raised, 0));
  return xnn_define_binary(at->subgraph, xnn_binary_minimum, NULL, raised, max, at->outputs[0], 0);
}

/* XNNPACK's fp32 root of infinity is NaN. So it gets a finite number, and what was cut off is added back. */
static enum xnn_status root_to(const xgr_legacy_node* at, uint32_t output) {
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
  return xnn_define_binary(at->subgraph, xnn_binary_add, NULL, root, excess, output, 0);
}

static enum xnn_status define_root(const xgr_legacy_node* at) {
  return output_type(at).dtype == XGR_FLOAT32 ? root_to(at, at->outputs[0]) : define_unary(at);
}

/* XNNPACK's own fp32 kernel gives NaN for 0 and for infinity. */
static enum xnn_status define_reciprocal_root(const xgr_legacy_node* at) {
  if (output_type(at).dtype != XGR_FLOAT32) {
    return define_unary(at);
  }
  uint32_t one = 0;
  uint32_t root = 0;
  XNN_TRY(define_number(at, 1, &one));
  XNN_TRY(define_like_output(at, &root));
  XNN_TRY(root_to(at, root));
  return xnn_define_binary(at->subgraph, xnn_binary_divide, NULL, one, root, at->outputs[0], 0);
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
  XNN_TRY(xgr_legacy_define_tensor(at->subgraph, at->payload->values[at->node->inputs[1]].type, &shape, NULL, out_id));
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

/* The node is unpadded. Padding, which repeats the last pixel, fills a window that overhangs the image. */
static enum xnn_status define_argmax_pool(const xgr_legacy_node* at) {
  const xgr_payload_node* node = at->node;
  const uint32_t bottom = (uint32_t)xgr_max_int(node->size_height - input_shape(at)->dims[1], 0);
  const uint32_t right = (uint32_t)xgr_max_int(node->size_width - input_shape(at)->dims[2], 0);
  return xnn_define_argmax_pooling_2d(at->subgraph, 0, right, bottom, 0, node->size_height, node->size_width,
                                      at->inputs[0], at->outputs[0], at->outputs[1], 0);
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
  sizes before = widen(&at->node->before);
  sizes after = widen(&at->node->after);
  uint32_t input = at->inputs[0];
  if (input == XNN_INVALID_VALUE_ID) {
    /* XNNPACK cannot pad nothing, so one element of the padding is padded instead. */
    XNN_TRY(define_number(at, at->node->real, &input));
    for (uint32_t i = 0; i < output_shape(at)->rank; i++) {
      before.values[i] = 0;
      after.values[i] = (size_t)output_shape(at)->dims[i] - 1;
    }
  }
  return xnn_define_static_constant_pad(at->subgraph, before.values, after.values, at->node->real, input,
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
    [XGR_TAG_Abs] = {define_unary, .variant = xnn_unary_abs},
    [XGR_TAG_Ceiling] = {define_unary, .variant = xnn_unary_ceiling},
    [XGR_TAG_Convert] = {define_unary, .variant = xnn_unary_convert},
    [XGR_TAG_Cos] = {define_unary, .variant = xnn_unary_cosine},
    [XGR_TAG_Exp] = {define_unary, .variant = xnn_unary_exp},
    [XGR_TAG_Floor] = {define_unary, .variant = xnn_unary_floor},
    [XGR_TAG_Gelu] = {define_unary, .variant = xnn_unary_gelu},
    [XGR_TAG_Hardswish] = {define_unary, .variant = xnn_unary_hardswish},
    [XGR_TAG_Log] = {define_unary, .variant = xnn_unary_log},
    [XGR_TAG_Negate] = {define_unary, .variant = xnn_unary_negate},
    [XGR_TAG_Sigmoid] = {define_unary, .variant = xnn_unary_sigmoid},
    [XGR_TAG_Sin] = {define_unary, .variant = xnn_unary_sine},
    [XGR_TAG_Square] = {define_unary, .variant = xnn_unary_square},
    [XGR_TAG_SquareRoot] = {define_root, .variant = xnn_unary_square_root},
    [XGR_TAG_Tanh] = {define_unary, .variant = xnn_unary_tanh},
    [XGR_TAG_ReciprocalSquareRoot] = {define_reciprocal_root, .variant = xnn_unary_reciprocal_square_root},
    [XGR_TAG_LeakyReLU] = {.define = define_leaky_relu},
    [XGR_TAG_ELU] = {.define = define_elu},
    [XGR_TAG_Clamp] = {.define = define_clamp},
    [XGR_TAG_Add] = {define_binary, .variant = xnn_binary_add},
    [XGR_TAG_Subtract] = {define_binary, .variant = xnn_binary_subtract},
    [XGR_TAG_Multiply] = {define_binary, .variant = xnn_binary_multiply},
    [XGR_TAG_Div] = {define_binary, .variant = xnn_binary_divide},
    [XGR_TAG_Minimum] = {define_binary, .variant = xnn_binary_minimum},
    [XGR_TAG_Maximum] = {define_binary, .variant = xnn_binary_maximum},
    [XGR_TAG_PReLU] = {define_binary, .variant = xnn_binary_prelu},
    [XGR_TAG_Softmax] = {.define = define_softmax},
    [XGR_TAG_FullyConnected] = {.define = define_fully_connected},
    [XGR_TAG_BatchMatrixMultiply] = {.define = define_matrix_multiply},
    [XGR_TAG_Conv2d] = {.define = define_convolution},
    [XGR_TAG_ConvTranspose2d] = {.define = define_deconvolution},
    [XGR_TAG_DepthwiseConv2d] = {.define = define_depthwise},
    [XGR_TAG_AvgPooling2d] = {.define = define_average_pool},
    [XGR_TAG_MaxPooling2d] = {.define = define_max_pool},
    [XGR_TAG_ArgMaxPooling2d] = {.define = define_argmax_pool},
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

enum xnn_status xgr_legacy_define_node(xgr_legacy_node* node) {
  const definition* of_tag = &definitions[node->node->tag];
  bool is_possible = of_tag->define != NULL;
  for (uint32_t i = 0; i < node->node->input_count; i++) {
    is_possible = is_possible && (node->inputs[i] != XNN_INVALID_VALUE_ID || of_tag->takes_empty_inputs);
  }
  node->variant = of_tag->variant;
  return is_possible ? of_tag->define(node) : xnn_status_unsupported_parameter;
}
