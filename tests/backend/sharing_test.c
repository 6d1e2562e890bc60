/* What delegates share: arenas, threads and packed weights. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/delegate/delegate.h"
#include "support/payload.h"

static xgr_delegate* load(const char* name, bool use_graph_runtime, xgr_delegate_options options) {
  const xgr_test_file payload = xgr_test_payload(name);
  xgr_delegate* delegate = NULL;
  options.struct_size = sizeof options;
  assert_int_equal(xgr_test_delegate_init(payload, use_graph_runtime, &options, &delegate, NULL), XGR_OK);
  free(payload.data);
  return delegate;
}

static bool share_an_arena(int64_t mode, const void* first_model, const void* second_model) {
  const xgr_option spec = {"workspace_sharing_mode", XGR_OPTION_INT, mode, NULL, NULL};
  xgr_delegate* a = load("plain_negate", true,
                         (xgr_delegate_options){.runtime_specs = &spec, .runtime_spec_count = 1, .model = first_model});
  xgr_delegate* b =
      load("plain_negate", false,
           (xgr_delegate_options){.runtime_specs = &spec, .runtime_spec_count = 1, .model = second_model});
  const bool share = a->workspace == b->workspace;
  xgr_delegate_destroy(a);
  xgr_delegate_destroy(b);
  return share;
}

static void the_sharing_mode_decides_who_shares_an_arena(void** state) {
  (void)state;
  static const char models[2];
  assert_false(share_an_arena(0, models, models));
  assert_true(share_an_arena(1, models, models));
  assert_false(share_an_arena(1, models, models + 1));
  assert_true(share_an_arena(2, models, models + 1));
}

static void* load_and_negate(void* use_graph_runtime) {
  bool is_right = true;
  for (int round = 0; round < 50; round++) {
    xgr_delegate* delegate = load("plain_negate", use_graph_runtime != NULL,
                                  (xgr_delegate_options){.thread_count = 2, .shares_threads = true});
    float input[] = {(float)round, 2};
    float output[2] = {0};
    const xgr_argument arguments[] = {{0},
                                      {XGR_FLOAT32, 1, (int64_t[]){2}, NULL, input, sizeof input},
                                      {0},
                                      {XGR_FLOAT32, 1, (int64_t[]){2}, NULL, output, sizeof output}};
    is_right = is_right && xgr_delegate_execute(delegate, arguments, 4, NULL) == XGR_OK && output[0] == -input[0] &&
               output[1] == -2;
    xgr_delegate_destroy(delegate);
  }
  return is_right ? NULL : "wrong";
}

static void threads_load_run_and_destroy_over_one_arena_and_pool(void** state) {
  (void)state;
  pthread_t threads[4];
  for (size_t i = 0; i < 4; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, load_and_negate, i % 2 == 0 ? threads : NULL), 0);
  }
  for (size_t i = 0; i < 4; i++) {
    void* failure = NULL;
    assert_int_equal(pthread_join(threads[i], &failure), 0);
    assert_null(failure);
  }
}

static void cached_weights_are_packed_once_and_saved_on_request(void** state) {
  (void)state;
  char path[] = "/tmp/xgr-weights-XXXXXX";
  close(mkstemp(path));
  const xgr_option specs[] = {{"packed_cache_path", XGR_OPTION_STRING, 0, path, NULL},
                              {"weight_cache_enabled", XGR_OPTION_BOOL, 1, NULL, NULL}};
  const xgr_option save = {"save_weight_cache_on_disk", XGR_OPTION_BOOL, 1, NULL, NULL};
  for (int on = 0; on < 2; on++) {
    struct stat facts;
    assert_int_equal(truncate(path, 0), 0);
    xgr_delegate* uncached =
        load("equal_weights_other_scales", on, (xgr_delegate_options){.runtime_specs = specs, .runtime_spec_count = 1});
    assert_int_equal(xgr_backend_set_options(&save, 1, NULL), XGR_OK);
    assert_true(stat(path, &facts) == 0 && facts.st_size == 0);
    const size_t size = xgr_weight_store_size(uncached->weights->weights);
    xgr_delegate* a =
        load("equal_weights_other_scales", on, (xgr_delegate_options){.runtime_specs = specs, .runtime_spec_count = 2});
    xgr_delegate* b =
        load("equal_weights_other_scales", on, (xgr_delegate_options){.runtime_specs = specs, .runtime_spec_count = 2});
    assert_ptr_equal(a->weights, b->weights);
    assert_int_equal(xgr_weight_store_size(b->weights->weights), size);
    assert_int_equal(xgr_backend_set_options(&save, 1, NULL), XGR_OK);
    assert_true(stat(path, &facts) == 0 && (size_t)facts.st_size > size);
    xgr_delegate_destroy(uncached);
    xgr_delegate_destroy(a);
    xgr_delegate_destroy(b);
  }
  unlink(path);
}

static void the_process_wide_path_is_kept_but_not_used(void** state) {
  (void)state;
  const xgr_option path = {"packed_cache_path", XGR_OPTION_STRING, 0, "weights.bin", NULL};
  const xgr_option mode = {"workspace_sharing_mode", XGR_OPTION_INT, 3, NULL, NULL};
  xgr_option read;
  assert_int_equal(xgr_backend_set_options((xgr_option[]){mode, path}, 2, NULL), XGR_INVALID_ARGUMENT);
  assert_int_equal(xgr_backend_get_option("packed_cache_path", &read, NULL), XGR_OK);
  assert_string_equal(read.string, "weights.bin");
  assert_string_equal(xgr_settings_of_process().packed_cache_path, "");
  assert_int_equal(xgr_settings_of_process().workspace_sharing_mode, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_sharing_mode_decides_who_shares_an_arena),
      cmocka_unit_test(threads_load_run_and_destroy_over_one_arena_and_pool),
      cmocka_unit_test(cached_weights_are_packed_once_and_saved_on_request),
      cmocka_unit_test(the_process_wide_path_is_kept_but_not_used),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
