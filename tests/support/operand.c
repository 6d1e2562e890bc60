#include "support/operand.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/dtype.h"
#include "core/floats.h"
#include "core/numbers.h"

enum { BLOCK_SIZE = 32 };

typedef struct format {
  const char* name;
  xgr_dtype dtype;
  xgr_quantization_kind kind;
  float scale;
  int32_t zero_point;
  double low, high; /* Of what is stored. */
} format;

static const format formats[] = {
    {"f32", XGR_FLOAT32, 0, 1, 0, -2, 2},
    {"f16", XGR_FLOAT16, 0, 1, 0, -2, 2},
    {"bf16", XGR_BFLOAT16, 0, 1, 0, -2, 2},
    {"f64", XGR_FLOAT64, 0, 1, 0, -2, 2},
    {"bool", XGR_BOOL, 0, 1, 0, 0, 1},
    {"i8", XGR_INT8, 0, 1, 0, -5, 5},
    {"i32", XGR_INT32, 0, 1, 0, -1000, 1000},
    {"i64", XGR_INT64, 0, 1, 0, -1000, 1000},
    {"q8", XGR_INT8, XGR_QUANTIZED_PER_TENSOR, 0.017F, -9, -128, 127},
    {"qu8", XGR_UINT8, XGR_QUANTIZED_PER_TENSOR, 0.017F, 121, 0, 255},
    {"w8", XGR_INT8, XGR_QUANTIZED_PER_TENSOR, 0.007F, 0, -127, 127},
    {"c8", XGR_INT8, XGR_QUANTIZED_PER_AXIS, 0.004F, 0, -127, 127},
    {"c4", XGR_UINT4, XGR_QUANTIZED_PER_AXIS, 0.06F, 8, 0, 15},
    {"b4", XGR_UINT4, XGR_QUANTIZED_PER_BLOCK, 0.0625F, 8, 0, 15},
    {"bias", XGR_INT32, 0, 1, 0, -9000, 9000},
    {"dyn", XGR_FLOAT32, XGR_QUANTIZED_PER_ROW, 1, 0, -128, 127},
};

uint32_t xgr_test_below(uint32_t* seed, uint32_t limit) {
  *seed = *seed * 1664525U + 1013904223U;
  return (uint32_t)((uint64_t)*seed * limit >> 32);
}

static void* allocate(xgr_region* region, size_t count, size_t item_size) {
  void* items = xgr_region_allocate(region, count + 1, item_size);
  assert_non_null(items);
  return items;
}

xgr_reals xgr_reals_make(xgr_shape shape, xgr_region* region) {
  return (xgr_reals){shape, allocate(region, (size_t)xgr_shape_count(&shape), sizeof(xgr_real))};
}

/* Parsing. */

static xgr_shape parse_shape(const char* text) {
  xgr_shape shape = {.rank = 0};
  while (*text != ']' && text[1] != ']') {
    char* end = NULL;
    shape.dims[shape.rank++] = strtoll(text + 1, &end, 10);
    text = end;
  }
  return shape;
}

static bool word_is(const char* word, const char* name) {
  return strcspn(word, " =") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

static void parse_format(const char* word, xgr_operand* operand) {
  for (size_t i = 0; i < XGR_COUNT_OF(formats); i++) {
    if (word_is(word, formats[i].name)) {
      operand->is_given = true;
      operand->is_bias = word_is(word, "bias");
      operand->dtype = formats[i].dtype;
      operand->low = formats[i].low;
      operand->high = formats[i].high;
      operand->quantization = (xgr_quantization){.struct_size = sizeof(xgr_quantization),
                                                 .kind = formats[i].kind,
                                                 .scale = formats[i].scale,
                                                 .zero_point = formats[i].zero_point,
                                                 .row_rank = formats[i].kind == XGR_QUANTIZED_PER_ROW ? 1 : 0};
      return;
    }
  }
  fail_msg("unknown word in \"%s\"", word);
}

static void parse_word(const char* word, xgr_operand* operand) {
  const char* after_name = word + strcspn(word, " =");
  const double number = *after_name == '=' ? strtod(after_name + 1, NULL) : 0;
  if (*word == '[') {
    operand->shapes[operand->shape_count++] = parse_shape(word);
  } else if (*word == '{') {
    operand->lists[operand->list_count++] = word;
  } else if (word_is(word, "const")) {
    operand->is_constant = true;
  } else if (word_is(word, "scale")) {
    operand->quantization.scale = (float)number;
  } else if (word_is(word, "zero")) {
    operand->quantization.zero_point = (int32_t)number;
  } else if (word_is(word, "axis")) {
    operand->quantization.axis = (uint32_t)number;
  } else if (word_is(word, "rows")) {
    operand->quantization.row_rank = (uint32_t)number;
  } else if (word_is(word, "low")) {
    operand->low = number;
  } else if (word_is(word, "high")) {
    operand->high = number;
  } else if (!word_is(word, "none")) {
    parse_format(word, operand);
  }
}

static float* make_axis_scales(xgr_quantization* quantization, size_t count, xgr_region* region) {
  float* scales = allocate(region, count, sizeof *scales);
  quantization->scales = scales;
  quantization->scales_dtype = XGR_FLOAT32;
  quantization->scale_count = count;
  return scales;
}

static void make_scales(xgr_operand* operand, xgr_region* region) {
  xgr_quantization* quantization = &operand->quantization;
  if (quantization->kind == XGR_QUANTIZED_PER_AXIS) {
    float* scales = make_axis_scales(quantization, (size_t)operand->shapes[0].dims[quantization->axis], region);
    for (size_t i = 0; i < quantization->scale_count; i++) {
      scales[i] = quantization->scale * (1 + (float)(i % 5) / 4);
    }
  } else if (quantization->kind == XGR_QUANTIZED_PER_BLOCK) {
    quantization->block_size = BLOCK_SIZE;
    quantization->scales_dtype = XGR_BFLOAT16;
    quantization->scale_count = (size_t)xgr_shape_count(&operand->shapes[0]) / BLOCK_SIZE;
    uint16_t* scales = allocate(region, quantization->scale_count, sizeof *scales);
    for (size_t i = 0; i < quantization->scale_count; i++) {
      scales[i] = xgr_to_bfloat16(quantization->scale * (1 + (float)(i % 5) / 4));
    }
    quantization->scales = scales;
  }
}

xgr_operand xgr_operand_parse(const char* text, xgr_region* region) {
  xgr_operand operand = {0};
  while (text != NULL && *text != '\0') {
    parse_word(text, &operand);
    text += strcspn(text, " ");
    text += strspn(text, " ");
  }
  make_scales(&operand, region);
  return operand;
}

void xgr_operand_scale_bias(xgr_operand* bias, const xgr_operand* input, const xgr_operand* filter,
                            xgr_region* region) {
  const float factor = bias->quantization.scale * input->quantization.scale;
  bias->quantization.kind = filter->quantization.kind;
  bias->quantization.scale = factor * filter->quantization.scale;
  if (filter->quantization.kind == XGR_QUANTIZED_PER_AXIS) {
    float* scales = make_axis_scales(&bias->quantization, (size_t)bias->shapes[0].dims[0], region);
    for (size_t i = 0; i < bias->quantization.scale_count; i++) {
      scales[i] = factor * ((const float*)filter->quantization.scales)[i % filter->quantization.scale_count];
    }
  }
}

/* Contents. */

xgr_real xgr_test_element(const xgr_tensor* tensor, size_t index) {
  switch (tensor->dtype) {
    case XGR_FLOAT32:
      return ((const float*)tensor->data)[index];
    case XGR_FLOAT64:
      return ((const double*)tensor->data)[index];
    case XGR_FLOAT16:
      return xgr_from_float16(((const uint16_t*)tensor->data)[index]);
    case XGR_BFLOAT16:
      return xgr_from_bfloat16(((const uint16_t*)tensor->data)[index]);
    case XGR_INT8:
      return ((const int8_t*)tensor->data)[index];
    case XGR_INT32:
      return ((const int32_t*)tensor->data)[index];
    case XGR_INT64:
      return ((const int64_t*)tensor->data)[index];
    default:
      return ((const uint8_t*)tensor->data)[index];
  }
}

static void put_element(xgr_dtype dtype, void* data, size_t index, xgr_real value) {
  switch (dtype) {
    case XGR_FLOAT32:
      ((float*)data)[index] = (float)value;
      break;
    case XGR_FLOAT64:
      ((double*)data)[index] = (double)value;
      break;
    case XGR_FLOAT16:
      ((uint16_t*)data)[index] = xgr_to_float16((float)value);
      break;
    case XGR_BFLOAT16:
      ((uint16_t*)data)[index] = xgr_to_bfloat16((float)value);
      break;
    case XGR_INT32:
      ((int32_t*)data)[index] = (int32_t)value;
      break;
    case XGR_INT64:
      ((int64_t*)data)[index] = (int64_t)value;
      break;
    default:
      ((uint8_t*)data)[index] = (uint8_t)(int32_t)value;
  }
}

static xgr_shape shape_in_run(const xgr_operand* operand, size_t run) {
  return operand->shapes[xgr_min_size(run, operand->shape_count - 1)];
}

xgr_reals xgr_operand_listed(const xgr_operand* operand, size_t run, xgr_region* region) {
  const xgr_reals reals = xgr_reals_make(shape_in_run(operand, run), region);
  const char* text = operand->lists[xgr_min_size(run, operand->list_count - 1)];
  for (int64_t i = 0; i < xgr_shape_count(&reals.shape); i++) {
    char* end = NULL;
    assert_true(*text != '}');
    reals.values[i] = strtold(text + 1, &end);
    text = end;
  }
  return reals;
}

static xgr_reals draw(const xgr_operand* operand, size_t run, uint32_t* seed, xgr_region* region) {
  const uint32_t steps = 1U << 24;
  const bool is_whole = !xgr_dtype_is_float(operand->dtype) || operand->quantization.kind != 0;
  const double span = operand->high - operand->low;
  const xgr_reals reals = xgr_reals_make(shape_in_run(operand, run), region);
  for (int64_t i = 0; i < xgr_shape_count(&reals.shape); i++) {
    reals.values[i] = operand->low + (is_whole ? xgr_test_below(seed, (uint32_t)span + 1)
                                               : span * xgr_test_below(seed, steps) / steps);
  }
  return reals;
}

/* Each row gets its own scale and zero point, and spans all of int8. */
static void scale_rows(const xgr_reals* reals, uint32_t row_rank) {
  const int64_t length = xgr_shape_product(&reals->shape, reals->shape.rank - row_rank, reals->shape.rank);
  for (int64_t i = 0; i < xgr_shape_count(&reals->shape); i++) {
    const int64_t row = i / length;
    const xgr_real stored = i % length == 0 ? -128 : i % length == length - 1 ? 127 : reals->values[i];
    reals->values[i] = (stored - (xgr_real)(row % 7 * 9 - 20)) * (xgr_real)(row % 3 + 1) / 256;
  }
}

static xgr_real dequantize(const xgr_quantization* quantization, const xgr_shape* shape, size_t index,
                           xgr_real stored) {
  const xgr_real centred = stored - quantization->zero_point;
  if (quantization->kind == XGR_QUANTIZED_PER_AXIS) {
    const size_t inner = (size_t)xgr_shape_product(shape, quantization->axis + 1, shape->rank);
    return centred * ((const float*)quantization->scales)[index / inner % quantization->scale_count];
  }
  if (quantization->kind == XGR_QUANTIZED_PER_BLOCK) {
    return centred * xgr_from_bfloat16(((const uint16_t*)quantization->scales)[index / BLOCK_SIZE]);
  }
  return quantization->kind == XGR_QUANTIZED_PER_TENSOR ? centred * quantization->scale : stored;
}

xgr_tensor xgr_operand_fill(const xgr_operand* operand, size_t run, uint32_t* seed, xgr_region* region,
                            xgr_reals* out_reals) {
  *out_reals = operand->list_count > 0 ? xgr_operand_listed(operand, run, region) : draw(operand, run, seed, region);
  if (operand->quantization.kind == XGR_QUANTIZED_PER_ROW) {
    scale_rows(out_reals, operand->quantization.row_rank);
  }
  const xgr_shape* shape = &out_reals->shape;
  const size_t count = (size_t)xgr_shape_count(shape);
  const size_t width = xgr_max_size((size_t)xgr_shape_back(shape, 1), 1);
  const size_t nibble_row_size = xgr_divide_up(width, 2);
  const size_t size =
      operand->dtype == XGR_UINT4 ? count / width * nibble_row_size : count * xgr_dtype_size(operand->dtype);
  uint8_t* data = xgr_region_allocate_tensor(region, size);
  assert_non_null(data);
  const xgr_tensor tensor = {
      .dtype = operand->dtype, .rank = shape->rank, .dims = shape->dims, .data = data, .size = size};
  for (size_t i = 0; i < count; i++) {
    xgr_real stored = out_reals->values[i];
    if (operand->dtype == XGR_UINT4) {
      data[i / width * nibble_row_size + i % width / 2] |= (uint8_t)((unsigned)stored << (i % width % 2 * 4));
    } else {
      put_element(operand->dtype, data, i, stored);
      stored = xgr_test_element(&tensor, i);
    }
    out_reals->values[i] = dequantize(&operand->quantization, shape, i, stored);
  }
  return tensor;
}
