#include <stdlib.h>
#include <string.h>

#include "support/payload.h"

static const char GRAPH[] = "use_graph_runtime";
static const char IN_TREE[] = "prefer_in_tree_kernel";

static xgr_option flag(const char* key, int64_t number) {
  return (xgr_option){.key = key, .type = XGR_OPTION_BOOL, .number = number};
}

static void set(const char* key, bool value) {
  const xgr_option option = flag(key, value);
  assert_int_equal(xgr_backend_set_options(&option, 1, NULL), XGR_OK);
}

static int64_t get(const char* key) {
  xgr_option option;
  assert_int_equal(xgr_backend_get_option(key, &option, NULL), XGR_OK);
  assert_int_equal(option.type, XGR_OPTION_BOOL);
  assert_string_equal(option.key, key);
  return option.number;
}

static xgr_status load(const char* name, const xgr_option* spec, xgr_delegate_info* out_info, xgr_error* error) {
  const xgr_test_file payload = xgr_test_payload(name);
  const xgr_delegate_options options = {
      .struct_size = sizeof options, .runtime_specs = spec, .runtime_spec_count = spec != NULL, .thread_count = 1};
  xgr_delegate* delegate = NULL;
  xgr_status status = xgr_delegate_init(payload.data, payload.size, &options, &delegate, error);
  *out_info = (xgr_delegate_info){.struct_size = sizeof *out_info};
  status = status == XGR_OK ? xgr_delegate_get_info(delegate, out_info, error) : status;
  xgr_delegate_destroy(delegate);
  free(payload.data);
  return status;
}

static bool loads_as_graph(xgr_option spec) {
  xgr_delegate_info info;
  assert_int_equal(load("plain_negate", spec.key != NULL ? &spec : NULL, &info, NULL), XGR_OK);
  return info.uses_graph_runtime;
}

static int restore_defaults(void** state) {
  (void)state;
  set(GRAPH, false);
  set(IN_TREE, true);
  return 0;
}

static void the_graph_runtime_is_off_by_default(void** state) {
  (void)state;
  assert_int_equal(get(GRAPH), 0);
  assert_int_equal(get(IN_TREE), 1);
  assert_false(loads_as_graph((xgr_option){0}));
}

static void a_runtime_spec_wins_over_the_process_and_leaves_it_alone(void** state) {
  (void)state;
  assert_true(loads_as_graph(flag(GRAPH, 1)));
  assert_int_equal(get(GRAPH), 0);
  set(GRAPH, true);
  assert_true(loads_as_graph((xgr_option){0}));
  assert_false(loads_as_graph(flag(GRAPH, 0)));
  assert_int_equal(get(GRAPH), 1);
}

static void a_spec_with_an_unknown_key_or_a_wrong_type_is_ignored(void** state) {
  (void)state;
  set(GRAPH, true);
  assert_true(loads_as_graph(flag("no_such_key", 0)));
  assert_true(loads_as_graph((xgr_option){.key = GRAPH, .type = XGR_OPTION_INT, .number = 0}));
}

static void a_spec_with_a_wrong_value_fails_the_load(void** state) {
  (void)state;
  const xgr_option spec = flag(GRAPH, 2);
  xgr_delegate_info info;
  xgr_error error;
  xgr_expect_refusal(load("plain_negate", &spec, &info, &error), &error, XGR_INVALID_ARGUMENT, GRAPH);
}

static void a_mistake_in_a_batch_spares_the_other_options(void** state) {
  (void)state;
  const xgr_option batch[] = {
      flag("no_such_key", 1), {.key = IN_TREE, .type = XGR_OPTION_STRING, .string = "false"}, flag(GRAPH, 1)};
  xgr_error error;
  assert_int_equal(xgr_backend_set_options(batch, 1, &error), XGR_OK);
  xgr_expect_refusal(xgr_backend_set_options(batch, 3, &error), &error, XGR_INVALID_ARGUMENT, IN_TREE);
  assert_int_equal(get(GRAPH), 1);
  assert_int_equal(get(IN_TREE), 1);
  xgr_option option;
  xgr_expect_refusal(xgr_backend_get_option("no_such_key", &option, &error), &error, XGR_NOT_FOUND, "no_such_key");
}

static void text_is_parsed_by_the_type_of_its_key(void** state) {
  (void)state;
  xgr_option option;
  xgr_error error;
  assert_int_equal(xgr_option_parse(GRAPH, "true", &option, NULL), XGR_OK);
  assert_true(option.type == XGR_OPTION_BOOL && option.number == 1);
  assert_int_equal(xgr_option_parse(IN_TREE, "0", &option, NULL), XGR_OK);
  assert_true(option.type == XGR_OPTION_BOOL && option.number == 0);
  xgr_expect_refusal(xgr_option_parse(GRAPH, "maybe", &option, &error), &error, XGR_INVALID_ARGUMENT, "maybe");
  xgr_expect_refusal(xgr_option_parse("speed", "1", &option, &error), &error, XGR_NOT_FOUND, "speed");
}

static void a_fallback_says_why(void** state) {
  (void)state;
  xgr_delegate_info info;
  assert_int_equal(load("tanh_gelu", NULL, &info, NULL), XGR_OK);
  assert_true(info.uses_graph_runtime);
  assert_string_equal(info.backend, "XnnpackBackend");
  assert_true(info.reason != NULL && strstr(info.reason, "no such operator") != NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_graph_runtime_is_off_by_default),
      cmocka_unit_test_teardown(a_runtime_spec_wins_over_the_process_and_leaves_it_alone, restore_defaults),
      cmocka_unit_test_teardown(a_spec_with_an_unknown_key_or_a_wrong_type_is_ignored, restore_defaults),
      cmocka_unit_test(a_spec_with_a_wrong_value_fails_the_load),
      cmocka_unit_test_teardown(a_mistake_in_a_batch_spares_the_other_options, restore_defaults),
      cmocka_unit_test(text_is_parsed_by_the_type_of_its_key),
      cmocka_unit_test(a_fallback_says_why),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
