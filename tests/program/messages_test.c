/* What a caller is told of a mistake. tests/fixtures/generate_for_users.py has the models. */
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/pte/keywords.h"
#include "support/fixture.h"

static const float zeros[64];

#define DIMS(...) \
  sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (const int64_t[]) { __VA_ARGS__ }
#define FLOATS(...) \
  { XGR_FLOAT32, DIMS(__VA_ARGS__), NULL, zeros, sizeof zeros }
#define INTS(dims, ...) \
  { XGR_INT64, dims, NULL, (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) }

/* Expects a message that has `start` after the method, or for NULL, success. It is the same whoever runs the nodes. */
static void expect_message(const char* fixture, const char* name, const xgr_tensor* inputs, size_t count,
                           const char* start) {
  for (int64_t in_tree = 0; in_tree < 2; in_tree++) {
    const xgr_option option = {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = in_tree};
    const xgr_program_options options = {.struct_size = sizeof options, .options = &option, .option_count = 1};
    xgr_loaded model = {0};
    xgr_error error = {""};
    EXPECT_OK(xgr_fixture_load(fixture, &options, &model.program, &error));
    EXPECT_OK(xgr_instance_create(model.program, NULL, &model.instance, &error));
    EXPECT_OK(xgr_program_find_method(model.program, name, &model.method, &error));
    const xgr_status status = xgr_instance_run(model.instance, model.method, inputs, count, &error);
    const char* message = error.message + strlen("method : ") + strlen(name);
    if (start == NULL ? status != XGR_OK
                      : status != XGR_INVALID_ARGUMENT || strncmp(message, start, strlen(start)) != 0) {
      fail_msg("%s: expected '%s', but got '%s'", name, start != NULL ? start : "", error.message);
    }
    xgr_unload(&model);
  }
}

#define NAMED "../mistakes/named_inputs"
#define CACHES "../mistakes/caches"

/* Three rows, from `start` on. */
static void expect_of_cache(const char* method, int64_t start, const char* message) {
  expect_message(CACHES, method, (xgr_tensor[]){FLOATS(1, 3, 2, 4), INTS(DIMS(1), start)}, 2, message);
}

#define FULL(position, capacity) \
  "input 1 (input_pos): the cache is full: the call needs position " #position ", but the capacity is " #capacity " "

static void a_full_cache_says_so_however_it_is_written(void** state) {
  (void)state;
  static const char* const methods[] = {"update_cache", "update_with_indices", "sdpa_with_kv_cache",
                                        "index_put",    "index_put_by_batch",  "rotary",
                                        "long_rotary"};
  for (size_t i = 0; i < XGR_COUNT_OF(methods); i++) {
    expect_of_cache(methods[i], 3, NULL);
    expect_of_cache(methods[i], 4, FULL(6, 6));
    expect_of_cache(methods[i], 5, FULL(7, 6));
    expect_of_cache(methods[i], 100, FULL(102, 6));
  }
  expect_of_cache("index_put", 4, FULL(6, 6) "(in aten::index_put");
  expect_of_cache("update_cache", INT64_MAX, FULL(9223372036854775807, 6) "(in llama::update_cache");
}

static void a_ring_is_full_only_at_the_end_of_its_table(void** state) {
  (void)state;
  expect_of_cache("ring", 6, NULL);
  expect_of_cache("ring", 7, FULL(9, 9));
}

static void a_table_of_positions_that_is_read_first_does_not_hide_the_cache(void** state) {
  (void)state;
  static const char* const methods[] = {"decode", "decode_with_long_table"};
  for (size_t i = 0; i < XGR_COUNT_OF(methods); i++) {
    expect_message(NAMED, methods[i], (xgr_tensor[]){INTS(DIMS(1, 2), 1, 2), INTS(DIMS(2), 5, 6)}, 2,
                   "input 1 (cache_position): the cache is full: the call needs position 6, but the capacity is 6 ");
    expect_message(NAMED, methods[i], (xgr_tensor[]){INTS(DIMS(1, 2), 1, 2), INTS(DIMS(2), 30, 31)}, 2,
                   "input 1 (cache_position): the cache is full: the call needs position 31, but the capacity is 6 ");
  }
}

static void other_wrong_indices_name_their_input_and_operator(void** state) {
  (void)state;
  expect_message(NAMED, "decode", (xgr_tensor[]){INTS(DIMS(1, 2), 1, 9), INTS(DIMS(2), 0, 1)}, 2,
                 "input 0 (input_ids): aten::embedding.out: index 9 ");
  expect_of_cache("update_cache", -1, "input 1 (input_pos): llama::update_cache.out: the start -1 ");
}

static void wrong_shapes_name_the_inputs_that_they_come_from(void** state) {
  (void)state;
  expect_message(NAMED, "add", (xgr_tensor[]){FLOATS(4), FLOATS(3, 4), FLOATS(5, 4)}, 3,
                 "input 1 (left) of shape [3,4] and input 2 (right) of shape [5,4]: aten::add: ");
  expect_message(NAMED, "add", (xgr_tensor[]){FLOATS(4), FLOATS(3, 3), FLOATS(3, 4)}, 3,
                 "input 1 (left) of shape [3,3]: aten::mul: ");
  expect_message(NAMED, "add", (xgr_tensor[]){FLOATS(4), FLOATS(3, 4), FLOATS(9, 4)}, 3,
                 "input 2 (right) has shape [9,4], but must be ");
  expect_message(NAMED, "add", (xgr_tensor[]){FLOATS(4), INTS(DIMS(1), 0), FLOATS(3, 4)}, 3,
                 "input 1 (left) is int64, but must be float32");
  expect_message(NAMED, "add", (xgr_tensor[]){FLOATS(5), FLOATS(3, 4), FLOATS(3, 4)}, 3, "input 0 has shape [5]");
}

#define LEAF "{\"type\": null, \"context\": null, \"children_spec\": []}"
#define NODE(context, children) "{\"type\": \"t\", \"context\": \"" context "\", \"children_spec\": [" children "]}"

static void inputs_take_their_innermost_key_and_a_damaged_tree_names_none(void** state) {
  (void)state;
  static const char tree[] = "[1, " NODE("null", LEAF ", " NODE("[\\\"past\\\", \\\"mask\\\", \\\"a b\\\"]",
                                                                NODE("null", LEAF ", " LEAF) ", " LEAF ", " LEAF));
  static const char* const expected[] = {"", "past", "past", "mask", ""};
  xgr_fb_string names[XGR_COUNT_OF(expected) + 1];
  assert_true(xgr_pte_read_keywords((xgr_fb_string){tree, strlen(tree)}, XGR_COUNT_OF(expected), names));
  for (size_t i = 0; i < XGR_COUNT_OF(expected); i++) {
    assert_true(xgr_fb_string_is(names[i], expected[i]));
  }
  assert_false(xgr_pte_read_keywords((xgr_fb_string){tree, strlen(tree)}, XGR_COUNT_OF(expected) - 1, names));
  assert_false(xgr_pte_read_keywords((xgr_fb_string){tree, strlen(tree)}, XGR_COUNT_OF(expected) + 1, names));
  for (size_t size = 0; size < strlen(tree); size++) {
    assert_false(xgr_pte_read_keywords((xgr_fb_string){tree, size}, XGR_COUNT_OF(expected), names));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_full_cache_says_so_however_it_is_written),
      cmocka_unit_test(a_ring_is_full_only_at_the_end_of_its_table),
      cmocka_unit_test(a_table_of_positions_that_is_read_first_does_not_hide_the_cache),
      cmocka_unit_test(other_wrong_indices_name_their_input_and_operator),
      cmocka_unit_test(wrong_shapes_name_the_inputs_that_they_come_from),
      cmocka_unit_test(inputs_take_their_innermost_key_and_a_damaged_tree_names_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
