/* What keeps a payload from the legacy compiler: whatever our XNNPACK accepts, and then crashes on or gets wrong. */
#include <string.h>

#include "backend/legacy/legacy.h"
#include "core/numbers.h"

/* A letter for each type that XNNPACK is given. */
static const struct {
  char letter;
  xgr_dtype dtype;
  xgr_quantization_kind kind; /* 0: plain. */
} letters[] = {
    {'f', XGR_FLOAT32, 0},
    {'h', XGR_FLOAT16, 0},
    {'i', XGR_INT32, 0}, /* Indices, which XNNPACK moves as if they were fp32. */
    {'s', XGR_INT8, XGR_QUANTIZED_PER_TENSOR},
    {'u', XGR_UINT8, XGR_QUANTIZED_PER_TENSOR},
    {'S', XGR_INT32, XGR_QUANTIZED_PER_TENSOR},
    {'c', XGR_INT8, XGR_QUANTIZED_PER_AXIS},
    {'C', XGR_INT32, XGR_QUANTIZED_PER_AXIS},
    {'n', XGR_UINT4, XGR_QUANTIZED_PER_AXIS},
    {'b', XGR_UINT4, XGR_QUANTIZED_PER_BLOCK},
    {'d', XGR_INT8, XGR_QUANTIZED_PER_ROW},
};

typedef struct survey {
  const xgr_legacy* legacy;
  const xgr_shape* shapes;
  xgr_cpu_features cpu;
  const xgr_payload_node* node;
} survey;

typedef struct rule {
  /* The combinations of types that work: a letter for each output and then for each input, a bias being optional. */
  const char* signatures;
  bool keeps_type; /* The inputs have the output's type, quantisation and all; `signatures` has just its letter. */
  const char* (*check)(const survey* at);
} rule;

static const xgr_array* input_of(const survey* at, uint32_t index) {
  return xgr_legacy_array(at->legacy, at->node->inputs[index]);
}

static char letter_of(const xgr_array* array) {
  const xgr_quantization_kind kind = array->quantization != NULL ? array->quantization->kind : 0;
  for (size_t i = 0; i < XGR_COUNT_OF(letters); i++) {
    if (letters[i].dtype == array->dtype && letters[i].kind == kind) {
      return letters[i].letter;
    }
  }
  return '?';
}

static bool is_padded(const xgr_payload_node* node) {
  return (node->pad_top | node->pad_right | node->pad_bottom | node->pad_left) != 0;
}

/* XNNPACK assumes which dims a dynamic quantisation and a filter's scales cover. */
static const char* check_granularity(const survey* at, uint32_t row_rank, uint32_t output_axis) {
  const xgr_array* input = input_of(at, 0);
  const xgr_array* filter = input_of(at, 1);
  if (letter_of(input) == 'd' && input->quantization->row_rank != row_rank) {
    return "XNNPACK cannot use a dynamic quantisation over these dims";
  }
  if (xgr_array_is_quantized(filter, XGR_QUANTIZED_PER_AXIS) && filter->quantization->axis != output_axis) {
    return "XNNPACK needs a filter's scales to be per output channel";
  }
  return NULL;
}

static const char* check_fully_connected(const survey* at) {
  const xgr_array* filter = input_of(at, 1);
  const bool is_transposed = (at->node->flags & XGR_PAYLOAD_TRANSPOSE_WEIGHTS) != 0;
  if (filter->dtype == XGR_UINT4 && (is_transposed || filter->shape.dims[1] % 2 != 0)) {
    return "XNNPACK misreads a 4-bit filter that is transposed or of odd width";
  }
  if (!xgr_legacy_packs_filter(at->legacy, at->node) &&
      (letter_of(input_of(at, 0)) != 'f' || letter_of(filter) != 'f')) {
    return "XNNPACK takes a filter or bias that is not constant only in fp32";
  }
#if defined(__x86_64__) || defined(__i386__)
  if (letter_of(filter) == 'b' && !xgr_cpu_has(at->cpu, XGR_CPU_AVX2)) {
    return "XNNPACK crashes on 4-bit groups without AVX2";
  }
#endif
  return check_granularity(at, 1, is_transposed ? 1 : 0);
}

static const char* check_convolution(const survey* at) {
#if defined(__arm__)
  if (input_of(at, 0)->dtype == XGR_INT8) {
    return "XNNPACK crashes on an int8 convolution with one output pixel on some 32-bit Arm cores";
  }
#endif
  return check_granularity(at, 3, 0);
}

static const char* check_depthwise(const survey* at) { return check_granularity(at, 3, 3); }

/* Whether the output's dim is below the stride, or is unknown and would be so for an input of one pixel. */
static bool may_be_below_stride(int64_t dim, uint32_t stride, uint64_t reach, uint64_t pads) {
  return dim != XGR_UNKNOWN ? dim < stride : stride > 1 && reach < pads + stride;
}

static const char* check_deconvolution(const survey* at) {
  const xgr_payload_node* node = at->node;
  const xgr_shape* output = &at->shapes[node->outputs[0]];
  const uint64_t height = (uint64_t)(node->size_height - 1) * node->dilation_height + 1 + node->adjustment_height;
  const uint64_t width = (uint64_t)(node->size_width - 1) * node->dilation_width + 1 + node->adjustment_width;
  if (may_be_below_stride(output->dims[1], node->stride_height, height, (uint64_t)node->pad_top + node->pad_bottom) ||
      may_be_below_stride(output->dims[2], node->stride_width, width, (uint64_t)node->pad_left + node->pad_right)) {
    return "XNNPACK overruns a transposed convolution whose output is smaller than its stride";
  }
  return check_granularity(at, 3, 0);
}

static const char* check_max_pool(const survey* at) {
  const bool is_dilated = at->node->dilation_height > 1 || at->node->dilation_width > 1;
  return is_dilated && is_padded(at->node) ? "XNNPACK gets the borders of a dilated, padded max pool wrong" : NULL;
}

static const char* check_argmax_pool(const survey* at) {
  const bool is_line = at->node->size_height == 1 || at->node->size_width == 1;
  return !is_line || is_padded(at->node) ? "XNNPACK numbers a padded or two-dimensional argmax window its own way"
                                         : NULL;
}

static const char* check_scale_ratio(const survey* at) {
  const xgr_quantization* from = input_of(at, 0)->quantization;
  const xgr_quantization* to = xgr_legacy_array(at->legacy, at->node->outputs[0])->quantization;
  const float ratio = from != NULL && to != NULL ? from->scale / to->scale : 1;
  return ratio >= 0x1p-8F && ratio <= 128 && fabsf(ratio * at->node->real) <= 127
             ? NULL
             : "the ratio of two scales is outside XNNPACK's fixed-point range";
}

static const char* check_log(const survey* at) {
  return letter_of(input_of(at, 0)) == 'f' ? "XNNPACK's fp32 logarithm loses NaN" : NULL;
}

static const char* check_tanh_gelu(const survey* at) {
  (void)at;
  return "XNNPACK lacks the tanh form of GELU";
}

#define MOVE \
  { "f h s u i", true, NULL }
#define FILTERED "ffff hhhh hhff sssS sscC uuuS"

/* With a float input, XNNPACK would multiply a bias by the filter's scales, so "ffc" and "ffn" have none. */
static const rule rules[XGR_TAG_LIMIT] = {
    [XGR_TAG_FullyConnected] = {FILTERED " ffc ffn fdcf fdnf fdbf hdcf hdnf hdbf", false, check_fully_connected},
    [XGR_TAG_Conv2d] = {FILTERED " fdcf hdcf", false, check_convolution},
    [XGR_TAG_DepthwiseConv2d] = {FILTERED, false, check_depthwise},
    [XGR_TAG_ConvTranspose2d] = {FILTERED " fdcf", false, check_deconvolution},
    [XGR_TAG_BatchMatrixMultiply] = {.signatures = "fff hhh"},
    [XGR_TAG_Convert] = {"fh hf sf fs uf fu sh ss uu df dh", false, check_scale_ratio},
    [XGR_TAG_LeakyReLU] = {.check = check_scale_ratio},
    [XGR_TAG_Softmax] = {.signatures = "ff hh"},
    [XGR_TAG_AvgPooling2d] = {.signatures = "ff hh"},
    [XGR_TAG_MaxPooling2d] = {"f h s u", true, check_max_pool},
    [XGR_TAG_ArgMaxPooling2d] = {"fif", false, check_argmax_pool},
    [XGR_TAG_StaticResizeBilinear2D] = {"f h s u", true, NULL},
    [XGR_TAG_Clamp] = {"f h s u", true, NULL},
    [XGR_TAG_Log] = {.check = check_log},
    [XGR_TAG_ApproxGelu] = {.check = check_tanh_gelu},
    [XGR_TAG_StaticConstantPad] = {"f h s u", true, NULL},
    [XGR_TAG_StaticTranspose] = MOVE,
    [XGR_TAG_StaticReshape] = MOVE,
    [XGR_TAG_StaticSlice] = MOVE,
    [XGR_TAG_Copy] = MOVE,
    [XGR_TAG_Concatenate2] = MOVE,
    [XGR_TAG_Concatenate3] = MOVE,
    [XGR_TAG_Concatenate4] = MOVE,
    [XGR_TAG_Concatenate5] = MOVE,
};

/* For a rule without signatures: all the operands are of one kind. */
static const char ELEMENTWISE[] = "fff hhh sss uuu";

static bool starts_a_word(const char* prefix, const char* words) {
  for (const char* found = strstr(words, prefix); found != NULL; found = strstr(found + 1, prefix)) {
    if (found == words || found[-1] == ' ') {
      return true;
    }
  }
  return false;
}

static const char* check_types(const survey* at, const rule* of_node) {
  const xgr_payload_node* node = at->node;
  const xgr_type output_type = xgr_array_type(xgr_legacy_array(at->legacy, node->outputs[0]));
  char signature[XGR_PAYLOAD_MAX_OUTPUTS + XGR_PAYLOAD_MAX_INPUTS + 1] = {0};
  for (uint32_t i = 0; i < node->output_count; i++) {
    signature[i] = letter_of(xgr_legacy_array(at->legacy, node->outputs[i]));
  }
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (!of_node->keeps_type) {
      signature[node->output_count + i] = letter_of(input_of(at, i));
    } else if (!xgr_types_equal(xgr_array_type(input_of(at, i)), output_type)) {
      return "XNNPACK would not convert between a node's input and its output";
    }
  }
  const bool is_listed = starts_a_word(signature, of_node->signatures != NULL ? of_node->signatures : ELEMENTWISE);
  return is_listed ? NULL : "XNNPACK lacks one of the nodes for its types";
}

static const char* check_node(const survey* at) {
  const rule* of_node = &rules[at->node->tag];
  const char* obstacle = check_types(at, of_node);
  if (obstacle == NULL && at->node->range.min > at->node->range.max) {
    obstacle = "XNNPACK cannot clamp to an empty range";
  }
  return obstacle == NULL && of_node->check != NULL ? of_node->check(at) : obstacle;
}

static const char* check_value(const xgr_payload_value* value, const xgr_shape* shape) {
  if (shape->rank > XNN_MAX_TENSOR_DIMS) {
    return "a tensor has more dims than XNNPACK allows";
  }
  if (value->is_output && (value->is_input || value->is_constant)) {
    return "XNNPACK does not write an output that no node computes";
  }
  return value->type.dtype == XGR_INT32 && value->type.quantization == NULL ? "XNNPACK barely supports int32" : NULL;
}

const char* xgr_legacy_obstacle(const xgr_legacy* legacy, const xgr_shape* shapes, xgr_cpu_features cpu) {
  const xgr_payload* payload = &legacy->payload;
  const char* obstacle = payload->outputs.count == 0 ? "the payload has no output" : NULL;
  for (uint32_t i = 0; obstacle == NULL && i < payload->value_count; i++) {
    obstacle = check_value(&payload->values[i], &shapes[i]);
  }
  for (uint32_t i = 0; obstacle == NULL && i < payload->node_count; i++) {
    obstacle = check_node(&(survey){legacy, shapes, cpu, &payload->nodes[i]});
  }
  return obstacle;
}
