/* A cache that the target asks to store in float16. */
#include "core/floats.h"
#include "support/graphs.h"

enum { KEYS = 6, WIDTH = 16 };

/* Equal keys weigh the values alike, so the result is the mean of those so far. */
static void build_decoder(xgr_rig* rig) {
  xgr_emitter* e = xgr_rig_start(rig);
  const xgr_value_id row = xgr_rig_input(rig, XGR_FLOAT32, SHAPE(1, 1, 1, WIDTH));
  const xgr_value_id position = xgr_rig_input(rig, XGR_INT64, SHAPE(1));
  const xgr_array like = xgr_array_make(XGR_FLOAT32, SHAPE(1, 1, KEYS, WIDTH), NULL);
  xgr_state state = {0};
  assert_int_equal(xgr_graph_append_state(e->graph, &like, &state, NULL), XGR_OK);
  const xgr_value_id cache = xgr_emit(e, &xgr_op_update_slice, &(xgr_axis_params){2}, state.value, row, position);
  e->graph->states.items[0].update = cache;
  const xgr_value_id query = xgr_emit(e, &xgr_op_subtract, NULL, row, row);
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_attention, NULL, query, cache, cache, XGR_NO_VALUE, position));
}

static void a_cache_is_stored_and_read_as_float16(void** state) {
  (void)state;
  static uint16_t cache[KEYS * WIDTH];
  const xgr_block block = {.data = (uint8_t*)cache, .size = sizeof cache};
  xgr_rig rig = {.states = (const xgr_block*[]){&block}};
  build_decoder(&rig);
  xgr_rig_plan(&rig, (xgr_plan_options){.target = {.prefers_in_tree = true, .has_float16_caches = true}}, 1);
  assert_int_equal(xgr_graph_array(rig.plan->graph, rig.plan->graph->states.items[0].value)->dtype, XGR_FLOAT16);
  float sums[WIDTH] = {0};
  for (int64_t position = 0; position < KEYS; position++) {
    float row[WIDTH];
    float means[WIDTH];
    xgr_test_fill(row, WIDTH, (uint64_t)position + 1);
    const xgr_tensor inputs[] = {xgr_test_tensor(XGR_FLOAT32, SHAPE(1, 1, 1, WIDTH), row),
                                 xgr_test_tensor(XGR_INT64, SHAPE(1), &position)};
    xgr_rig_run(&rig, inputs, 2);
    for (size_t i = 0; i < WIDTH; i++) {
      assert_int_equal(cache[(size_t)position * WIDTH + i], xgr_to_float16(row[i]));
      sums[i] += xgr_from_float16(xgr_to_float16(row[i]));
      means[i] = sums[i] / (float)(position + 1);
    }
    xgr_expect_floats((xgr_tensor[]){xgr_rig_result(&rig, 0)}, means, WIDTH);
  }
  for (uint32_t s = 0; s < rig.plan->step_count; s++) {
    const xgr_array* made = xgr_graph_array(rig.plan->graph, rig.plan->steps[s].node->outputs[0]);
    assert_false(made->dtype == XGR_FLOAT32 && made->shape.dims[2] == KEYS);
  }
  xgr_rig_finish(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_cache_is_stored_and_read_as_float16)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
