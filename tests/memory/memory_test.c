#include <stdlib.h>
#include <string.h>

#include "memory/arena.h"
#include "memory/placement.h"
#include "memory/slabs.h"
#include "memory/spans.h"
#include "support/graphs.h"
#include "support/heap.h"

static xgr_placement place(xgr_interval* intervals, size_t count) {
  xgr_placement placement;
  assert_int_equal(xgr_place_intervals((xgr_allocator){0}, intervals, count, &placement, NULL), XGR_OK);
  return placement;
}

static void expect_apart(const xgr_interval* intervals, size_t count, xgr_placement placement) {
  for (size_t i = 0; i < count; i++) {
    const xgr_interval* a = &intervals[i];
    assert_true(a->offset % XGR_ALIGNMENT == 0 && a->offset + a->size + XGR_OVERREAD <= placement.size);
    for (size_t k = i + 1; k < count && intervals[k].first_step <= a->last_step; k++) {
      const xgr_interval* b = &intervals[k];
      if (a->offset < b->offset + b->size + XGR_OVERREAD && b->offset < a->offset + a->size + XGR_OVERREAD) {
        fail_msg("buffers %zu and %zu overlap", i, k);
      }
    }
  }
}

static size_t most_live(const xgr_interval* intervals, size_t count) {
  size_t most = 0;
  for (uint32_t step = 0; step <= intervals[count - 1].first_step; step++) {
    size_t live = 0;
    for (size_t i = 0; i < count; i++) {
      live += intervals[i].first_step <= step && step <= intervals[i].last_step
                  ? (intervals[i].size + 16 + 63) / 64 * 64
                  : 0;
    }
    most = xgr_max_size(most, live);
  }
  return most;
}

static void live_buffers_never_overlap(void** state) {
  (void)state;
  for (uint64_t seed = 0; seed < 200; seed++) {
    uint64_t random = seed;
    xgr_interval intervals[150];
    const size_t count = 1 + xgr_test_random(&random, XGR_COUNT_OF(intervals));
    uint32_t step = 0;
    for (size_t i = 0; i < count; i++) {
      step += xgr_test_random(&random, 2);
      const uint32_t length = xgr_test_random(&random, seed % 2 == 0 ? 4 : 60);
      intervals[i] =
          (xgr_interval){.size = 1 + xgr_test_random(&random, 5000), .first_step = step, .last_step = step + length};
    }
    const xgr_placement placement = place(intervals, count);
    expect_apart(intervals, count, placement);
    assert_int_equal(placement.lower_bound, most_live(intervals, count));
    assert_in_range(placement.size, placement.lower_bound, placement.lower_bound * 3 / 2);
  }
}

static void buffers_that_are_all_live_together_are_stacked_without_quadratic_work(void** state) {
  (void)state;
  enum { COUNT = 200000 };
  xgr_interval* intervals = calloc(COUNT, sizeof *intervals);
  for (uint32_t i = 0; i < COUNT; i++) {
    intervals[i] = (xgr_interval){.size = 48, .first_step = i, .last_step = COUNT};
  }
  assert_int_equal(place(intervals, COUNT).size, COUNT * 64);
  for (size_t i = 0; i < COUNT; i++) {
    assert_int_equal(intervals[i].offset, i * 64);
  }
  free(intervals);
}

static void an_arena_grows_only_when_it_must_and_survives_failing_to(void** state) {
  (void)state;
  xgr_test_heap heap = {.fail_at = 2};
  xgr_arena arena = {.allocator = xgr_test_allocator(&heap)};
  xgr_error error;
  xgr_expect_ok(xgr_arena_reserve(&arena, 1000, &error), &error);
  xgr_expect_ok(xgr_arena_reserve(&arena, 10, &error), &error);
  xgr_expect_refusal(xgr_arena_reserve(&arena, 1001, &error), &error, XGR_OUT_OF_MEMORY, "1001 bytes");
  xgr_expect_ok(xgr_arena_reserve(&arena, 1001, &error), &error);
  assert_int_equal((uintptr_t)xgr_arena_at(&arena, 0) % XGR_ALIGNMENT, 0);
  memset(xgr_arena_at(&arena, 0), 0, 1001 + XGR_OVERREAD);
  xgr_arena_free(&arena);
  assert_int_equal(heap.live_blocks, 0);
}

static const void* insert(xgr_weight_store* store, xgr_digest key, xgr_region* holder) {
  xgr_block block = {0};
  const void* data = NULL;
  assert_true(xgr_block_reserve(xgr_weight_store_allocator(store), &block, 100));
  assert_int_equal(xgr_weight_store_insert(store, key, &block, holder, &data, NULL), XGR_OK);
  return data;
}

static void packed_weights_exist_once_and_go_with_their_last_holder(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  xgr_region first = {0};
  xgr_region second = {0};
  xgr_weight_store* store = NULL;
  assert_int_equal(xgr_weight_store_create(xgr_test_allocator(&heap), true, &store, NULL), XGR_OK);
  assert_ptr_equal(insert(store, (xgr_digest){1, 1}, &first), insert(store, (xgr_digest){1, 1}, &second));
  insert(store, (xgr_digest){2, 1}, &first);
  assert_int_equal(xgr_weight_store_size(store), 200);
  xgr_region_free(&first);
  assert_int_equal(xgr_weight_store_size(store), 100);
  const void* data = store;
  assert_int_equal(xgr_weight_store_find(store, (xgr_digest){2, 1}, &second, &data, NULL), XGR_OK);
  assert_null(data);
  xgr_weight_store_release(store);
  xgr_region_free(&second);
  assert_int_equal(heap.live_blocks, 0);
}

/* The sizes take in all three kinds of slab: a small model's, a shared one, and one for a very large block. */
static void blocks_in_slabs_keep_their_contents_while_others_come_and_go(void** state) {
  (void)state;
  static const size_t sizes[] = {1, 100, 70000, 3 << 20, 17 << 20};
  enum { BLOCKS = 8 };
  xgr_slabs slabs;
  xgr_slabs_init(&slabs);
  const xgr_allocator allocator = xgr_slabs_allocator(&slabs);
  uint8_t* blocks[BLOCKS] = {0};
  size_t held[BLOCKS] = {0};
  uint64_t random = 1;
  for (size_t turn = 0; turn < 60 + BLOCKS; turn++) {
    const size_t i = turn < 60 ? xgr_test_random(&random, BLOCKS) : turn - 60;
    const size_t size = turn < 60 ? sizes[xgr_test_random(&random, XGR_COUNT_OF(sizes))] : 0;
    assert_null(allocator.reallocate(allocator.context, blocks[i], SIZE_MAX - 8));
    assert_true(held[i] == 0 || (blocks[i][0] == i && blocks[i][held[i] - 1] == i));
    blocks[i] = allocator.reallocate(allocator.context, blocks[i], size);
    if (size > 0) {
      assert_int_equal((uintptr_t)blocks[i] % _Alignof(max_align_t), 0);
      assert_true(held[i] == 0 || blocks[i][xgr_min_size(held[i], size) - 1] == i);
      memset(blocks[i], (int)i, size);
    }
    held[i] = size;
  }
  assert_true(slabs.live_size == 0 && slabs.current == NULL);
  xgr_slabs_destroy(&slabs);
}

static void spans_overlap_exactly_where_a_byte_is_marked(void** state) {
  (void)state;
  uint64_t random = 5;
  for (size_t count = 0; count < 40; count++) {
    bool marked[256] = {false};
    xgr_span room[40];
    xgr_spans spans = {room, 0};
    for (size_t i = 0; i < count; i++) {
      const size_t size = xgr_test_random(&random, i % 8 == 7 ? 50 : 5);
      xgr_spans_add(&spans, memset(marked + xgr_test_random(&random, 200), true, size), size);
    }
    xgr_spans_sort(&spans);
    for (size_t at = 0; at < 250; at++) {
      for (size_t size = 0; size < 6; size++) {
        assert_int_equal(xgr_spans_overlap(&spans, marked + at, size), memchr(marked + at, true, size) != NULL);
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(live_buffers_never_overlap),
      cmocka_unit_test(buffers_that_are_all_live_together_are_stacked_without_quadratic_work),
      cmocka_unit_test(spans_overlap_exactly_where_a_byte_is_marked),
      cmocka_unit_test(an_arena_grows_only_when_it_must_and_survives_failing_to),
      cmocka_unit_test(packed_weights_exist_once_and_go_with_their_last_holder),
      cmocka_unit_test(blocks_in_slabs_keep_their_contents_while_others_come_and_go),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
