#include <string.h>

#include "executor/internals.h"
#include "support/graphs.h"
#include "support/guard.h"
#include "support/heap.h"

/* The row sums of -x, and -x transposed. */
static void plan_negation(xgr_rig* rig, bool prefer_in_tree_kernel) {
  xgr_emitter* e = xgr_rig_start(rig);
  const xgr_value_id negated =
      xgr_emit(e, &xgr_op_negate, NULL, xgr_rig_input(rig, XGR_FLOAT32, SHAPE(XGR_UNKNOWN, 2)));
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(1)}, negated));
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_transpose, &(xgr_axes_params){INTS(1, 0)}, negated));
  xgr_rig_plan(rig, (xgr_plan_options){.target.prefers_in_tree = prefer_in_tree_kernel}, 2);
}

static void run_rows(xgr_rig* rig, int64_t rows) {
  const xgr_shape* shape = SHAPE(rows, 2);
  const xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, shape, (float[]){1, 2, 3, 4, 5, 6});
  xgr_rig_run(rig, &input, 1);
  const xgr_tensor sums = xgr_rig_result(rig, 0);
  xgr_expect_floats(&sums, (float[]){-3, -7, -11}, (size_t)rows);
}

static void a_repeat_run_plans_and_allocates_nothing(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  xgr_rig rig = {.allocator = xgr_test_allocator(&heap)};
  plan_negation(&rig, false);
  run_rows(&rig, 3);
  const size_t allocations = heap.allocations;
  const xgr_executor_counters before = xgr_executor_count(rig.executor);
  run_rows(&rig, 3);
  assert_int_equal(heap.allocations, allocations);
  assert_int_equal(xgr_executor_count(rig.executor).step_reshapes, before.step_reshapes);
  assert_int_equal(xgr_executor_count(rig.executor).memory_plans, before.memory_plans);
  xgr_rig_finish(&rig);
  assert_int_equal(heap.live_blocks, 0);
}

static void memory_is_planned_again_only_when_something_outgrows_its_slot(void** state) {
  (void)state;
  xgr_rig rig = {0};
  plan_negation(&rig, false);
  const int64_t rows[] = {2, 1, 2, 3, 2, 0, 3};
  const uint64_t plans[] = {1, 1, 1, 2, 2};
  for (size_t i = 0; i < XGR_COUNT_OF(rows); i++) {
    run_rows(&rig, rows[i]);
    assert_true(i >= XGR_COUNT_OF(plans) || xgr_executor_count(rig.executor).memory_plans == plans[i]);
  }
  xgr_rig_finish(&rig);
}

static void buffers_that_end_at_a_page_are_never_read_past(void** state) {
  (void)state;
  xgr_rig rig = {0};
  plan_negation(&rig, false);
  const xgr_guarded in = xgr_guarded_create(24, XGR_GUARD_END);
  const xgr_guarded out = xgr_guarded_create(24, XGR_GUARD_END);
  memcpy(in.data, (float[]){1, 2, 3, 4, 5, 6}, 24);
  const xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, SHAPE(3, 2), in.data);
  xgr_expect_ok(xgr_executor_run(rig.executor, &input, 1, (xgr_buffer[]){{0}, {out.data, 24, NULL}}, 2, &rig.error),
                &rig.error);
  assert_memory_equal(out.data, ((float[]){-1, -3, -5, -2, -4, -6}), 24);
  xgr_guarded_destroy(in);
  xgr_guarded_destroy(out);
  xgr_rig_finish(&rig);
}

/* Memory tagging traps a read past a buffer even within its page, where no guard page can show it. */
static void xnnpack_gets_a_callers_memory_only_with_room_to_spare(void** state) {
  (void)state;
  static _Alignas(64) float memory[3][16] = {{1, 2, 3}, {10, 20, 30}};
  for (int in_tree = 0; in_tree < 2; in_tree++) {
    xgr_rig rig = {0};
    xgr_emitter* e = xgr_rig_start(&rig);
    const xgr_constant addend = {
        .type.dtype = XGR_FLOAT32, .shape = {1, {3}}, .bytes = {(uint8_t*)memory[1], 12}, .borrow = true};
    xgr_rig_output(&rig, xgr_emit(e, &xgr_op_add, NULL, xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(3)),
                                  xgr_emit_constant(e, &addend)));
    xgr_rig_plan(&rig, (xgr_plan_options){.target.prefers_in_tree = in_tree}, 1);
    const xgr_call* call = &rig.executor->steps[0].invocation.call;
    const bool over_reads = xgr_step_runner(&rig.plan->steps[0]) == XGR_RUNNER_XNNPACK;
    assert_true(over_reads || in_tree);
    for (size_t spare = XGR_OVERREAD - 1; spare <= XGR_OVERREAD; spare++) {
      const xgr_tensor input = {XGR_FLOAT32, 1, addend.shape.dims, NULL, memory[0], 12 + spare};
      xgr_expect_ok(
          xgr_executor_run(rig.executor, &input, 1, &(xgr_buffer){memory[2], 12 + spare, NULL}, 1, &rig.error),
          &rig.error);
      assert_memory_equal(memory[2], ((float[]){11, 22, 33}), 12);
      const bool is_in_place = !over_reads || spare == XGR_OVERREAD;
      assert_int_equal(call->inputs[0]->data == memory[0], is_in_place);
      assert_int_equal(call->outputs[0]->data == memory[2], is_in_place);
      assert_true(call->inputs[1]->data != memory[1] || !over_reads);
    }
    xgr_rig_finish(&rig);
  }
}

static void any_dim_order_is_accepted_and_an_output_may_overwrite_an_input(void** state) {
  (void)state;
  for (int prefer = 0; prefer < 2; prefer++) {
    xgr_rig rig = {0};
    plan_negation(&rig, prefer);
    float data[] = {1, 3, 5, 2, 4, 6};
    float sums[3];
    const uint8_t swapped[] = {1, 0};
    xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, SHAPE(3, 2), data);
    input.dim_order = swapped;
    const xgr_buffer outputs[] = {{sums, sizeof sums, NULL}, {data, sizeof data, swapped}};
    xgr_expect_ok(xgr_executor_run(rig.executor, &input, 1, outputs, 2, &rig.error), &rig.error);
    assert_memory_equal(sums, ((float[]){-3, -7, -11}), sizeof sums);
    assert_memory_equal(data, ((float[]){-1, -2, -3, -4, -5, -6}), sizeof data);
    xgr_rig_finish(&rig);
  }
}

static void an_output_can_be_the_next_input(void** state) {
  (void)state;
  xgr_rig rig = {0};
  plan_negation(&rig, true);
  run_rows(&rig, 2);
  const xgr_tensor transposed = xgr_rig_result(&rig, 1);
  xgr_rig_run(&rig, &transposed, 1);
  const xgr_tensor restored = xgr_rig_result(&rig, 1);
  xgr_expect_floats(&restored, (float[]){1, 2, 3, 4}, 4);
  xgr_rig_finish(&rig);
}

static void a_refused_run_names_its_fault_and_the_next_one_works(void** state) {
  (void)state;
  xgr_rig rig = {0};
  plan_negation(&rig, true);
  float data[6] = {0};
  xgr_error* error = &rig.error;
  xgr_tensor input = xgr_test_tensor(XGR_INT32, SHAPE(3, 2), data);
  xgr_expect_refusal(xgr_executor_run(rig.executor, &input, 1, NULL, 0, error), error, XGR_INVALID_ARGUMENT,
                     "input 0 is int32, but must be float32");
  input.dtype = XGR_FLOAT32;
  xgr_expect_refusal(xgr_executor_run(rig.executor, &input, 0, NULL, 0, error), error, XGR_INVALID_ARGUMENT,
                     "1 input is expected");
  xgr_expect_refusal(xgr_executor_run(rig.executor, &input, 1, (xgr_buffer[]){{data, 8, NULL}, {0}}, 2, error), error,
                     XGR_INVALID_ARGUMENT, "needs 12 bytes");
  xgr_expect_refusal(xgr_executor_output(rig.executor, 0, &input, error), error, XGR_INVALID_ARGUMENT,
                     "until a run has succeeded");
  input.size = 23;
  xgr_expect_refusal(xgr_executor_run(rig.executor, &input, 1, NULL, 0, error), error, XGR_INVALID_ARGUMENT,
                     "has 23 bytes");
  run_rows(&rig, 3);
  xgr_rig_finish(&rig);
}

/* -x[start:start + 2], where start is an input, or else the sum of a vector too long to be computed early. */
static void expect_moving_window(int64_t position_count, uint32_t stage_count) {
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_emit(e, &xgr_op_negate, NULL, xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(5)));
  const xgr_value_id positions = xgr_emit(e, &xgr_op_abs, NULL, xgr_rig_input(&rig, XGR_INT64, SHAPE(position_count)));
  const xgr_value_id start = xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0)}, positions);
  const xgr_slice_params window = {
      .axes = INTS(0), .starts = INTS(XGR_FROM_INPUT), .stops = INTS(2), .by_length = true};
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_square, NULL, xgr_emit(e, &xgr_op_slice, &window, x, start)));
  xgr_rig_plan(&rig, (xgr_plan_options){.target.prefers_in_tree = true}, 1);
  assert_int_equal(rig.plan->stage_count, stage_count);
  int64_t position[100] = {0};
  const xgr_tensor inputs[] = {xgr_test_tensor(XGR_FLOAT32, SHAPE(5), (float[]){1, 2, 3, 4, 5}),
                               xgr_test_tensor(XGR_INT64, SHAPE(position_count), position)};
  const float squares[] = {1, 4, 9, 16, 25};
  for (position[0] = 0; position[0] < 4; position[0]++) {
    xgr_rig_run(&rig, inputs, 2);
    const xgr_tensor result = xgr_rig_result(&rig, 0);
    xgr_expect_floats(&result, squares + position[0], 2);
    assert_int_equal(xgr_executor_count(rig.executor).step_reshapes, rig.plan->step_count);
  }
  xgr_expect_refusal(xgr_executor_run(rig.executor, inputs, 2, NULL, 0, &rig.error), &rig.error, XGR_INVALID_ARGUMENT,
                     "from index 4");
  xgr_rig_finish(&rig);
}

static void a_slice_that_moves_with_an_input_reshapes_nothing(void** state) {
  (void)state;
  expect_moving_window(1, 1);
}

static void a_size_that_is_computed_in_turn_starts_a_new_stage(void** state) {
  (void)state;
  expect_moving_window(100, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_repeat_run_plans_and_allocates_nothing),
      cmocka_unit_test(memory_is_planned_again_only_when_something_outgrows_its_slot),
      cmocka_unit_test(buffers_that_end_at_a_page_are_never_read_past),
      cmocka_unit_test(xnnpack_gets_a_callers_memory_only_with_room_to_spare),
      cmocka_unit_test(any_dim_order_is_accepted_and_an_output_may_overwrite_an_input),
      cmocka_unit_test(an_output_can_be_the_next_input),
      cmocka_unit_test(a_refused_run_names_its_fault_and_the_next_one_works),
      cmocka_unit_test(a_slice_that_moves_with_an_input_reshapes_nothing),
      cmocka_unit_test(a_size_that_is_computed_in_turn_starts_a_new_stage),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
