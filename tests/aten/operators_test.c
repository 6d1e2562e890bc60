/* Runs the cases that generate.py wrote (see harness.py). An argument picks one family. */
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "flatbuffer/aten/aten.h"
#include "support/fixture.h"

enum { MOST_TENSORS = 32 };

/* Sums in another order, and rounding once where PyTorch rounds twice, differ by a few units in the last place. */
static double tolerance(xgr_dtype dtype) {
  return dtype == XGR_FLOAT64 ? 1e-12 : dtype == XGR_FLOAT32 ? 2e-5 : dtype == XGR_FLOAT16 ? 2e-3 : 1.6e-2;
}

static bool elements_match(const xgr_tensor* got, const xgr_tensor* expected, char* why, size_t why_size) {
  static const xgr_dtype parts[] = {
      [XGR_COMPLEX32] = XGR_FLOAT16, [XGR_COMPLEX64] = XGR_FLOAT32, [XGR_COMPLEX128] = XGR_FLOAT64};
  const xgr_dtype dtype = xgr_traits(got->dtype)->category == XGR_CLASS_COMPLEX ? parts[got->dtype] : got->dtype;
  const xgr_array ours = {.dtype = dtype, .data = (void*)got->data};
  const xgr_array theirs = {.dtype = dtype, .data = (void*)expected->data};
  for (int64_t i = 0; i < (int64_t)(got->size / xgr_dtype_size(dtype)); i++) {
    const double a = xgr_load_double(&ours, i);
    const double b = xgr_load_double(&theirs, i);
    const bool is_close =
        a == b || (isnan(a) && isnan(b)) || (isfinite(b) && fabs(a - b) <= tolerance(dtype) * (1 + fabs(b)));
    if (xgr_dtype_is_float(dtype) ? !is_close : xgr_load_int(&ours, i) != xgr_load_int(&theirs, i)) {
      (void)snprintf(why, why_size, "element %d is %.9g, not %.9g", (int)i, a, b);
      return false;
    }
  }
  return true;
}

static bool outputs_match(xgr_instance* instance, const xgr_method* method, const xgr_tensor* expected,
                          xgr_error* why) {
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    xgr_tensor got;
    xgr_expect_ok(xgr_instance_output(instance, method, i, &got, why), why);
    if (got.dtype != expected[i].dtype || got.rank != expected[i].rank ||
        memcmp(got.dims, expected[i].dims, got.rank * sizeof *got.dims) != 0) {
      (void)snprintf(why->message, sizeof why->message, "output %zu has another type or shape", i);
      return false;
    }
    if (!elements_match(&got, &expected[i], why->message, sizeof why->message)) {
      return false;
    }
  }
  return true;
}

/* `data` returns the inputs, the expected outputs, and the words of the refusal that is expected, if any. */
static bool passes(xgr_instance* instance, const xgr_method* method, const xgr_method* data, xgr_error* why) {
  xgr_tensor tensors[MOST_TENSORS] = {0};
  const size_t count = xgr_method_output_count(data);
  assert_in_range(count, 1, MOST_TENSORS);
  xgr_expect_ok(xgr_instance_run(instance, data, NULL, 0, why), why);
  for (size_t i = 0; i < count; i++) {
    xgr_expect_ok(xgr_instance_output(instance, data, i, &tensors[i], why), why);
  }
  const xgr_tensor* refusal = &tensors[count - 1];
  const size_t input_count = xgr_method_input_count(method);
  (void)snprintf(why->message, sizeof why->message, "it ran");
  const bool ran = xgr_instance_run(instance, method, tensors, input_count, why) == XGR_OK;
  if (refusal->size > 0) {
    return !ran && memmem(why->message, strlen(why->message), refusal->data, refusal->size) != NULL;
  }
  return ran && outputs_match(instance, method, tensors + input_count, why);
}

static size_t count_failures(const xgr_program* program) {
  xgr_error why;
  xgr_instance* instance = NULL;
  xgr_expect_ok(xgr_instance_create(program, NULL, &instance, &why), &why);
  size_t failures = 0;
  const xgr_method* data = NULL;
  for (size_t i = xgr_program_method_count(program); i-- > 0;) {
    const xgr_method* method = xgr_program_method(program, i);
    if (strstr(xgr_method_name(method), ":data") != NULL) {
      data = method;
    } else if (!passes(instance, method, data, &why)) {
      print_error("%s: %s\n", xgr_method_name(method), why.message);
      failures++;
    }
  }
  xgr_instance_destroy(instance);
  return failures;
}

static bool has_case(const xgr_program* program, const char* operator_name) {
  for (size_t i = 0; i < xgr_program_method_count(program); i++) {
    if (strcmp(strchr(xgr_method_name(xgr_program_method(program, i)), ' ') + 1, operator_name) == 0) {
      return true;
    }
  }
  return false;
}

typedef struct family {
  const char* path;
  const xgr_aten_operator* operators;
} family;

static void every_operator_has_cases_and_matches_pytorch(void** state) {
  const family* tested = *state;
  size_t failures = 0;
  for (int prefers = 0; prefers < 2; prefers++) {
    const xgr_option option = {"prefer_in_tree_kernel", XGR_OPTION_BOOL, prefers, NULL, NULL};
    const xgr_program_options options = {.struct_size = sizeof options, .options = &option, .option_count = 1};
    xgr_error error;
    xgr_program* program = NULL;
    xgr_expect_ok(xgr_program_load_file(tested->path, &options, &program, &error), &error);
    failures += count_failures(program);
    for (const xgr_aten_operator* row = tested->operators; prefers && row->name != NULL; row++) {
      if (!has_case(program, row->name)) {
        print_error("%s has no case\n", row->name);
        failures++;
      }
    }
    xgr_program_destroy(program);
  }
  assert_int_equal(failures, 0);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
#define XGR_ATEN_FAMILY(name)                                       \
  {#name, every_operator_has_cases_and_matches_pytorch, NULL, NULL, \
   &(family){XGR_FIXTURES_DIR "/aten/" #name ".pte", xgr_aten_##name##_operators}},
#include "flatbuffer/aten/families.inc"
  };
  if (argc > 1) {
    cmocka_set_test_filter(argv[1]);
  }
  return cmocka_run_group_tests(tests, NULL, NULL);
}
