/* A size that depends on data starts a new stage. That must cost its reshapes, and nothing else. */
#include "operators/compose/compose.h"
#include "support/graphs.h"

enum { ROWS = 1024, WIDTH = 4, FLAGS = 100, CACHE_SIZE = ROWS * WIDTH * sizeof(float) };

typedef struct model {
  xgr_rig rig;
  xgr_value_id row, position, flags, cache;
  xgr_block memory;
  const xgr_block* states[1];
  int64_t searches;
} model;

static xgr_emitter* start(model* m) {
  xgr_emitter* e = xgr_rig_start(&m->rig);
  m->row = xgr_rig_input(&m->rig, XGR_FLOAT32, SHAPE(1, WIDTH));
  m->position = xgr_rig_input(&m->rig, XGR_INT64, &(xgr_shape){0});
  m->flags = xgr_rig_input(&m->rig, XGR_BOOL, SHAPE(FLAGS));
  const xgr_array like = xgr_array_make(XGR_FLOAT32, SHAPE(ROWS, WIDTH), NULL);
  xgr_state state = {0};
  xgr_expect_ok(xgr_graph_append_state(e->graph, &like, &state, e->error), e->error);
  m->cache = state.value;
  return e;
}

/* x plus the sum of the places of the flags that are clear, in a new stage. Each search is of another length, or
 * they would be merged. */
static xgr_value_id plus_places(model* m, xgr_value_id x) {
  xgr_emitter* e = &m->rig.emitter;
  const xgr_value_id flags = xgr_emit_narrow(e, m->flags, 0, xgr_size_of(0), xgr_size_of(FLAGS - m->searches++));
  const xgr_value_id places = xgr_emit(e, &xgr_op_nonzero, NULL, xgr_emit(e, &xgr_op_logical_not, NULL, flags));
  const xgr_value_id sum =
      xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0, 1)}, xgr_emit_convert(e, places, XGR_FLOAT32));
  return xgr_emit(e, &xgr_op_add, NULL, x, sum);
}

static xgr_value_id write_row(model* m, xgr_value_id row) {
  xgr_emitter* e = &m->rig.emitter;
  const xgr_value_id update = xgr_emit(e, &xgr_op_update_slice, &(xgr_axis_params){0}, m->cache, row, m->position);
  return e->graph->states.items[0].update = update;
}

static xgr_value_id first_row(model* m, xgr_value_id x) {
  return xgr_emit_narrow(&m->rig.emitter, x, 0, xgr_size_of(0), xgr_size_of(1));
}

static void plan(model* m, xgr_value_id output, uint32_t stage_count) {
  xgr_rig* rig = &m->rig;
  xgr_rig_output(rig, output);
  assert_true(xgr_block_allocate_zeroed(rig->allocator, &m->memory, CACHE_SIZE));
  m->states[0] = &m->memory;
  rig->states = m->states;
  xgr_rig_plan(rig, (xgr_plan_options){.target.prefers_in_tree = true}, 1);
  assert_int_equal(rig->plan->stage_count, stage_count);
}

/* Gives a row of `number` for position 0, and clears the flags up to `last_clear`. */
static void expect_run(model* m, float number, int last_clear, float expected) {
  bool flags[FLAGS];
  for (int i = 0; i < FLAGS; i++) {
    flags[i] = i > last_clear;
  }
  const xgr_tensor inputs[] = {xgr_test_tensor(XGR_FLOAT32, SHAPE(1, WIDTH), (float[]){number, number, number, number}),
                               xgr_test_tensor(XGR_INT64, &(xgr_shape){0}, &(int64_t){0}),
                               xgr_test_tensor(XGR_BOOL, SHAPE(FLAGS), flags)};
  xgr_rig_run(&m->rig, inputs, XGR_COUNT_OF(inputs));
  const xgr_tensor result = xgr_rig_result(&m->rig, 0);
  xgr_expect_floats(&result, (float[]){expected, expected, expected, expected}, WIDTH);
}

static size_t working_size(const model* m) {
  const xgr_memory_info info = xgr_executor_memory(m->rig.executor);
  return info.arena_size + info.buffer_size;
}

static void finish(model* m) {
  xgr_rig_finish(&m->rig);
  xgr_block_free(m->rig.allocator, &m->memory);
}

static void a_cache_is_updated_in_place_in_any_stage(void** state) {
  (void)state;
  for (int is_late = 0; is_late < 2; is_late++) {
    model m = {0};
    start(&m);
    const xgr_value_id written = first_row(&m, write_row(&m, is_late ? plus_places(&m, m.row) : m.row));
    plan(&m, is_late ? written : plus_places(&m, written), 2);
    expect_run(&m, 10, 2, 13);
    expect_run(&m, 20, 3, 26);
    assert_true(xgr_executor_has_changed_state(m.rig.executor));
    assert_true(((const float*)m.memory.data)[0] == (is_late ? 26.0F : 20.0F));
    assert_true(working_size(&m) < CACHE_SIZE / 8);
    const uint64_t reshapes = xgr_executor_count(m.rig.executor).step_reshapes;
    expect_run(&m, 30, 3, 36);
    assert_int_equal(xgr_executor_count(m.rig.executor).step_reshapes, reshapes);
    finish(&m);
  }
}

static void old_contents_outlive_an_update_that_comes_before_their_reader(void** state) {
  (void)state;
  model m = {0};
  xgr_emitter* e = start(&m);
  const xgr_value_id old = first_row(&m, m.cache);
  const xgr_value_id written = first_row(&m, write_row(&m, plus_places(&m, m.row)));
  plan(&m, xgr_emit(e, &xgr_op_subtract, NULL, plus_places(&m, xgr_emit(e, &xgr_op_softmax, NULL, written)), old), 3);
  expect_run(&m, 10, 2, 3.25F);
  expect_run(&m, 20, 3, 6.25F - 13);
  expect_run(&m, 30, 0, 0.25F - 26);
  finish(&m);
}

static size_t working_size_of_layers(uint32_t count) {
  model m = {0};
  xgr_emitter* e = start(&m);
  xgr_value_id x = xgr_emit(e, &xgr_op_add, NULL, m.cache, m.row);
  for (uint32_t i = 0; i < count; i++) {
    x = plus_places(&m, xgr_emit_reversed(e, xgr_emit(e, &xgr_op_negate, NULL, x), 0));
  }
  plan(&m, xgr_emit(e, &xgr_op_max, &(xgr_reduce_params){.axes = INTS(0)}, x), 1 + count);
  expect_run(&m, 10, 2, 10);
  const size_t size = working_size(&m);
  finish(&m);
  return size;
}

static void values_that_cross_stages_share_their_memory(void** state) {
  (void)state;
  assert_true(working_size_of_layers(32) < working_size_of_layers(8) + CACHE_SIZE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_cache_is_updated_in_place_in_any_stage),
      cmocka_unit_test(old_contents_outlive_an_update_that_comes_before_their_reader),
      cmocka_unit_test(values_that_cross_stages_share_their_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
