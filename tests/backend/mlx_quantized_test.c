/* MLX's quantised weights in each format, against a decoder that reads them bit by bit. Each runs with
 * use_graph_runtime on and off, so in a build with the bridge MLX itself confirms the decoder. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/graphs.h"
#include "support/operand.h"
#include "support/payload.h"

static xgr_error error;

enum { ROWS = 2, DEPTH = 64, COUNT = ROWS * DEPTH, MOST_GROUPS = COUNT / 16 };

typedef struct format {
  const char* mode;
  int bits, group_size;
} format;

/* The constants, by the first letter of their names. */
typedef struct weights {
  format format;
  uint8_t codes[COUNT];
  float scales[MOST_GROUPS], biases[MOST_GROUPS];
  float global_scale;
  uint8_t exponents[MOST_GROUPS]; /* The scales of the modes other than affine. */
} weights;

static bool is_affine(format f) { return strcmp(f.mode, "affine") == 0; }

static weights random_weights(format f) {
  weights w = {.format = f, .global_scale = 672};
  uint32_t seed = (uint32_t)f.bits;
  for (size_t i = 0; i < COUNT; i++) {
    w.codes[i] = (uint8_t)(xgr_test_below(&seed, 256) & (strcmp(f.mode, "mxfp8") == 0 ? 0xBF : 0xFF)); /* No NaN. */
  }
  for (int g = 0; g < MOST_GROUPS; g++) {
    w.scales[g] = (float)(g + 1) / 64;
    w.biases[g] = (float)(g - 2) / 4;
    w.exponents[g] = (uint8_t)(strcmp(f.mode, "nvfp4") == 0 ? 0x2E + 3 * g : 125 + g);
  }
  return w;
}

static float e4m3(int code) {
  const int exponent = code >> 3 & 15;
  const float size = exponent == 0 ? (float)(code & 7) / 512 : ldexpf(1 + (float)(code & 7) / 8, exponent - 7);
  return code >= 128 ? -size : size;
}

static float weight_at(const weights* w, int index) {
  static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.F, -0.5F, -1, -1.5F, -2, -3, -4, -6};
  const format f = w->format;
  const int group = index / f.group_size;
  int code = 0;
  for (int bit = 0, at = index * f.bits; bit < f.bits; bit++, at++) {
    code |= (w->codes[at / 8] >> at % 8 & 1) << bit;
  }
  if (is_affine(f)) {
    return (float)code * w->scales[group] + w->biases[group];
  }
  const float scale = strcmp(f.mode, "nvfp4") == 0 ? e4m3(w->exponents[group]) : ldexpf(1, w->exponents[group] - 127);
  return scale * (f.bits == 4 ? e2m1[code] : e4m3(code));
}

static xgr_status find_constant(void* context, const char* key, size_t key_size, const void** out_data,
                                size_t* out_size) {
  (void)key_size;
  const weights* w = context;
  const size_t groups = (size_t)(COUNT / w->format.group_size);
  const xgr_bytes bytes = key[0] == 'c'          ? (xgr_bytes){w->codes, (size_t)(COUNT * w->format.bits / 8)}
                          : key[0] == 'g'        ? (xgr_bytes){(const uint8_t*)&w->global_scale, sizeof(float)}
                          : key[0] == 'b'        ? (xgr_bytes){(const uint8_t*)w->biases, groups * sizeof(float)}
                          : is_affine(w->format) ? (xgr_bytes){(const uint8_t*)w->scales, groups * sizeof(float)}
                                                 : (xgr_bytes){w->exponents, groups};
  *out_data = bytes.data;
  *out_size = bytes.size;
  return XGR_OK;
}

/* Slots 0 to 3 are the constants, 4 the input and 5 the output. `fields` are those that the node has for itself. */
static xgr_delegate* load(weights* w, const char* node, const char* fields, bool use_graph_runtime) {
#define MATRIX(type) "{scalar_type: " type ", shape: [{value: 2}, {value: %d}]},"
  const format f = w->format;
  const int groups = DEPTH / f.group_size;
  char json[2048];
  snprintf(json, sizeof json,
           "{num_constant_tensors: 4, num_input_tensors: 1, num_output_tensors: 1, input_map: [{idx: 4}],"
           " output_map: [{idx: 5}], named_slots: [{name: \"codes\", slot: {}}, {name: \"scales\", slot: {idx: 1}},"
           " {name: \"biases\", slot: {idx: 2}}, {name: \"global\", slot: {idx: 3}}],"
           " tensor_meta: [" MATRIX("28") MATRIX("%d") MATRIX("6") "{scalar_type: 6, shape: []}," MATRIX("6") MATRIX("6")
           "], instruction_chains: [{instructions: [{op_type: %sNode, op: {w: {idx: 0}, scales: {idx: 1}, %s"
           " out: {idx: 5}, mode: \"%s\", bits: %d, group_size: %d, %s}}]}]}",
           DEPTH * f.bits / 32, is_affine(f) ? 6 : 0, groups, groups, DEPTH, -1, node,
           is_affine(f) ? "biases: {idx: 2}," : "", f.mode, f.bits, f.group_size, fields);
#undef MATRIX
  xgr_region region = {0};
  const xgr_bytes payload = xgr_mlx_payload_from_json(json, &region);
  const xgr_delegate_options options = {.find_data = find_constant, .find_data_context = w, .thread_count = 1};
  xgr_delegate* delegate = NULL;
  EXPECT_OK(xgr_test_delegate_init((xgr_test_file){(uint8_t*)payload.data, payload.size}, use_graph_runtime, &options,
                                   &delegate, &error));
  xgr_region_free(&region);
  return delegate;
}

static float input_at(int index) { return (float)(index % 7 - 3); }

static void check_node(weights* w, const char* node, const char* fields, const float* expected, size_t count) {
  float x[COUNT];
  for (int i = 0; i < COUNT; i++) {
    x[i] = input_at(i);
  }
  for (int on = 0; on < 2; on++) {
    xgr_delegate* delegate = load(w, node, fields, on);
    assert_int_equal(xgr_test_uses_graph_runtime(delegate), on || !XGR_HAVE_MLX);
    float result[COUNT] = {0};
    const xgr_argument arguments[] = {{XGR_FLOAT32, 2, (int64_t[]){ROWS, DEPTH}, NULL, x, sizeof x},
                                      {XGR_FLOAT32, 2, (int64_t[]){0, 0}, NULL, result, sizeof result}};
    EXPECT_OK(xgr_delegate_execute(delegate, arguments, XGR_COUNT_OF(arguments), &error));
    xgr_expect_floats(&(xgr_tensor){.dtype = XGR_FLOAT32, .data = result, .size = count * sizeof(float)}, expected,
                      count);
    xgr_delegate_destroy(delegate);
  }
}

static const format formats[] = {{"affine", 2, 32}, {"affine", 3, 32}, {"affine", 4, 64},
                                 {"affine", 5, 32}, {"affine", 6, 64}, {"affine", 8, 32},
                                 {"mxfp4", 4, 32},  {"mxfp8", 8, 32},  {"nvfp4", 4, 16}};

static void every_format_is_dequantized(void** state) {
  (void)state;
  for (size_t i = 0; i < XGR_COUNT_OF(formats); i++) {
    weights w = random_weights(formats[i]);
    float expected[COUNT];
    for (int k = 0; k < COUNT; k++) {
      expected[k] = weight_at(&w, k);
    }
    check_node(&w, "Dequantize", "dtype: 6", expected, COUNT);
  }
}

/* It is the largest weight there could be, which without it is 6 times 448. */
static void a_global_scale_applies_to_every_weight(void** state) {
  (void)state;
  weights w = random_weights((format){"nvfp4", 4, 16});
  float expected[COUNT];
  for (int k = 0; k < COUNT; k++) {
    expected[k] = weight_at(&w, k) * w.global_scale / (6 * 448);
  }
  check_node(&w, "Dequantize", "dtype: 6, global_scale: {idx: 3}", expected, COUNT);
}

static void every_format_is_multiplied(void** state) {
  (void)state;
  for (size_t i = 0; i < XGR_COUNT_OF(formats); i++) {
    weights w = random_weights(formats[i]);
    float expected[ROWS * ROWS] = {0};
    for (int n = 0; n < ROWS * ROWS; n++) {
      for (int k = 0; k < DEPTH; k++) {
        expected[n] += input_at(n / ROWS * DEPTH + k) * weight_at(&w, n % ROWS * DEPTH + k);
      }
    }
    check_node(&w, "QuantizedMatmul", "x: {idx: 4}", expected, XGR_COUNT_OF(expected));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_format_is_dequantized),
                                     cmocka_unit_test(a_global_scale_applies_to_every_weight),
                                     cmocka_unit_test(every_format_is_multiplied)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
