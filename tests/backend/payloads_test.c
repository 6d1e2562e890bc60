/* Runs each payload that tests/payloads/generate.py describes, on every path, against PyTorch's results. */
#define _POSIX_C_SOURCE 200809L

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/elements.h"
#include "flatbuffer/xnnpack/payload.h"
#include "support/guard.h"
#include "support/payload.h"

#define CALLS_DIR XGR_FIXTURES_DIR "/payloads"
enum { MAX_CALLS = 4, MAX_ARGUMENTS = 40, MAX_CASES = 100, NAME_SIZE = 64 };

typedef struct listed_tensor {
  bool is_output;
  xgr_dtype dtype;
  double relative_tolerance, absolute_tolerance;
  xgr_shape shape;
  double* elements;
} listed_tensor;

typedef struct listed_call {
  size_t count;
  listed_tensor arguments[MAX_ARGUMENTS];
} listed_call;

typedef struct listed_case {
  bool needs_graph_runtime;
  size_t count;
  listed_call calls[MAX_CALLS];
} listed_case;

static char names[MAX_CASES][NAME_SIZE];
static size_t name_count;

static const char* next_word(char** rest) { return strtok_r(NULL, " \n", rest); }
static double next_number(char** rest) { return strtod(next_word(rest), NULL); }

static listed_tensor read_tensor(char** rest, xgr_region* region) {
  listed_tensor tensor = {.is_output = strcmp(next_word(rest), "out") == 0};
  for (const char* name = next_word(rest); strcmp(xgr_dtype_name(tensor.dtype), name) != 0; tensor.dtype++) {
    assert_true(tensor.dtype < XGR_UINT4);
  }
  tensor.relative_tolerance = next_number(rest);
  tensor.absolute_tolerance = next_number(rest);
  tensor.shape.rank = (uint32_t)next_number(rest);
  for (uint32_t i = 0; i < tensor.shape.rank; i++) {
    tensor.shape.dims[i] = (int64_t)next_number(rest);
  }
  tensor.elements = xgr_region_allocate(region, (size_t)xgr_shape_count(&tensor.shape), sizeof(double));
  for (int64_t i = 0; i < xgr_shape_count(&tensor.shape); i++) {
    tensor.elements[i] = next_number(rest);
  }
  return tensor;
}

static const listed_case* read_case(const char* name, xgr_region* region) {
  const xgr_test_file file = xgr_test_file_read(CALLS_DIR, name, "txt");
  listed_case* listed = xgr_region_allocate(region, 1, sizeof *listed);
  char* rest = NULL;
  listed->needs_graph_runtime = strcmp(strtok_r((char*)file.data, "\n", &rest), "graph") == 0;
  while (next_word(&rest) != NULL) {
    assert_true(listed->count < MAX_CALLS);
    listed_call* call = &listed->calls[listed->count++];
    call->count = (size_t)next_number(&rest);
    assert_true(call->count <= MAX_ARGUMENTS);
    for (size_t i = 0; i < call->count; i++) {
      call->arguments[i] = read_tensor(&rest, region);
    }
  }
  free(file.data);
  return listed;
}

static void check_output(const listed_tensor* expected, const xgr_array* actual, size_t index, const char* path) {
  assert_string_equal(xgr_shape_text(&actual->shape).text, xgr_shape_text(&expected->shape).text);
  for (int64_t i = 0; i < xgr_array_count(actual); i++) {
    const double want = expected->elements[i];
    const double got = xgr_load_double(actual, i);
    const double tolerance = expected->absolute_tolerance + expected->relative_tolerance * fabs(want);
    if (isfinite(want) ? !(fabs(got - want) <= tolerance) : got != want && !(isnan(got) && isnan(want))) {
      fail_msg("%s: element %d of argument %zu %s is %g, not %g", path, (int)i, index,
               xgr_shape_text(&actual->shape).text, got, want);
    }
  }
}

/* Every tensor ends at an inaccessible page. */
static void run_call(xgr_delegate* delegate, const listed_call* call, const char* path) {
  xgr_guarded memory[MAX_ARGUMENTS] = {0};
  xgr_array arrays[MAX_ARGUMENTS] = {0};
  xgr_argument arguments[MAX_ARGUMENTS] = {0};
  for (size_t i = 0; i < call->count; i++) {
    const listed_tensor* tensor = &call->arguments[i];
    const size_t count = (size_t)xgr_shape_count(&tensor->shape);
    const size_t size = count * xgr_dtype_size(tensor->dtype);
    memory[i] = xgr_guarded_create(size, XGR_GUARD_END);
    arrays[i] = xgr_array_make(tensor->dtype, &tensor->shape, memory[i].data);
    arguments[i] = (xgr_argument){tensor->dtype, tensor->shape.rank, arrays[i].shape.dims, NULL, memory[i].data, size};
    if (tensor->is_output) {
      memset(arrays[i].shape.dims, 0, sizeof arrays[i].shape.dims);
    } else {
      xgr_store_doubles(&arrays[i], 0, 1, count, tensor->elements);
    }
  }
  xgr_error error;
  if (xgr_delegate_execute(delegate, arguments, call->count, &error) != XGR_OK) {
    fail_msg("%s: %s", path, error.message);
  }
  for (size_t i = 0; i < call->count; i++) {
    check_output(&call->arguments[i], &arrays[i], i, path);
    xgr_guarded_destroy(memory[i]);
  }
}

static void run_case(const listed_case* listed, xgr_test_file payload, bool use_graph_runtime, bool prefer_in_tree,
                     size_t thread_count) {
  const xgr_option option = {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = prefer_in_tree};
  assert_int_equal(xgr_backend_set_options(&option, 1, NULL), XGR_OK);
  const char* path = !use_graph_runtime ? "off" : prefer_in_tree ? "on, in tree" : "on, XNNPACK";
  xgr_delegate* delegate = NULL;
  xgr_error error;
  if (xgr_test_delegate_init(payload, use_graph_runtime, &(xgr_delegate_options){.thread_count = thread_count},
                             &delegate, &error) != XGR_OK) {
    fail_msg("%s: %s", path, error.message);
  }
  xgr_delegate_info info = {.struct_size = sizeof info};
  assert_int_equal(xgr_delegate_get_info(delegate, &info, NULL), XGR_OK);
  if (info.uses_graph_runtime != (use_graph_runtime || listed->needs_graph_runtime)) {
    fail_msg("%s: it took the wrong path, as %s", path, info.reason);
  }
  /* From the smallest shapes up to the bounds, and down again. */
  for (size_t i = listed->count; i-- > 0;) {
    run_call(delegate, &listed->calls[i], path);
  }
  for (size_t i = 0; i < listed->count; i++) {
    run_call(delegate, &listed->calls[i], path);
  }
  xgr_delegate_destroy(delegate);
}

static void gives_pytorchs_results_on_every_path(void** name) {
  xgr_region region = {0};
  const listed_case* listed = read_case(*name, &region);
  const xgr_test_file payload = xgr_test_payload(*name);
  run_case(listed, payload, false, true, 1);
  run_case(listed, payload, false, true, 2);
  run_case(listed, payload, true, false, 2);
  run_case(listed, payload, true, true, 1);
  free(payload.data);
  xgr_region_free(&region);
}

static void the_payloads_have_every_tag(void** state) {
  (void)state;
  bool is_used[XGR_TAG_LIMIT] = {false};
  for (size_t i = 0; i < name_count; i++) {
    const xgr_test_file file = xgr_test_payload(names[i]);
    xgr_region region = {0};
    xgr_payload payload;
    assert_int_equal(
        xgr_payload_parse(&(xgr_delegate_call){.payload = {file.data, file.size}}, &region, &payload, NULL), XGR_OK);
    for (uint32_t node = 0; node < payload.node_count; node++) {
      is_used[payload.nodes[node].tag] = true;
    }
    xgr_region_free(&region);
    free(file.data);
  }
#define XGR_TAG(tag, name, ...) assert_true(is_used[XGR_TAG_##name]);
#include "flatbuffer/xnnpack/tags.inc"
}

int main(void) {
  glob_t found;
  if (glob(CALLS_DIR "/*.txt", 0, NULL, &found) != 0 || found.gl_pathc >= MAX_CASES) {
    return 1;
  }
  static struct CMUnitTest tests[MAX_CASES];
  for (; name_count < found.gl_pathc; name_count++) {
    const char* file = strrchr(found.gl_pathv[name_count], '/') + 1;
    char* name = names[name_count];
    snprintf(name, NAME_SIZE, "%.*s", (int)strcspn(file, "."), file);
    tests[name_count] =
        (struct CMUnitTest){.name = name, .test_func = gives_pytorchs_results_on_every_path, .initial_state = name};
  }
  globfree(&found);
  tests[name_count] = (struct CMUnitTest)cmocka_unit_test(the_payloads_have_every_tag);
  return _cmocka_run_group_tests("payloads", tests, name_count + 1, NULL, NULL);
}
