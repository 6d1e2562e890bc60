/* The contract of xgr/backend.h. Each test runs with use_graph_runtime off and on. */
#include <stdlib.h>
#include <string.h>

#include "support/heap.h"
#include "support/payload.h"

static bool off = false;
static bool on = true;

static xgr_delegate* load(const char* name, void** state, const xgr_delegate_options* options) {
  const xgr_test_file payload = xgr_test_payload(name);
  xgr_delegate* delegate = NULL;
  assert_int_equal(xgr_test_delegate_init(payload, *(bool*)*state, options, &delegate, NULL), XGR_OK);
  assert_int_equal(xgr_test_uses_graph_runtime(delegate), *(bool*)*state);
  free(payload.data);
  return delegate;
}

/* A call of plain_negate. */
typedef struct negation {
  float input[5], output[4];
  int64_t input_dims[1], output_dims[1];
  xgr_argument arguments[4];
} negation;

static void start_negation(negation* call, int64_t count) {
  *call = (negation){.input = {1, -2, 3, -4}, .input_dims = {count}};
  call->arguments[1] = (xgr_argument){XGR_FLOAT32, 1, call->input_dims, NULL, call->input, sizeof call->input};
  call->arguments[3] = (xgr_argument){XGR_FLOAT32, 1, call->output_dims, NULL, call->output, sizeof call->output};
}

static void check_negation(xgr_delegate* delegate) {
  negation call;
  start_negation(&call, 3);
  assert_int_equal(xgr_delegate_execute(delegate, call.arguments, 4, NULL), XGR_OK);
  assert_int_equal(call.output_dims[0], 3);
  assert_memory_equal(call.output, ((float[]){-1, 2, -3, 0}), sizeof call.output);
}

static void rank_0_stands_for_one_element(void** state) {
  xgr_delegate* delegate = load("plain_negate", state, NULL);
  negation call;
  start_negation(&call, 2);
  xgr_error error;
  call.arguments[3].rank = 0;
  call.arguments[3].dims = NULL;
  xgr_expect_refusal(xgr_delegate_execute(delegate, call.arguments, 4, &error), &error, XGR_INVALID_ARGUMENT, "rank 0");
  call.arguments[1] = (xgr_argument){XGR_FLOAT32, 0, NULL, NULL, &call.input[1], sizeof(float)};
  assert_int_equal(xgr_delegate_execute(delegate, call.arguments, 4, NULL), XGR_OK);
  assert_true(call.output[0] == 2);
  xgr_delegate_destroy(delegate);
}

static void refuse(xgr_delegate* delegate, negation* call, size_t count, const char* words) {
  xgr_error error;
  xgr_expect_refusal(xgr_delegate_execute(delegate, call->arguments, count, &error), &error, XGR_INVALID_ARGUMENT,
                     words);
  check_negation(delegate);
  start_negation(call, 4);
}

static void a_wrong_call_is_refused_and_the_next_one_works(void** state) {
  xgr_delegate* delegate = load("plain_negate", state, NULL);
  negation call;
  start_negation(&call, 5);
  refuse(delegate, &call, 4, "5");
  refuse(delegate, &call, 3, "uses argument 3");
  call.arguments[1].dtype = XGR_INT32;
  refuse(delegate, &call, 4, "argument 1: it is int32, but must be float32");
  call.arguments[3].rank = 2;
  refuse(delegate, &call, 4, "argument 3: it has rank 2");
  call.arguments[1].dim_order = (const uint8_t[]){1};
  refuse(delegate, &call, 4, "dim_order");
  call.arguments[1].capacity = 15;
  refuse(delegate, &call, 4, "15");
  call.arguments[3].capacity = 12;
  refuse(delegate, &call, 4, "12");
  call.arguments[3].capacity = 0;
  call.arguments[3].data = NULL;
  refuse(delegate, &call, 4, "16");
  xgr_delegate_destroy(delegate);
}

static void dims_follow_the_dim_order_unless_the_exporter_ignored_it(void** state) {
  xgr_delegate* delegate = load("plain_images", state, NULL);
  static const uint8_t channels_last[] = {0, 2, 3, 1};
  int64_t dims[4][4] = {{1, 3, 2, 4}, {1, 1, 2, 4}, {1, 3, 2, 4}, {1, 1, 2, 4}};
  float data[4][24] = {{1, 2, 3, 4, 5, 6}, {7, 8}};
  xgr_argument arguments[4];
  for (size_t i = 0; i < 4; i++) {
    arguments[i] = (xgr_argument){XGR_FLOAT32, 4, dims[i], channels_last, data[i], sizeof data[i]};
  }
  /* The second size fits the one-channel image's bounds both ways. */
  static const int64_t sizes[][2] = {{2, 4}, {1, 2}, {2, 3}};
  for (size_t call = 0; call < 3; call++) {
    memcpy(&dims[0][2], sizes[call], sizeof sizes[call]);
    memcpy(&dims[1][2], sizes[call], sizeof sizes[call]);
    assert_int_equal(xgr_delegate_execute(delegate, arguments, 4, NULL), XGR_OK);
    assert_memory_equal(dims[2], dims[0], 2 * sizeof dims[0]);
    assert_memory_equal(data[2], data[0], 2 * sizeof data[0]);
  }
  xgr_delegate_destroy(delegate);
}

static void inconsistent_shapes_never_reach_xnnpack(void** state) {
  xgr_delegate* delegate = load("dq_datatype", state, NULL);
  float data[2][12] = {{0}};
  const xgr_argument arguments[] = {{XGR_FLOAT32, 2, (int64_t[]){2, 5}, NULL, data[0], sizeof data[0]},
                                    {XGR_FLOAT32, 2, (int64_t[]){2, 3}, NULL, data[1], sizeof data[1]}};
  xgr_error error;
  xgr_expect_refusal(xgr_delegate_execute(delegate, arguments, 2, &error), &error, XGR_INVALID_ARGUMENT, "linear");
  xgr_delegate_destroy(delegate);
}

static void a_depthwise_convolution_takes_only_its_own_channel_count(void** state) {
  xgr_delegate* delegate = load("plain_depthwise", state, NULL);
  float data[2][2] = {{3, 5}};
  int64_t dims[2][4] = {{1, 1, 1, 2}};
  const xgr_argument arguments[] = {{XGR_FLOAT32, 4, dims[0], NULL, data[0], sizeof data[0]},
                                    {XGR_FLOAT32, 4, dims[1], NULL, data[1], sizeof data[1]}};
  assert_int_equal(xgr_delegate_execute(delegate, arguments, 2, NULL), XGR_OK);
  assert_true(data[1][0] == 3 && data[1][1] == 10);
  dims[0][3] = 1;
  xgr_error error;
  xgr_expect_refusal(xgr_delegate_execute(delegate, arguments, 2, &error), &error, XGR_INVALID_ARGUMENT, "input 0");
  xgr_delegate_destroy(delegate);
}

/* The header, the flatbuffer, and a constant region of three floats. */
static xgr_test_file put_behind_header(const char* name) {
  static const float constants[] = {0, 100, 200};
  const xgr_test_file flatbuffer = xgr_test_payload(name);
  const uint32_t places[] = {32, (uint32_t)flatbuffer.size, 32 + (uint32_t)flatbuffer.size, sizeof constants, 0};
  const xgr_test_file whole = {calloc(places[2] + sizeof constants, 1), places[2] + sizeof constants};
  memcpy(whole.data + 4, "XH00\x1e", 6);
  memcpy(whole.data + 10, places, sizeof places);
  memcpy(whole.data + places[0], flatbuffer.data, flatbuffer.size);
  memcpy(whole.data + places[2], constants, sizeof constants);
  free(flatbuffer.data);
  return whole;
}

/* `context` is the size to report. */
static xgr_status find_weight(void* context, const char* key, size_t key_size, const void** out_data,
                              size_t* out_size) {
  static const float weight[8] = {1, 2, 3, 4};
  *out_data = weight;
  *out_size = *(const size_t*)context;
  return key_size == strlen("weight") && memcmp(key, "weight", key_size) == 0 ? XGR_OK : XGR_NOT_FOUND;
}

static void constants_come_from_named_data_and_the_constant_region(void** state) {
  xgr_test_file payload = put_behind_header("plain_behind_header");
  const bool graph = *(bool*)*state;
  size_t size = 4 * sizeof(float);
  const xgr_delegate_options options = {.find_data = find_weight, .find_data_context = &size, .thread_count = 1};
  xgr_delegate* delegate = NULL;
  xgr_error error;
  assert_int_equal(xgr_test_delegate_init(payload, graph, &options, &delegate, NULL), XGR_OK);
  float data[2][2] = {{10, 1}};
  const xgr_argument arguments[] = {{XGR_FLOAT32, 2, (int64_t[]){1, 2}, NULL, data[0], sizeof data[0]},
                                    {XGR_FLOAT32, 2, (int64_t[]){1, 2}, NULL, data[1], sizeof data[1]}};
  assert_int_equal(xgr_delegate_execute(delegate, arguments, 2, NULL), XGR_OK);
  assert_true(data[1][0] == 112 && data[1][1] == 234);
  xgr_delegate_destroy(delegate);

  xgr_expect_refusal(xgr_test_delegate_init(payload, graph, NULL, &delegate, &error), &error, XGR_NOT_FOUND,
                     "'weight'");
  size--;
  xgr_expect_refusal(xgr_test_delegate_init(payload, graph, &options, &delegate, &error), &error, XGR_INVALID_MODEL,
                     "15");
  payload.size--;
  xgr_expect_refusal(xgr_test_delegate_init(payload, graph, &options, &delegate, &error), &error, XGR_INVALID_MODEL,
                     "constant region");
  assert_null(delegate);
  free(payload.data);
}

static xgr_status lend_weight(void* context, const char* key, size_t key_size, const void** out_data,
                              size_t* out_size) {
  (void)key;
  (void)key_size;
  *out_data = context;
  *out_size = 4 * sizeof(float);
  return XGR_OK;
}

static void wipe_weight(void* context, const void* data) {
  assert_ptr_equal(data, context);
  assert_true(*(const float*)data != 0); /* It comes only once. */
  memset(context, 0, 4 * sizeof(float));
}

static void check_named_data_is_given_back(void** state, bool is_early) {
  const xgr_test_file payload = put_behind_header("plain_behind_header");
  _Alignas(64) float weight[8] = {1, 2, 3, 4};
  const xgr_delegate_options options = {.find_data = lend_weight,
                                        .find_data_context = weight,
                                        .release_data = wipe_weight,
                                        .releases_data_early = is_early};
  xgr_delegate* delegate = NULL;
  assert_int_equal(xgr_test_delegate_init(payload, *(bool*)*state, &options, &delegate, NULL), XGR_OK);
  assert_true(weight[0] == 0);
  float data[2][2] = {{10, 1}};
  const xgr_argument arguments[] = {{XGR_FLOAT32, 2, (int64_t[]){1, 2}, NULL, data[0], sizeof data[0]},
                                    {XGR_FLOAT32, 2, (int64_t[]){1, 2}, NULL, data[1], sizeof data[1]}};
  assert_int_equal(xgr_delegate_execute(delegate, arguments, 2, NULL), XGR_OK);
  assert_true(data[1][0] == 112 && data[1][1] == 234);
  xgr_delegate_destroy(delegate);
  free(payload.data);
}

static void named_data_is_given_back_once_it_is_packed(void** state) {
  check_named_data_is_given_back(state, false);
  check_named_data_is_given_back(state, true);
}

static void a_repeat_call_allocates_nothing(void** state) {
  xgr_test_heap heap = {0};
  xgr_delegate* delegate = load("plain_negate", state, &(xgr_delegate_options){.allocator = xgr_test_allocator(&heap)});
  check_negation(delegate);
  const size_t before = heap.allocations;
  check_negation(delegate);
  assert_int_equal(heap.allocations, before);
  xgr_delegate_destroy(delegate);
  assert_int_equal(heap.live_blocks, 0);
}

static void any_failed_allocation_is_reported_without_a_leak(void** state) {
  const xgr_test_file payload = xgr_test_payload("padded_convolution");
  float data[2][32] = {{0}};
  const xgr_argument arguments[] = {{XGR_FLOAT32, 4, (int64_t[]){1, 2, 2, 2}, NULL, data[0], sizeof data[0]},
                                    {XGR_FLOAT32, 4, (int64_t[]){0, 0, 0, 0}, NULL, data[1], sizeof data[1]}};
  for (size_t failing = 1;; failing++) {
    xgr_test_heap heap = {.fail_at = failing};
    const xgr_delegate_options options = {.allocator = xgr_test_allocator(&heap), .thread_count = 1};
    xgr_delegate* delegate = NULL;
    xgr_status status = xgr_test_delegate_init(payload, *(bool*)*state, &options, &delegate, NULL);
    if (status == XGR_OK) {
      status = xgr_delegate_execute(delegate, arguments, 2, NULL);
      assert_true(status == XGR_OK || xgr_delegate_execute(delegate, arguments, 2, NULL) == XGR_OK);
    }
    xgr_delegate_destroy(delegate);
    assert_int_equal(heap.live_blocks, 0);
    assert_int_equal(status, heap.did_fail ? XGR_OUT_OF_MEMORY : XGR_OK);
    if (status == XGR_OK) {
      break;
    }
  }
  free(payload.data);
}

#define ON_BOTH_PATHS(test) \
  {#test " (off)", test, NULL, NULL, &off}, { #test " (on)", test, NULL, NULL, &on }

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_PATHS(rank_0_stands_for_one_element),
      ON_BOTH_PATHS(a_wrong_call_is_refused_and_the_next_one_works),
      ON_BOTH_PATHS(dims_follow_the_dim_order_unless_the_exporter_ignored_it),
      ON_BOTH_PATHS(inconsistent_shapes_never_reach_xnnpack),
      ON_BOTH_PATHS(a_depthwise_convolution_takes_only_its_own_channel_count),
      ON_BOTH_PATHS(constants_come_from_named_data_and_the_constant_region),
      ON_BOTH_PATHS(named_data_is_given_back_once_it_is_packed),
      ON_BOTH_PATHS(a_repeat_call_allocates_nothing),
      ON_BOTH_PATHS(any_failed_allocation_is_reported_without_a_leak),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
