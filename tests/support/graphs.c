#include "support/graphs.h"

#include <string.h>

uint32_t xgr_test_random(uint64_t* state, uint32_t below) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*state >> 33) % below;
}

void xgr_test_fill(float* values, size_t count, uint64_t seed) {
  for (size_t i = 0; i < count; i++) {
    values[i] = (float)xgr_test_random(&seed, 2001) / 1000 - 1;
  }
}

xgr_tensor xgr_test_tensor(xgr_dtype dtype, const xgr_shape* shape, const void* data) {
  return (xgr_tensor){dtype, shape->rank, shape->dims,
                      NULL,  data,        (size_t)xgr_shape_count(shape) * xgr_dtype_size(dtype)};
}

void xgr_expect_floats(const xgr_tensor* got, const float* expected, size_t count) {
  assert_int_equal(got->dtype, XGR_FLOAT32);
  assert_int_equal(got->size, count * sizeof(float));
  for (size_t i = 0; i < count; i++) {
    const float value = ((const float*)got->data)[i];
    if (!(fabsf(value - expected[i]) <= 1e-4F * (1 + fabsf(expected[i])))) {
      fail_msg("element %zu is %g, not %g", i, (double)value, (double)expected[i]);
    }
  }
}

static void collect(void* context, const char* piece, size_t size) {
  xgr_test_text* text = context;
  size = xgr_min_size(size, sizeof text->text - 1 - text->size);
  memcpy(text->text + text->size, piece, size);
  text->size += size;
  text->text[text->size] = 0;
}

xgr_writer xgr_test_writer(xgr_test_text* text) {
  *text = (xgr_test_text){0};
  return (xgr_writer){text, collect};
}

xgr_emitter* xgr_rig_start(xgr_rig* rig) {
  rig->emitter.error = &rig->error;
  xgr_expect_ok(xgr_graph_create(&rig->allocator, &rig->emitter.graph, &rig->error), &rig->error);
  return &rig->emitter;
}

xgr_value_id xgr_rig_input(xgr_rig* rig, xgr_dtype dtype, const xgr_shape* shape) {
  const xgr_port port = xgr_port_make(shape, true);
  xgr_value_id value = XGR_NO_VALUE;
  xgr_expect_ok(xgr_graph_append_input(rig->emitter.graph, (xgr_type){dtype, NULL}, &port, &value, &rig->error),
                &rig->error);
  return value;
}

xgr_value_id xgr_rig_constant(xgr_rig* rig, const xgr_shape* shape, uint64_t seed) {
  const xgr_array like = xgr_array_make(XGR_FLOAT32, shape, NULL);
  xgr_value_id value = XGR_NO_VALUE;
  void* data = NULL;
  xgr_expect_ok(xgr_graph_append_blank(rig->emitter.graph, &like, &value, &data, &rig->error), &rig->error);
  xgr_test_fill(data, (size_t)xgr_shape_count(shape), seed);
  return value;
}

void xgr_rig_output(xgr_rig* rig, xgr_value_id value) {
  xgr_expect_ok(rig->emitter.status, &rig->error);
  xgr_expect_ok(xgr_graph_add_output(rig->emitter.graph, value, &rig->error), &rig->error);
}

void xgr_rig_plan(xgr_rig* rig, xgr_plan_options options, size_t thread_count) {
  xgr_error* error = &rig->error;
  xgr_expect_ok(xgr_weight_store_create(rig->allocator, false, &rig->weights, error), error);
  options.weights = rig->weights;
  options.target.cpu = xgr_cpu_detect();
  xgr_graph* graph = rig->emitter.graph;
  rig->emitter.graph = NULL;
  xgr_expect_ok(xgr_plan_create(graph, &options, &rig->plan, error), error);
  xgr_expect_ok(xgr_workspace_create(rig->allocator, &rig->workspace, error), error);
  xgr_expect_ok(xgr_pool_create(thread_count, &rig->pool, error), error);
  const xgr_executor_options executor_options = {.workspace = rig->workspace, .pool = rig->pool, .states = rig->states};
  xgr_expect_ok(xgr_executor_create(rig->plan, &executor_options, &rig->executor, error), error);
}

void xgr_rig_run(xgr_rig* rig, const xgr_tensor* inputs, size_t count) {
  xgr_expect_ok(xgr_executor_run(rig->executor, inputs, count, NULL, 0, &rig->error), &rig->error);
}

xgr_tensor xgr_rig_result(xgr_rig* rig, size_t index) {
  xgr_tensor result;
  xgr_expect_ok(xgr_executor_output(rig->executor, index, &result, &rig->error), &rig->error);
  return result;
}

const char* xgr_rig_steps(const xgr_rig* rig) {
  static xgr_test_text names;
  const xgr_writer writer = xgr_test_writer(&names);
  for (uint32_t s = 0; s < rig->plan->step_count; s++) {
    const xgr_step* step = &rig->plan->steps[s];
    const bool is_subgraph = xgr_step_runner(step) == XGR_RUNNER_XNNPACK && step->work->part_count > 0;
    for (uint32_t m = 0; m < (is_subgraph ? step->member_count : 1); m++) {
      const char* name = is_subgraph ? step->members[m]->op->name : step->name;
      writer.write(writer.context, " ", s + m > 0);
      writer.write(writer.context, name, strlen(name));
    }
  }
  return names.text;
}

void xgr_rig_finish(xgr_rig* rig) {
  xgr_executor_destroy(rig->executor);
  xgr_pool_destroy(rig->pool);
  xgr_workspace_destroy(rig->workspace);
  xgr_plan_destroy(rig->plan);
  xgr_weight_store_release(rig->weights);
  xgr_graph_destroy(rig->emitter.graph);
}
