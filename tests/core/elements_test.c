#include "core/elements.h"

#include "core/floats.h"
#include "support/graphs.h"

static void every_float16_has_the_value_that_ieee_754_gives_it(void** state) {
  (void)state;
  for (uint32_t bits = 0; bits < 0x7C00; bits++) {
    const int exponent = (int)(bits >> 10);
    const float expected =
        exponent == 0 ? ldexpf((float)bits, -24) : ldexpf((float)(1024 + bits % 1024), exponent - 25);
    assert_true(xgr_from_float16((uint16_t)bits) == expected);
    assert_int_equal(xgr_to_float16(-expected), bits | 0x8000);
  }
  assert_true(xgr_from_float16(0xFC00) == -INFINITY && isnan(xgr_from_float16(0x7C01)));
}

static void narrowing_takes_ties_to_even_and_overflows_to_infinity(void** state) {
  (void)state;
  assert_int_equal(xgr_to_float16(2049), 0x6800);
  assert_int_equal(xgr_to_float16(2051), 0x6802);
  assert_int_equal(xgr_to_float16(0x1p-25F), 0);
  assert_int_equal(xgr_to_float16(65519), 0x7BFF);
  assert_int_equal(xgr_to_float16(65520), 0x7C00);
  assert_int_equal(xgr_to_bfloat16(257), 0x4380);
  assert_int_equal(xgr_to_bfloat16(259), 0x4382);
  assert_true(isnan(xgr_from_bfloat16(xgr_to_bfloat16(NAN))));
}

static void float8_types_have_their_published_extremes(void** state) {
  (void)state;
  static const struct {
    xgr_dtype dtype;
    uint8_t largest_bits;
    float largest, smallest;
  } formats[] = {{XGR_FLOAT8_E5M2, 0x7B, 57344, 0x1p-16F},
                 {XGR_FLOAT8_E4M3FN, 0x7E, 448, 0x1p-9F},
                 {XGR_FLOAT8_E5M2FNUZ, 0x7F, 57344, 0x1p-17F},
                 {XGR_FLOAT8_E4M3FNUZ, 0x7F, 240, 0x1p-10F}};
  for (size_t i = 0; i < XGR_COUNT_OF(formats); i++) {
    const xgr_dtype dtype = formats[i].dtype;
    assert_true(xgr_from_float8(dtype, formats[i].largest_bits) == formats[i].largest);
    assert_true(xgr_from_float8(dtype, 1) == formats[i].smallest);
    assert_int_equal(xgr_to_float8(dtype, -formats[i].largest), formats[i].largest_bits | 0x80);
    assert_true(isnan(xgr_from_float8(dtype, xgr_to_float8(dtype, NAN))));
  }
}

static void plain_integers_truncate_and_wrap_while_quantised_ones_round_and_saturate(void** state) {
  (void)state;
  const float values[] = {-1.9F, 0.75F, 1.25F, 300};
  int8_t stored[4];
  xgr_array array = xgr_array_make(XGR_INT8, SHAPE(4), stored);
  xgr_store_floats(&array, 0, 1, 4, values);
  assert_memory_equal(stored, ((int8_t[]){-1, 0, 1, 44}), 4);
  array.quantization = &(xgr_quantization){.kind = XGR_QUANTIZED_PER_TENSOR, .scale = 0.5F, .zero_point = 10};
  xgr_store_floats(&array, 0, 1, 4, values);
  assert_memory_equal(stored, ((int8_t[]){6, 12, 12, 127}), 4);
}

static void nibbles_are_read_by_row_with_their_own_scales(void** state) {
  (void)state;
  uint8_t nibbles[] = {0x90, 0x8F, 0x7A, 0x81};
  xgr_array array = xgr_array_make(XGR_UINT4, SHAPE(2, 3), nibbles);
  array.quantization = &(xgr_quantization){.kind = XGR_QUANTIZED_PER_AXIS,
                                           .zero_point = 8,
                                           .scales_dtype = XGR_FLOAT32,
                                           .scales = (float[]){1, 10},
                                           .scale_count = 2};
  float values[6];
  xgr_load_floats(&array, 0, 1, 6, values);
  assert_int_equal(xgr_array_size(&array), 4);
  assert_memory_equal(values, ((float[]){-8, 1, 7, 20, -10, -70}), sizeof values);
}

static void blocks_and_rows_each_have_their_own_scale(void** state) {
  (void)state;
  _Alignas(8) int8_t levels[64] = {1, 2, 3, 4};
  float values[4];
  xgr_array array = xgr_array_make(XGR_INT8, SHAPE(1, 4), levels);
  array.quantization = &(xgr_quantization){.kind = XGR_QUANTIZED_PER_BLOCK,
                                           .block_size = 2,
                                           .scales_dtype = XGR_BFLOAT16,
                                           .scales = (uint16_t[]){0x3F00, 0x4000},
                                           .scale_count = 2};
  xgr_load_floats(&array, 0, 1, 4, values);
  assert_memory_equal(values, ((float[]){0.5F, 1, 6, 8}), sizeof values);
  array = xgr_array_make(XGR_INT8, SHAPE(2, 2), levels);
  array.quantization = &(xgr_quantization){.kind = XGR_QUANTIZED_PER_ROW, .row_rank = 1};
  xgr_array_row_quantizations(&array)[0] = (xgr_row_quantization){1, 2};
  xgr_array_row_quantizations(&array)[1] = (xgr_row_quantization){-1, 3};
  xgr_load_floats(&array, 0, 1, 4, values);
  assert_memory_equal(values, ((float[]){0, 2, 12, 15}), sizeof values);
}

static void quantisation_that_does_not_suit_the_array_is_refused(void** state) {
  (void)state;
  xgr_error error;
  xgr_quantization q = {
      .kind = XGR_QUANTIZED_PER_AXIS, .scales_dtype = XGR_FLOAT32, .scales = (float[]){1, 0}, .scale_count = 2};
  xgr_array array = {.dtype = XGR_INT8, .is_constant = true, .quantization = &q, .shape = *SHAPE(2, 3)};
  xgr_expect_refusal(xgr_array_check_quantization(&array, &error), &error, XGR_INVALID_ARGUMENT, "scale 0");
  q.axis = 1;
  xgr_expect_refusal(xgr_array_check_quantization(&array, &error), &error, XGR_INVALID_ARGUMENT, "needs 3 scales");
  q.zero_point = 128;
  xgr_expect_refusal(xgr_array_check_quantization(&array, &error), &error, XGR_INVALID_ARGUMENT, "zero point 128");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_float16_has_the_value_that_ieee_754_gives_it),
      cmocka_unit_test(narrowing_takes_ties_to_even_and_overflows_to_infinity),
      cmocka_unit_test(float8_types_have_their_published_extremes),
      cmocka_unit_test(plain_integers_truncate_and_wrap_while_quantised_ones_round_and_saturate),
      cmocka_unit_test(nibbles_are_read_by_row_with_their_own_scales),
      cmocka_unit_test(blocks_and_rows_each_have_their_own_scale),
      cmocka_unit_test(quantisation_that_does_not_suit_the_array_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
