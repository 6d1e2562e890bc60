#include <stdatomic.h>
#include <string.h>

#include "core/loop.h"
#include "support/graphs.h"
#include "support/heap.h"

static void messages_gain_context_and_lose_control_characters(void** state) {
  (void)state;
  xgr_error error;
  assert_int_equal(xgr_fail(&error, XGR_NOT_FOUND, "no %s", "a\x1b[2J\nb\xc2\x9b"), XGR_NOT_FOUND);
  xgr_error_prefix(&error, "input %d", 3);
  assert_string_equal(error.message, "input 3: no a?[2J?b??");
  assert_int_equal(xgr_fail(NULL, XGR_BUSY, "unseen"), XGR_BUSY);
  assert_string_equal(xgr_status_name((xgr_status)99), "unknown status");
}

static void sizes_that_overflow_are_not_allocated(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  xgr_block block = {0};
  assert_null(xgr_allocate(xgr_test_allocator(&heap), SIZE_MAX / 2, 3));
  assert_false(xgr_block_reserve(xgr_test_allocator(&heap), &block, SIZE_MAX - 8));
  assert_int_equal(heap.allocations, 0);
  assert_false(xgr_range_fits(8, UINT64_MAX - 4, 16));
}

static void count_call(void* object) { ++*(int*)object; }

static void a_region_frees_everything_and_runs_its_cleanups(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  xgr_region region = {.allocator = xgr_test_allocator(&heap)};
  int cleanups = 0;
  for (size_t size = 0; size < 100000; size = 2 * size + 1) {
    uint8_t* tensor = xgr_region_allocate_tensor(&region, size);
    assert_int_equal((uintptr_t)tensor % XGR_ALIGNMENT, 0);
    assert_int_equal(tensor[size + XGR_OVERREAD - 1], 0);
    memset(tensor, 1, size + XGR_OVERREAD);
  }
  assert_true(xgr_region_defer(&region, count_call, &cleanups));
  xgr_region_free(&region);
  assert_int_equal(cleanups, 1);
  assert_int_equal(heap.live_blocks, 0);
}

static void sized_structs_may_be_older_or_newer_than_ours(void** state) {
  (void)state;
  struct ours {
    size_t struct_size, a, b;
  } ours;
  size_t theirs[4] = {2 * sizeof(size_t), 7, 8, 9};
  xgr_error error;
  xgr_expect_ok(xgr_read_sized(theirs, &ours, sizeof ours, "thing", &error), &error);
  assert_true(ours.a == 7 && ours.b == 0);
  theirs[0] = sizeof theirs;
  xgr_expect_refusal(xgr_read_sized(theirs, &ours, sizeof ours, "thing", &error), &error, XGR_UNSUPPORTED, "thing");
  theirs[3] = 0;
  xgr_expect_ok(xgr_read_sized(theirs, &ours, sizeof ours, "thing", &error), &error);
  theirs[0] = 0;
  xgr_expect_refusal(xgr_read_sized(theirs, &ours, sizeof ours, "thing", &error), &error, XGR_INVALID_ARGUMENT,
                     "struct_size");
}

static void broadcasting_learns_what_it_can_of_unknown_dims(void** state) {
  (void)state;
  xgr_shape shape;
  xgr_error error;
  xgr_expect_ok(xgr_shape_broadcast(SHAPE(-1, 1, -1, 0), SHAPE(5, 1, -1, 3, 1), &shape, &error), &error);
  assert_string_equal(xgr_shape_text(&shape).text, "[5,?,?,3,0]");
  xgr_expect_refusal(xgr_shape_broadcast(SHAPE(2, 3), SHAPE(4), &shape, &error), &error, XGR_INVALID_ARGUMENT,
                     "[2,3] and [4]");
}

static void shapes_are_accepted_at_the_limits_and_refused_past_them(void** state) {
  (void)state;
  int64_t dims[XGR_MAX_RANK + 1] = {XGR_MAX_DIM};
  xgr_shape shape;
  assert_int_equal(xgr_shape_from_dims(dims, XGR_MAX_RANK, &shape, NULL), XGR_OK);
  assert_int_equal(xgr_shape_from_dims(dims, XGR_MAX_RANK + 1, &shape, NULL), XGR_LIMIT_EXCEEDED);
  dims[0]++;
  assert_int_equal(xgr_shape_from_dims(dims, 1, &shape, NULL), XGR_LIMIT_EXCEEDED);
  xgr_array array = xgr_array_make(XGR_FLOAT32, SHAPE(XGR_MAX_TENSOR_SIZE / 4096, 1024), NULL);
  assert_int_equal(xgr_array_check_limits(&array, NULL), XGR_OK);
  array.shape.dims[0]++;
  assert_int_equal(xgr_array_check_limits(&array, NULL), XGR_LIMIT_EXCEEDED);
}

static void a_table_finds_what_was_put_and_nothing_else(void** state) {
  (void)state;
  xgr_table table = {0};
  for (int64_t i = 0; i < 2000; i++) {
    xgr_digest key = {0};
    xgr_digest_add_int(&key, i);
    size_t index = 0;
    assert_false(xgr_table_find(&table, key, &index));
    assert_true(xgr_table_put(&table, key, (size_t)i));
  }
  for (int64_t i = 0; i < 2000; i++) {
    xgr_digest key = {0};
    xgr_digest_add_int(&key, i);
    size_t index = 0;
    assert_true(xgr_table_find(&table, key, &index) && index == (size_t)i);
  }
  xgr_table_free(&table);
}

static void a_loop_visits_any_range_of_a_broadcast_in_order(void** state) {
  (void)state;
  const xgr_array full = xgr_array_make(XGR_FLOAT32, SHAPE(2, 3, 1, 5), NULL);
  const xgr_array column = xgr_array_make(XGR_FLOAT32, SHAPE(3, 1, 1), NULL);
  xgr_loop loop;
  xgr_loop_init(&loop, &full.shape, (const xgr_array*[]){&full, &column}, 2);
  for (size_t begin = 0; begin < 27; begin++) {
    int64_t next = (int64_t)begin;
    for (xgr_cursor at = xgr_loop_start(&loop, begin, 27); at.count > 0; xgr_loop_advance(&loop, &at)) {
      assert_int_equal(at.offsets[0], next);
      assert_int_equal(at.offsets[1], next / 5 % 3);
      next += (int64_t)at.count;
    }
    assert_int_equal(next, 27);
  }
}

static void tally(const void* context, size_t thread, size_t begin, size_t end) {
  atomic_int* counts = *(atomic_int* const*)context;
  for (size_t i = begin; i < end; i++) {
    counts[i] += thread < 3 ? 1 : 100;
  }
}

static void a_parallel_loop_covers_each_item_once(void** state) {
  (void)state;
  static atomic_int counts[1001];
  atomic_int* pointer = counts;
  pthreadpool_t pool = NULL;
  assert_int_equal(xgr_pool_create(XGR_MAX_THREADS + 1, &pool, NULL), XGR_LIMIT_EXCEEDED);
  assert_int_equal(xgr_pool_create(3, &pool, NULL), XGR_OK);
  xgr_parallel_for(pool, XGR_COUNT_OF(counts), 100000, tally, &pointer);
  xgr_pool_destroy(pool);
  for (size_t i = 0; i < XGR_COUNT_OF(counts); i++) {
    assert_int_equal(counts[i], 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(messages_gain_context_and_lose_control_characters),
      cmocka_unit_test(sizes_that_overflow_are_not_allocated),
      cmocka_unit_test(a_region_frees_everything_and_runs_its_cleanups),
      cmocka_unit_test(sized_structs_may_be_older_or_newer_than_ours),
      cmocka_unit_test(broadcasting_learns_what_it_can_of_unknown_dims),
      cmocka_unit_test(shapes_are_accepted_at_the_limits_and_refused_past_them),
      cmocka_unit_test(a_table_finds_what_was_put_and_nothing_else),
      cmocka_unit_test(a_loop_visits_any_range_of_a_broadcast_in_order),
      cmocka_unit_test(a_parallel_loop_covers_each_item_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
