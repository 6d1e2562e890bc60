/* Runs the cases that generate.py wrote: each is planned as it says, and matches PyTorch however it is planned. */
#define _POSIX_C_SOURCE 200809L

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "xgr/inspect.h"

enum { MOST_TENSORS = 12 };

typedef struct trial {
  xgr_program* program;
  xgr_instance* instance;
  const xgr_method* method;
  size_t failures;
  xgr_error error;
} trial;

/* Gives the outputs of the method `NAME:part`. False if there is none such. */
static bool read_part(trial* t, const char* part, xgr_tensor* out_tensors) {
  char name[128];
  const xgr_method* method = NULL;
  (void)snprintf(name, sizeof name, "%s:%s", xgr_method_name(t->method), part);
  if (xgr_program_find_method(t->program, name, &method, NULL) != XGR_OK) {
    return false;
  }
  xgr_expect_ok(xgr_instance_run(t->instance, method, NULL, 0, &t->error), &t->error);
  assert_in_range(xgr_method_output_count(method), 1, MOST_TENSORS);
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    xgr_expect_ok(xgr_instance_output(t->instance, method, i, &out_tensors[i], &t->error), &t->error);
  }
  return true;
}

static bool has_step(const xgr_method* method, const char* name) {
  for (size_t i = 0; i < xgr_method_step_count(method); i++) {
    xgr_step_info step = {.struct_size = sizeof step};
    assert_int_equal(xgr_method_step_info(method, i, &step, NULL), XGR_OK);
    assert_non_null(step.exported);
    const char* kernel = strcmp(step.kernel, "gemm_f16") == 0 ? "gemm_narrow" : step.kernel; /* Arm's, on its panels. */
    if (strcmp(step.op, name) == 0 || strcmp(kernel, name) == 0) {
      return true;
    }
  }
  return false;
}

static void check_steps(trial* t) {
  xgr_tensor text = {0};
  char words[128];
  assert_true(read_part(t, "steps", &text));
  (void)snprintf(words, sizeof words, "%.*s", (int)text.size, (const char*)text.data);
  char* rest = NULL;
  for (const char* word = strtok_r(words, " ", &rest); word != NULL; word = strtok_r(NULL, " ", &rest)) {
    if (has_step(t->method, word + (*word == '-')) == (*word == '-')) {
      print_error("%s: the plan does not meet \"%s\"\n", xgr_method_name(t->method), word);
      t->failures++;
    }
  }
}

static void compare(trial* t, const xgr_tensor* got, const xgr_tensor* expected, double tolerance) {
  assert_true(got->dtype == XGR_FLOAT32 && got->rank == expected->rank);
  assert_memory_equal(got->dims, expected->dims, got->rank * sizeof *got->dims);
  const float* ours = got->data;
  const float* theirs = expected->data;
  double largest = 0;
  for (size_t i = 0; i < got->size / sizeof(float); i++) {
    largest = isfinite(theirs[i]) ? fmax(largest, fabsf(theirs[i])) : largest;
  }
  for (size_t i = 0; i < got->size / sizeof(float); i++) {
    if (!(fabsf(ours[i] - theirs[i]) <= tolerance * largest) && !(isnan(ours[i]) && isnan(theirs[i]))) {
      print_error("%s: element %zu is %g, not %g\n", xgr_method_name(t->method), i, ours[i], theirs[i]);
      t->failures++;
      return;
    }
  }
}

static void check_calls(trial* t) {
  xgr_tensor tolerance = {0};
  xgr_tensor tensors[MOST_TENSORS];
  char call[] = "0";
  const size_t input_count = xgr_method_input_count(t->method);
  assert_true(read_part(t, "tolerance", &tolerance));
  for (; read_part(t, call, tensors); call[0]++) {
    xgr_expect_ok(xgr_instance_run(t->instance, t->method, tensors, input_count, &t->error), &t->error);
    for (size_t i = 0; i < xgr_method_output_count(t->method); i++) {
      xgr_tensor got;
      xgr_expect_ok(xgr_instance_output(t->instance, t->method, i, &got, &t->error), &t->error);
      compare(t, &got, &tensors[input_count + i], *(const double*)tolerance.data);
    }
  }
  assert_true(call[0] > '0');
}

static void check_families(const char* key, bool value, size_t threads, void (*check)(trial*)) {
  const xgr_option option = {.key = key, .type = XGR_OPTION_BOOL, .number = value};
  const xgr_program_options options = {.struct_size = sizeof options, .options = &option, .option_count = 1};
  const xgr_instance_options threaded = {.struct_size = sizeof threaded, .thread_count = threads};
  trial t = {0};
  glob_t files;
  assert_int_equal(glob(XGR_FIXTURES_DIR "/patterns/*.pte", 0, NULL, &files), 0);
  for (size_t file = 0; file < files.gl_pathc; file++) {
    xgr_expect_ok(xgr_program_load_file(files.gl_pathv[file], &options, &t.program, &t.error), &t.error);
    xgr_expect_ok(xgr_instance_create(t.program, &threaded, &t.instance, &t.error), &t.error);
    for (size_t i = 0; (t.method = xgr_program_method(t.program, i)) != NULL; i++) {
      if (strchr(xgr_method_name(t.method), ':') == NULL) {
        check(&t);
      }
    }
    xgr_instance_destroy(t.instance);
    xgr_program_destroy(t.program);
  }
  globfree(&files);
  assert_int_equal(t.failures, 0);
}

static void patterns_fuse_and_near_misses_do_not(void** state) {
  (void)state;
  check_families("force_in_tree_kernel", true, 1, check_steps);
}

static void fused_results_match_pytorch(void** state) {
  (void)state;
  check_families("force_in_tree_kernel", true, 1, check_calls);
  check_families("force_in_tree_kernel", true, 3, check_calls);
}

static void other_results_match_pytorch(void** state) {
  (void)state;
  check_families("prefer_in_tree_kernel", true, 2, check_calls);
  check_families("prefer_in_tree_kernel", false, 2, check_calls);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(patterns_fuse_and_near_misses_do_not),
      cmocka_unit_test(fused_results_match_pytorch),
      cmocka_unit_test(other_results_match_pytorch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
