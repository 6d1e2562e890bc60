#include "flatbuffer/reader/reader.h"

#include <string.h>

#include "support/fixture.h"
#include "support/guard.h"

enum { NUMBER, ABSENT, REAL, LIST, TEXT, CHILDREN, FIELD_COUNT };
enum { ROOT_AT = 24, LIST_AT = 48 };

// clang-format off
static const uint8_t sample[] = {
    ROOT_AT, 0, 0, 0, 'T', 'E', 'S', 'T',
    16, 0, 24, 0, 4, 0, 0, 0, 8, 0, 12, 0, 16, 0, 20, 0, /*  8: the root's vtable */
    16, 0, 0, 0,                                         /* 24: the root */
    0xFE, 0xFF, 0xFF, 0xFF,                              /* 28: -2 */
    0, 0, 0xC0, 0x3F,                                    /* 32: 1.5 */
    12, 0, 0, 0, 16, 0, 0, 0, 20, 0, 0, 0,               /* 36: where the list, the text and the children are */
    2, 0, 0, 0, 7, 0, 0xFF, 0xFF,                        /* 48: 7 and -1 */
    3, 0, 0, 0, 'x', 'g', 'r', 0,                        /* 56 */
    1, 0, 0, 0, 12, 0, 0, 0,                             /* 64: one child */
    6, 0, 5, 0, 4, 0, 0, 0,                              /* 72: its vtable */
    8, 0, 0, 0, 42};                                     /* 80: the child */
// clang-format on

/* Reads everything, and says whether it is as written above. */
static bool reads_as_sample(xgr_fb_reader* reader, xgr_bytes bytes) {
  const xgr_fb_table root = xgr_fb_root(reader, bytes);
  const xgr_fb_vector list = xgr_fb_vector_field(root, LIST, 2);
  const xgr_fb_table child = xgr_fb_table_at(xgr_fb_vector_field(root, CHILDREN, XGR_FB_REFERENCE), 0);
  const int matches = (xgr_fb_i32(root, NUMBER) == -2) + (xgr_fb_f32(root, REAL) == 1.5F) +
                      (xgr_fb_uint_at(list, 0) == 7) + (xgr_fb_int_at(list, 1) == -1) +
                      xgr_fb_string_is(xgr_fb_string_field(root, TEXT), "xgr") + (xgr_fb_u8(child, 0) == 42);
  return matches == 6;
}

static void every_kind_of_field_is_read_at_any_alignment(void** state) {
  (void)state;
  uint8_t shifted[sizeof sample + 8];
  for (size_t shift = 0; shift < 8; shift++) {
    memcpy(shifted + shift, sample, sizeof sample);
    xgr_fb_reader reader;
    assert_true(reads_as_sample(&reader, (xgr_bytes){shifted + shift, sizeof sample}));
    assert_int_equal(xgr_fb_check(&reader, "the sample", NULL), XGR_OK);
  }
}

static void an_absent_field_is_its_default(void** state) {
  (void)state;
  xgr_fb_reader reader;
  const xgr_fb_table root = xgr_fb_root(&reader, (xgr_bytes){sample, sizeof sample});
  static const uint32_t absent[] = {ABSENT, FIELD_COUNT};
  for (size_t i = 0; i < 2; i++) {
    assert_false(xgr_fb_has(root, absent[i]));
    assert_int_equal(xgr_fb_u64(root, absent[i]), 0);
    assert_int_equal(xgr_fb_vector_field(root, absent[i], 4).count, 0);
    assert_true(xgr_fb_string_is(xgr_fb_string_field(root, absent[i]), ""));
    assert_false(xgr_fb_table_field(root, absent[i]).present);
    assert_int_equal(xgr_fb_u32(xgr_fb_table_field(root, absent[i]), 0), 0);
  }
  assert_false(reader.damaged);
}

static void a_field_beyond_the_known_ones_is_found(void** state) {
  (void)state;
  xgr_fb_reader reader;
  const xgr_fb_table root = xgr_fb_root(&reader, (xgr_bytes){sample, sizeof sample});
  assert_int_equal(xgr_fb_unknown_field(root, ABSENT), REAL);
  assert_int_equal(xgr_fb_unknown_field(root, FIELD_COUNT), -1);
}

static void an_index_or_a_length_past_the_end_is_damage(void** state) {
  (void)state;
  uint8_t copy[sizeof sample];
  memcpy(copy, sample, sizeof sample);
  const xgr_bytes bytes = {copy, sizeof copy};
  xgr_fb_reader reader;
  xgr_error error;
  assert_int_equal(xgr_fb_uint_at(xgr_fb_vector_field(xgr_fb_root(&reader, bytes), LIST, 2), 2), 0);
  xgr_expect_refusal(xgr_fb_check(&reader, "the sample", &error), &error, XGR_INVALID_MODEL, "the sample");
  memset(copy + LIST_AT, 0xFF, 4);
  assert_int_equal(xgr_fb_vector_field(xgr_fb_root(&reader, bytes), LIST, 8).count, 0);
  assert_true(reader.damaged);
}

static void every_truncation_is_noticed(void** state) {
  (void)state;
  for (size_t size = 0; size < sizeof sample; size++) {
    const xgr_guarded memory = xgr_guarded_create(size, XGR_GUARD_END);
    memcpy(memory.data, sample, size);
    xgr_fb_reader reader;
    assert_false(reads_as_sample(&reader, (xgr_bytes){memory.data, size}));
    assert_true(reader.damaged);
    xgr_guarded_destroy(memory);
  }
}

static void no_wrong_byte_leads_outside_the_buffer(void** state) {
  (void)state;
  for (xgr_guard_side side = XGR_GUARD_END; side <= XGR_GUARD_START; side++) {
    const xgr_guarded memory = xgr_guarded_create(sizeof sample, side);
    size_t damaged = 0;
    for (size_t change = 0; change < sizeof sample * 256; change++) {
      memcpy(memory.data, sample, sizeof sample);
      ((uint8_t*)memory.data)[change / 256] = (uint8_t)change;
      xgr_fb_reader reader;
      (void)reads_as_sample(&reader, (xgr_bytes){memory.data, sizeof sample});
      damaged += reader.damaged;
    }
    assert_true(damaged > sizeof sample * 64);
    xgr_guarded_destroy(memory);
  }
}

static void header_fields_outside_the_bytes_are_zero(void** state) {
  (void)state;
  const xgr_bytes bytes = {sample, 8};
  assert_true(xgr_bytes_have_magic(bytes, 4, "TEST"));
  assert_false(xgr_bytes_have_magic((xgr_bytes){sample, 7}, 4, "TEST"));
  assert_int_equal(xgr_bytes_uint(bytes, 3, 2), 'T' << 8);
  assert_int_equal(xgr_bytes_uint(bytes, 5, 4), 0);
  assert_int_equal(xgr_bytes_uint(bytes, SIZE_MAX, 2), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_kind_of_field_is_read_at_any_alignment),
      cmocka_unit_test(an_absent_field_is_its_default),
      cmocka_unit_test(a_field_beyond_the_known_ones_is_found),
      cmocka_unit_test(an_index_or_a_length_past_the_end_is_damage),
      cmocka_unit_test(every_truncation_is_noticed),
      cmocka_unit_test(no_wrong_byte_leads_outside_the_buffer),
      cmocka_unit_test(header_fields_outside_the_bytes_are_zero),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
