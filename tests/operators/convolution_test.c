#include <stdio.h>
#include <string.h>

#include "support/node.h"

static bool is(const xgr_reference_call* call, const char* op) { return strcmp(call->node->op, op) == 0; }

/* Where tap `tap` of `index` falls along spatial dim `i`: on the input, or for conv_transpose on the output. */
static int64_t reach(const xgr_reference_call* call, uint32_t i, int64_t index, int64_t tap) {
  return index * xgr_attribute_int(call, "stride", i, 1) + tap * xgr_attribute_int(call, "dilation", i, 1) -
         xgr_attribute_int(call, "pad_before", i, 0);
}

static xgr_shape output_shape(const xgr_reference_call* call) {
  const xgr_shape* filter = &call->inputs[1].shape;
  xgr_shape shape = call->inputs[0].shape;
  for (uint32_t i = 0; i + 2 < shape.rank; i++) {
    const int64_t input = shape.dims[i + 1];
    const int64_t last_tap = filter->dims[i + 1] - 1;
    const int64_t after = xgr_attribute_int(call, "pad_after", i, 0);
    int64_t count = 0;
    while (reach(call, i, count, last_tap) < input + after) {
      count++;
    }
    shape.dims[i + 1] = is(call, "conv_transpose") ? reach(call, i, input - 1, last_tap) + 1 - after +
                                                         xgr_attribute_int(call, "output_padding", i, 0)
                                                   : count;
  }
  shape.dims[shape.rank - 1] = is(call, "depthwise_conv") ? xgr_shape_back(filter, 1) : filter->dims[0];
  return shape;
}

/* Adds what one pixel of the input gives to one of the output, through tap `tap` of the filter's `tap_count`. */
static void apply_tap(const xgr_reference_call* call, int64_t tap, int64_t tap_count, const xgr_real* from,
                      xgr_real* to) {
  const xgr_real* filter = call->inputs[1].values;
  const int64_t inputs = xgr_shape_back(&call->inputs[0].shape, 1);
  const int64_t outputs = xgr_shape_back(&call->outputs[0].shape, 1);
  const bool depthwise = is(call, "depthwise_conv");
  const int64_t groups = depthwise ? inputs : xgr_attribute_int(call, "groups", 0, 1);
  const int64_t depth = groups > 0 ? inputs / groups : 0;
  for (int64_t output = 0; output < outputs; output++) {
    const xgr_real* weights = filter + (depthwise ? tap * outputs + output : (output * tap_count + tap) * depth);
    const xgr_real* group = from + output / (outputs / groups) * depth;
    for (int64_t i = 0; i < depth; i++) {
      to[output] += weights[i] * group[i];
    }
  }
}

/* Moves one tap of `window` over the image. The window slides over `near`, and the tap falls on `far`. */
static void slide_tap(xgr_reference_call* call, const xgr_shape* window, int64_t position) {
  const bool transposed = is(call, "conv_transpose");
  const xgr_reals* image = &call->inputs[0];
  const xgr_reals* output = &call->outputs[0];
  const uint32_t rank = image->shape.rank;
  const xgr_shape* far_shape = transposed ? &output->shape : &image->shape;
  xgr_shape pixels = transposed ? image->shape : output->shape;
  int64_t tap[XGR_MAX_RANK];
  xgr_index_at(window, position, tap);
  pixels.rank--;
  for (int64_t pixel = 0; pixel < xgr_shape_count(&pixels); pixel++) {
    int64_t near[XGR_MAX_RANK] = {0};
    int64_t far[XGR_MAX_RANK] = {0};
    xgr_index_at(&pixels, pixel, near);
    bool inside = true;
    for (uint32_t i = 0; i + 1 < rank; i++) {
      far[i] = i == 0 ? near[i] : reach(call, i - 1, near[i], tap[i]);
      inside = inside && far[i] >= 0 && far[i] < far_shape->dims[i];
    }
    if (inside) {
      apply_tap(call, position, xgr_shape_count(window),
                image->values + xgr_position(&image->shape, transposed ? near : far, rank),
                output->values + xgr_position(&output->shape, transposed ? far : near, rank));
    }
  }
}

static void convolve(xgr_reference_call* call) {
  const xgr_real* bias = call->inputs[2].values;
  const xgr_shape shape = output_shape(call);
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; bias != NULL && i < xgr_shape_count(&shape); i++) {
    call->outputs[0].values[i] = bias[i % xgr_shape_back(&shape, 1)];
  }
  xgr_shape window = call->inputs[1].shape;
  window.dims[0] = 1;
  window.rank--;
  for (int64_t tap = 0; tap < xgr_shape_count(&window); tap++) {
    slide_tap(call, &window, tap);
  }
}

#define LOPSIDED "stride=2,1 dilation=1,2 pad_before=2,0 pad_after=1,3"

static void convolutions_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      convolve,
      {XNNPACK, "conv", {"f32 [1,7,5,3] [2,4,9,3] [1,1,1,3]", "const f32 [5,3,2,3]", "const f32 [5]"}, LOPSIDED},
      {XNNPACK, "conv", {"f32 [2,6,5,6]", "const f32 [9,2,3,2]"}, LOPSIDED " groups=3 min=-1.0 max=2.0"},
      {XNNPACK, "conv", {"f32 [1,3,5,7] [3,2,1,7]", "const f32 [19,1,1,7]", "const f32 [19]"}},
      {XNNPACK, "conv", {"f32 [1,5,4,3]", "const f32 [3,3,3,1]"}, "groups=3"},
      {IN_TREE, "conv", {"f16 [1,7,5,2]", "const f32 [66,2,2,2]", "const f32 [66]"}, LOPSIDED},
      {IN_TREE, "conv", {"f16 [1,7,5,2]", "const f16 [5,2,2,2]", "const f16 [5]"}, LOPSIDED},
      {IN_TREE, "conv", {"bf16 [1,7,5,2]", "const bf16 [5,2,2,2]"}, LOPSIDED},
      {IN_TREE, "conv", {"f32 [1,7,5,3]", "f32 [5,3,2,3] [2,1,3,3]", "f32 [5] [2]"}, LOPSIDED},
      {IN_TREE, "conv", {"f32 [2,9,4]", "const f32 [6,3,2]"}, "groups=2 stride=2 pad_before=3"},
      {IN_TREE,
       "conv",
       {"f32 [2,4,5,3,2]", "const f32 [3,2,3,2,2]", "const f32 [3]"},
       "stride=1,2,1 dilation=2,1,1 pad_after=0,1,2"});
}

static void quantized_convolutions_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      convolve,
      {XNNPACK,
       "conv",
       {"q8 [1,7,5,3] [2,4,9,3]", "const c8 [5,3,2,3]", "const bias [5]"},
       LOPSIDED " min=0.0",
       {"q8 scale=0.05"}},
      {XNNPACK,
       "conv",
       {"q8 [1,7,5,4]", "const w8 [6,3,2,2]", "const bias [6]"},
       LOPSIDED " groups=2",
       {"q8 scale=0.05"}},
      {XNNPACK, "conv", {"qu8 [1,7,5,3]", "const qu8 [5,3,2,3]", "const bias [5]"}, LOPSIDED, {"qu8 scale=0.1"}},
      {XNNPACK, "conv", {"q8 [1,7,7,70]", "const c8 [3,3,3,70]"}, "pad_before=1,1 pad_after=1,1", {"q8 scale=0.5"}},
      {XNNPACK, "conv", {"dyn rows=3 [2,7,5,4]", "const c8 [6,3,2,2]"}, LOPSIDED " groups=2"},
      {XNNPACK, "conv", {"dyn rows=3 [2,3,5,7]", "const c8 [6,1,1,7]", "const f32 [6]"}},
      {XNNPACK, "conv", {"dyn rows=3 [2,7,5,3]", "const c8 [5,3,2,3]"}, LOPSIDED, {"f16"}},
      {IN_TREE, "conv", {"dyn rows=1 [2,7,5,3]", "const c8 [5,3,2,3]"}, LOPSIDED},
      {IN_TREE, "conv", {"f32 [1,7,5,3]", "const c8 [5,3,2,3]"}, LOPSIDED});
}

/* Winograd's error grows with the weights (kernels/conv/winograd_f32.h). With these it is within the usual tolerance.
 */
static void tuned_kernels_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(convolve,
                  {XNNPACK,
                   "conv",
                   {"f32 [1,13,14,17] [2,3,5,17]", "const f32 low=-0.03 high=0.03 [67,3,3,17]", "const f32 [67]"},
                   "pad_before=1,0 pad_after=2,1 min=-0.5",
                   {NULL},
                   "winograd_f32"},
                  {XNNPACK,
                   "conv",
                   {"f32 [1,3,4,130]", "const f32 low=-0.004 high=0.004 [170,3,3,130]"},
                   "pad_before=5,4 pad_after=6,6",
                   {NULL},
                   "winograd_f32"},
                  {XNNPACK,
                   "conv",
                   {"f32 [1,7,7,16]", "const f32 low=-0.03 high=0.03 [16,3,3,16]"},
                   "pad_before=1,1 pad_after=1,1",
                   {NULL},
                   "winograd_f32"},
                  {XNNPACK,
                   "conv",
                   {"f32 [2,19,21,4]", "const f32 [34,3,2,2]", "const f32 [34]"},
                   LOPSIDED " groups=2",
                   {NULL},
                   "conv_f32"},
                  {XNNPACK,
                   "conv",
                   {"f32 [2,9,21,3] [1,2,3,3]", "const f32 [19,4,3,3]", "const f32 [19]"},
                   "stride=1,2 dilation=2,1 pad_before=4,2 pad_after=1,5",
                   {NULL},
                   "stem_f32"},
                  {XNNPACK, "conv", {"f32 [2,3,5,6]", "const f32 [34,1,1,3]"}, "groups=2", {NULL}, "conv_f32"},
                  {XNNPACK,
                   "conv",
                   {"f32 low=-0.5 high=0.5 [2,19,21,27] [1,5,4,27]", "const f32 [57,3,2,9]", "const f32 [57]"},
                   LOPSIDED " groups=3 min=-1.0",
                   {NULL},
                   "grouped_conv_f32"},
                  {IN_TREE,
                   "conv",
                   {"f32 low=-0.5 high=0.5 [1,3,4,5,16]", "const f32 [32,2,3,2,8]"},
                   "groups=2 pad_before=1,1,0",
                   {NULL},
                   "grouped_conv_f32"},
                  {IN_TREE,
                   "depthwise_conv",
                   {"f32 [2,9,11,13] [1,2,3,13]", "const f32 [1,4,5,13]", "const f32 [13]"},
                   "stride=3,2 dilation=2,1 pad_before=4,2 pad_after=3,3 groups=13",
                   {NULL},
                   "depthwise_f32"},
                  {XNNPACK,
                   "conv",
                   {"q8 [2,19,11,5]", "const c8 [35,3,2,5]", "const bias [35]"},
                   LOPSIDED,
                   {"q8 scale=0.1"},
                   "gemm_i8"},
                  {XNNPACK,
                   "conv",
                   {"q8 [2,9,13,3]", "const c8 [8,3,3,3]"},
                   "stride=2,2 pad_before=1,1 pad_after=1,1",
                   {"q8 scale=0.1"},
                   "gemm_i8"},
                  {XNNPACK,
                   "depthwise_conv",
                   {"q8 [2,37,9,19]", "const c8 axis=3 [1,3,3,19]", "const bias [19]"},
                   "stride=2,1 pad_before=1,2 pad_after=2,0 groups=19 min=0.0",
                   {"q8 scale=0.05"},
                   "depthwise_i8"});
}

static void a_dynamically_quantized_batch_may_change(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      convolve,
      {XNNPACK, "conv", {"dyn rows=3 [1,9,9,3] [7,3,3,3] [2,4,5,3]", "const c8 [5,3,2,3]", "const f32 [5]"}, LOPSIDED},
      {XNNPACK,
       "conv_transpose",
       {"dyn rows=3 [1,6,6,3] [7,2,2,3] [2,4,3,3]", "const c8 [5,3,2,3]", "const f32 [5]"},
       "stride=2,2"});
}

static void depthwise_convolutions_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      convolve,
      {IN_TREE,
       "depthwise_conv",
       {"f32 [1,7,5,19] [2,4,9,19]", "const f32 [1,3,2,19]", "const f32 [19]"},
       LOPSIDED " groups=19"},
      {IN_TREE,
       "depthwise_conv",
       {"f32 [2,3,11,83]", "const f32 [1,1,6,83]", "const f32 [83]"},
       "groups=83 pad_before=1,3 pad_after=0,9 min=0.0",
       .kernel = "depthwise_f32"},
      {IN_TREE,
       "depthwise_conv",
       {"f32 [2,19,5]", "f32 [1,4,5]"},
       "groups=5 pad_before=3 dilation=2 stride=3",
       .kernel = "pool_f32"},
      {XNNPACK, "depthwise_conv", {"f32 [1,7,5,3]", "const f32 [1,3,2,6]"}, LOPSIDED " groups=3 max=0.5"},
      {XNNPACK, "depthwise_conv", {"f32 [1,8,9,5] [2,7,7,5]", "const f32 [1,7,7,5]"}, "groups=5 pad_before=3,3"},
      {EITHER, "depthwise_conv", {"f32 [2,3,5,7]", "const f32 [1,1,1,7]", "const f32 [7]"}},
      {IN_TREE, "depthwise_conv", {"f16 [1,7,5,9]", "const f32 [1,3,2,9]", "const f32 [9]"}, LOPSIDED " groups=9"},
      {XNNPACK,
       "depthwise_conv",
       {"q8 [1,7,5,19] [2,3,3,19]", "const c8 axis=3 [1,3,3,19]", "const bias [19]"},
       LOPSIDED " groups=19",
       {"q8 scale=0.03"}},
      {XNNPACK, "depthwise_conv", {"q8 [1,7,5,3]", "const w8 [1,3,2,6]", "const bias [6]"}, LOPSIDED " groups=3"},
      {IN_TREE, "depthwise_conv", {"dyn rows=3 [2,7,5,3]", "const c8 axis=3 [1,3,2,3]"}, LOPSIDED},
      {IN_TREE, "depthwise_conv", {"f32 [2,9,3] [1,4,2]", "const f32 [1,3,6]"}, "pad_after=2"});
}

static void transposed_convolutions_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      convolve,
      {XNNPACK,
       "conv_transpose",
       {"f32 [1,4,5,3] [2,3,7,3]", "const f32 [5,3,2,3]", "const f32 [5]"},
       LOPSIDED " output_padding=1,0"},
      {XNNPACK,
       "conv_transpose",
       {"f32 [2,3,4,4] [1,5,2,4]", "const f32 [6,4,3,2]"},
       "groups=2 stride=2,3 pad_before=1,0 min=0.0"},
      {IN_TREE, "conv_transpose", {"f16 [1,3,4,2]", "const f32 [5,2,2,2]", "const f32 [5]"}, "stride=2,2"},
      {XNNPACK,
       "conv_transpose",
       {"q8 [1,4,5,3]", "const w8 [5,3,2,3]", "const bias [5]"},
       LOPSIDED,
       {"q8 scale=0.05"}},
      {XNNPACK,
       "conv_transpose",
       {"q8 [2,4,3,4]", "const c8 [6,3,2,2]", "const bias [6]"},
       "stride=2,2 groups=2",
       {"q8 scale=0.05"}},
      {XNNPACK, "conv_transpose", {"dyn rows=3 [2,4,5,4]", "const c8 [6,3,2,2]"}, LOPSIDED " groups=2"},
      {IN_TREE, "conv_transpose", {"q8 [1,4,5,3]", "const w8 zero=9 [5,3,2,3]"}, NULL, {"q8 scale=0.05"}},
      {IN_TREE, "conv_transpose", {"f32 [1,4,5,3]", "const f32 [5,3,2,3]"}, LOPSIDED " output_padding=0,1"},
      {IN_TREE, "conv_transpose", {"f32 [2,5,2]", "const f32 [3,7,2]"}, "stride=4 dilation=6 pad_before=5"},
      {IN_TREE, "conv_transpose", {"f32 [1,2,3,2,2]", "const f32 [3,2,3,2,2]"}, "stride=1,2,3 pad_after=0,1,1"});
}

static void a_transposed_output_may_be_smaller_than_the_stride(void** state) {
  (void)state;
  XGR_CHECK_NODES(convolve, {XNNPACK,
                             "conv_transpose",
                             {"f32 [1,3,3,2] [1,1,1,2] [2,1,4,2]", "const f32 [3,4,4,2]", "const f32 [3]"},
                             "stride=4,4 pad_before=1,2 pad_after=2,1"});
}

static void empty_inputs_give_the_bias_or_nothing(void** state) {
  (void)state;
  XGR_CHECK_NODES(convolve, {IN_TREE, "conv", {"f32 [1,3,4,0]", "const f32 [5,2,2,0]", "const f32 [5]"}},
                  {XNNPACK, "conv", {"f32 [1,3,4,2] [0,3,4,2]", "const f32 [5,2,2,2]"}});
}

/* XNNPACK picks among several algorithms by the window, the groups and the type. */
/* A batch norm is exported as one of these. */
static void a_pointwise_depthwise_convolution_keeps_nan(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {EITHER,
                         "depthwise_conv",
                         {"f32 [1,1,2,2] {nan,1,2,nan}", "const f32 [1,1,1,2] {3,4}"},
                         NULL,
                         {"[1,1,2,2] {nan,4,6,nan}"}});
}

static void seeded_windows_match_the_reference(void** state) {
  (void)state;
  static const char* const ops[] = {"conv", "depthwise_conv", "conv_transpose"};
  static const char* const formats[][3] = {{"f32", "f32", "f32"}, {"q8", "c8", "bias"}, {"dyn rows=3", "c8", "f32"}};
  uint32_t seed = 1;
  for (size_t i = 0; i < 108; i++) {
    unsigned n[14];
    for (size_t j = 0; j < XGR_COUNT_OF(n); j++) {
      n[j] = xgr_test_below(&seed, 3);
    }
    const bool depthwise = i % 3 == 1;
    const char* const* format = formats[i / 3 % 3];
    const unsigned groups = 1 + n[0];
    const unsigned depth = depthwise ? 1 : 1 + n[1];
    const unsigned outputs = groups * (1 + n[2]);
    char image[64];
    char filter[64];
    char bias[64];
    char window[128];
    snprintf(image, sizeof image, "%s [%u,5,6,%u] [2,7,5,%u]", format[0], 1 + n[3], groups * depth, groups * depth);
    snprintf(filter, sizeof filter, "const %s axis=%d [%u,%u,%u,%u]", format[1], depthwise ? 3 : 0,
             depthwise ? 1 : outputs, 1 + n[4], 1 + n[5], depthwise ? outputs : depth);
    snprintf(bias, sizeof bias, "const %s [%u]", format[2], outputs);
    snprintf(window, sizeof window, "groups=%u stride=%u,%u dilation=%u,%u pad_before=%u,%u pad_after=%u,%u", groups,
             1 + n[6], 1 + n[7], 1 + n[8] / 2, 1 + n[9] / 2, n[10], n[11], n[12], n[13]);
    const bool may_have_spare_taps = format == formats[0] && depth == 1 && outputs == groups;
    const xgr_test_node node = {depthwise && format == formats[2] ? IN_TREE
                                : may_have_spare_taps             ? EITHER
                                                                  : XNNPACK,
                                ops[i % 3],
                                {image, filter, bias},
                                window};
    xgr_check_nodes(&node, 1, convolve);
  }
}

static void bad_shapes_and_windows_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS(
      {"one to three spatial dims", "conv", {"f32 [4,3]", "const f32 [5,3]"}},
      {"not [5,3,3]", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3]"}},
      {"not [5,0,1,3]", "conv", {"f32 [1,4,4,3]", "const f32 [5,0,1,3]"}},
      {"[1,4,4,2]", "conv", {"f32 [1,4,4,2]", "const f32 [5,3,3,3]"}},
      {"2 equal groups", "conv", {"f32 [1,4,4,6]", "const f32 [5,3,3,3]"}, "groups=2"},
      {"groups is -1", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]"}, "groups=-1"},
      {"the window spans 5", "conv", {"f32 [1,4,9,3]", "const f32 [5,3,3,3]"}, "dilation=2,2"},
      {"stride of 0", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]"}, "stride=1,0"},
      {"stride has 1 entries", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]"}, "stride=1"},
      {"pad_after of -1", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]"}, "pad_after=0,-1"},
      {"dilation of 2147483648", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]"}, "dilation=1,2147483648"},
      {"output_padding", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]"}, "output_padding=1,1"},
      {"bias [4]", "conv", {"f32 [1,4,4,3]", "const f32 [5,3,3,3]", "const f32 [4]"}},
      {"3 equal groups", "depthwise_conv", {"f32 [1,4,4,3]", "const f32 [1,3,3,7]"}},
      {"[1, spatial..., O]", "depthwise_conv", {"f32 [1,4,4,3]", "const f32 [2,3,3,3]"}},
      {"nothing is left of dim 2", "conv_transpose", {"f32 [1,4,1,3]", "const f32 [5,2,2,3]"}, "pad_before=0,3"},
      {"limit", "conv_transpose", {"f32 [1,4,4,3]", "const f32 [5,2,2,3]"}, "stride=2147483647,2147483647"});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(convolutions_match_the_reference),
      cmocka_unit_test(quantized_convolutions_match_the_reference),
      cmocka_unit_test(tuned_kernels_match_the_reference),
      cmocka_unit_test(a_dynamically_quantized_batch_may_change),
      cmocka_unit_test(depthwise_convolutions_match_the_reference),
      cmocka_unit_test(transposed_convolutions_match_the_reference),
      cmocka_unit_test(a_transposed_output_may_be_smaller_than_the_stride),
      cmocka_unit_test(empty_inputs_give_the_bias_or_nothing),
      cmocka_unit_test(a_pointwise_depthwise_convolution_keeps_nan),
      cmocka_unit_test(seeded_windows_match_the_reference),
      cmocka_unit_test(bad_shapes_and_windows_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
