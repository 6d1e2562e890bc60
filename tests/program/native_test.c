/* What is particular to NPTG graphs and .ptn files. exported_test.c compares their results with PyTorch's. */
#define _GNU_SOURCE

#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/ptn/json.h"
#include "flatbuffer/ptn/zip.h"
#include "support/fixture.h"
#include "support/heap.h"
#include "xgr/inspect.h"

static xgr_status load_bytes(const void* data, size_t size, xgr_error* error) {
  xgr_program* program = NULL;
  const xgr_status status = xgr_program_load_memory(data, size, NULL, &program, error);
  xgr_program_destroy(program);
  return status;
}

static void what_is_unknown_or_damaged_is_refused_by_name(void** state) {
  (void)state;
  static const struct {
    const char *fixture, *file, *old_text, *new_text;
    xgr_status status;
    const char* message;
  } changes[] = {
      {"native_gguf", "model.ptn", "1.0", "2.0", XGR_UNSUPPORTED, "version '2.0'"},
      {"native_gguf", "model.ptn", "gguf:q5_k", "gguf:q3_k", XGR_UNSUPPORTED, "lacks the codec 'gguf:q3_k'"},
      {"native_gguf", "model.ptn", "gguf:q5_k", "gguf:q6_k", XGR_INVALID_MODEL, "1260 bytes of 'q5_k', but 1056"},
      {"native_gguf", "model.ptn", "aten.linear", "aten.lunear", XGR_UNSUPPORTED, "aten.lunear.default): xgr lacks"},
      {"native_gguf", "model.ptn", "NPTG", "NPTH", XGR_INVALID_MODEL, "lacks the identifier NPTG"},
      {"native_gguf", "model.ptn", "PK\5\6", "PK\5\5", XGR_INVALID_MODEL, "without its directory"},
      {"native_gguf", "model.ptn", "PK\1\2", "PK\1\1", XGR_INVALID_MODEL, "directory of the zip archive is damaged"},
      {"native_gguf", "model.ptn", "\"q4_k\"", "\"q4_j\"", XGR_NOT_FOUND, "'q4_k'"},
      {"native_gguf", "model.ptn", "[0,864]", "[864,0]", XGR_INVALID_MODEL, "data_offsets of 'q4_k'"},
      {"native_gguf", "model.ptn", "{\"dtype\"", "[\"dtype\"", XGR_INVALID_MODEL, "program.safetensors: it is damaged"},
      {"native_shared_buffer", "model.ptn", ": \"gr", ": \"gl", XGR_INVALID_MODEL, "aliases.json: it names 'gl"},
      {"native_cpu_and_xnnpack", "model.pte", "delegate_version", "delegate_versiom", XGR_UNSUPPORTED,
       "cpu_delegate_version is 0"},
  };
  for (size_t i = 0; i < XGR_COUNT_OF(changes); i++) {
    xgr_error error;
    xgr_region region = {0};
    const xgr_bytes file = xgr_fixture_file(changes[i].fixture, changes[i].file, &region);
    const size_t size = strlen(changes[i].old_text);
    void* found = memmem(file.data, file.size, changes[i].old_text, size);
    assert_non_null(found);
    memcpy(found, changes[i].new_text, size);
    EXPECT_REFUSAL(load_bytes(file.data, file.size, &error), changes[i].status, changes[i].message);
    xgr_region_free(&region);
  }
}

static void a_package_that_is_cut_anywhere_is_refused(void** state) {
  (void)state;
  xgr_region region = {0};
  const xgr_bytes file = xgr_fixture_file("native_shared_buffer", "model.ptn", &region);
  for (size_t size = 0; size < file.size; size++) {
    assert_int_equal(load_bytes(file.data, size, NULL), XGR_INVALID_MODEL);
  }
  xgr_region_free(&region);
}

static void zip64_holds_the_same_members(void** state) {
  (void)state;
  xgr_error error;
  xgr_region region = {0};
  const xgr_bytes file = xgr_fixture_file("native_zip64", "model.ptn", &region);
  assert_non_null(memmem(file.data, file.size, "PK\6\6", 4));
  xgr_bytes member;
  EXPECT_OK(xgr_zip_find(file, "program.safetensors", region.allocator, &member, &error));
  assert_int_equal(member.data[sizeof(uint64_t)], '{');
  EXPECT_OK(xgr_zip_find(file, "program", region.allocator, &member, &error));
  assert_null(member.data);
  xgr_region_free(&region);
}

static void the_zip_library_uses_the_callers_allocator(void** state) {
  (void)state;
  xgr_region region = {0};
  const xgr_bytes file = xgr_fixture_file("native_zip64", "model.ptn", &region);
  xgr_test_heap heap = {.did_fail = true};
  size_t failing = 1;
  for (; heap.did_fail; failing++) {
    xgr_bytes member;
    heap = (xgr_test_heap){.fail_at = failing};
    const xgr_status status = xgr_zip_find(file, "program.ptg", xgr_test_allocator(&heap), &member, NULL);
    assert_int_equal(status, heap.did_fail ? XGR_OUT_OF_MEMORY : XGR_OK);
    assert_int_equal(heap.live_blocks, 0);
  }
  assert_true(failing > 2);
  xgr_region_free(&region);
}

static xgr_bytes bytes_of(const char* text) { return (xgr_bytes){(const uint8_t*)text, strlen(text)}; }

static void json_escapes_are_decoded_and_depth_is_bounded(void** state) {
  (void)state;
  xgr_error error;
  xgr_region region = {0};
  xgr_json json;
  xgr_fb_string text;
  EXPECT_OK(xgr_json_parse(bytes_of("{\"a\": [{}], \"b\": \"\\\"]\\n\\u00e9\\u91cd\\ud83d\\ude00\"}"), &region, &json,
                           &error));
  EXPECT_OK(xgr_json_string(&json, xgr_json_member(&json, 0, "b"), &region, &text, &error));
  assert_true(xgr_fb_string_is(text, "\"]\n\xC3\xA9\xE9\x87\x8D\xF0\x9F\x98\x80"));
  EXPECT_REFUSAL(xgr_json_parse(bytes_of("{\"a\": [[[[[[[[]]]]]]]]}"), &region, &json, &error), XGR_INVALID_MODEL,
                 "8 levels");
  xgr_region_free(&region);
}

static void a_payload_gives_the_programs_inputs_their_names_and_minimums(void** state) {
  (void)state;
  xgr_error error;
  xgr_loaded model = xgr_load_fixture("native_delegate", NULL, NULL);
  xgr_port_info port = {.struct_size = sizeof port};
  EXPECT_OK(xgr_method_input_info(model.method, 0, &port, &error));
  assert_string_equal(port.name, "rows");
  assert_true(port.min_dims[0] == 3 && port.max_dims[0] == 8);
  model.call.inputs[0].dims = (const int64_t[]){2, 4};
  EXPECT_REFUSAL(xgr_fixture_run(model.program, model.instance, &model.call, &error), XGR_INVALID_ARGUMENT, "3..8");
  xgr_unload(&model);
}

static void steps_have_the_names_of_their_nodes(void** state) {
  (void)state;
  xgr_error error;
  xgr_loaded model = xgr_load_fixture("native_zip64", NULL, NULL);
  xgr_step_info step = {.struct_size = sizeof step};
  EXPECT_OK(xgr_method_step_info(model.method, 0, &step, &error));
  assert_string_equal(step.exported, "aten_linear_default");
  xgr_unload(&model);
}

static void collect(void* text, const char* part, size_t size) {
  strncat(text, part, xgr_min_size(size, 16383 - strlen(text)));
}

static void quantised_weights_stay_packed(void** state) {
  (void)state;
  static const char* const forms[][2] = {{"native_gguf", "gguf:q6_k("},
                                         {"native_affine_groups", "affine(3 bits"},
                                         {"native_int8_by_int4", "uint4(blocks of 32)"}};
  for (size_t i = 0; i < XGR_COUNT_OF(forms); i++) {
    char plan[16384] = "";
    xgr_loaded model = xgr_load_fixture(forms[i][0], NULL, NULL);
    xgr_method_print(model.method, (xgr_writer){.context = plan, .write = collect});
    assert_non_null(strstr(plan, forms[i][1]));
    xgr_unload(&model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_is_unknown_or_damaged_is_refused_by_name),
      cmocka_unit_test(a_package_that_is_cut_anywhere_is_refused),
      cmocka_unit_test(zip64_holds_the_same_members),
      cmocka_unit_test(the_zip_library_uses_the_callers_allocator),
      cmocka_unit_test(json_escapes_are_decoded_and_depth_is_bounded),
      cmocka_unit_test(a_payload_gives_the_programs_inputs_their_names_and_minimums),
      cmocka_unit_test(steps_have_the_names_of_their_nodes),
      cmocka_unit_test(quantised_weights_stay_packed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
