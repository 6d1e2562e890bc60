/* Runs `if`, `loop` and `deferred` through executors of their own. They run while shapes are worked out, when the arena
 * is free. */
#include <string.h>

#include "executor/internals.h"
#include "executor/variants.h"
#include "operators/control/control.h"

typedef struct stack {
  XGR_VECTOR(uint8_t) bytes;
  xgr_shape row;
} stack;

typedef struct control {
  xgr_allocator allocator;
  xgr_executor* bodies[2];
  xgr_variants variants;
  xgr_tensor* tensors; /* One for each input. */
  stack* stacks;       /* One for each output. */
  uint32_t stack_count;
} control;

static void release(void* object) {
  control* self = object;
  xgr_variants_clear(&self->variants);
  xgr_executor_destroy(self->bodies[1]);
  xgr_executor_destroy(self->bodies[0]);
  for (uint32_t i = 0; i < self->stack_count; i++) {
    xgr_free(self->allocator, self->stacks[i].bytes.items);
  }
}

xgr_status xgr_prepare_control(xgr_executor* executor, uint32_t step, xgr_error* error) {
  xgr_invocation* invocation = &executor->steps[step].invocation;
  xgr_plan* const* plans = executor->plan->steps[step].bodies;
  control* self = invocation->state = xgr_region_allocate(&executor->region, 1, sizeof *self);
  if (self == NULL ||
      (self->tensors = xgr_region_allocate(&executor->region, invocation->call.input_count, sizeof *self->tensors)) ==
          NULL ||
      (self->stacks = xgr_region_allocate(&executor->region, invocation->call.output_count, sizeof *self->stacks)) ==
          NULL ||
      !xgr_region_defer(&executor->region, release, self)) {
    return xgr_out_of_memory(error);
  }
  self->allocator = executor->context.allocator;
  self->stack_count = invocation->call.output_count;
  const xgr_executor_options options = {.workspace = executor->workspace, .pool = executor->context.pool};
  self->variants.options = options;
  for (size_t i = 0; i < 2 && plans[i] != NULL; i++) {
    XGR_TRY(xgr_executor_create(plans[i], &options, &self->bodies[i], error));
  }
  return XGR_OK;
}

void xgr_trim_control(xgr_executor* executor, uint32_t step) {
  control* self = executor->steps[step].invocation.state;
  xgr_variants_clear(&self->variants);
  for (size_t i = 0; i < 2 && self->bodies[i] != NULL; i++) {
    xgr_executor_trim(self->bodies[i]);
  }
  for (uint32_t i = 0; i < self->stack_count; i++) {
    xgr_free(self->allocator, self->stacks[i].bytes.items);
    self->stacks[i] = (stack){0};
  }
}

xgr_executor* xgr_control_body(const xgr_executor* executor, uint32_t step, size_t body) {
  const control* self = executor->steps[step].invocation.state;
  if (self->bodies[0] == NULL) {
    return body < XGR_KEPT_VARIANTS ? self->variants.items[body].executor : NULL;
  }
  return body < 2 ? self->bodies[body] : NULL;
}

static bool is_all_true(const xgr_tensor* condition) {
  return condition->size == 0 || memchr(condition->data, 0, condition->size) == NULL;
}

static xgr_tensor output_of(const xgr_executor* body, size_t index) {
  xgr_tensor tensor = {0};
  (void)xgr_executor_output(body, index, &tensor, NULL);
  return tensor;
}

static xgr_status give_output(xgr_executor* executor, xgr_value_id value, const xgr_tensor* contents,
                              xgr_error* error) {
  xgr_array* array = &executor->arrays[value];
  XGR_TRY(xgr_shape_from_dims(contents->dims, contents->rank, &array->shape, error));
  XGR_TRY(xgr_array_check_limits(array, error));
  xgr_array_make_dense(array);
  XGR_TRY(xgr_keep_value(executor, value, error));
  if (contents->size > 0) {
    memcpy(array->data, contents->data, contents->size);
  }
  return XGR_OK;
}

static xgr_status run_once(xgr_executor* executor, const xgr_node* node, xgr_executor* body, const xgr_tensor* inputs,
                           xgr_error* error) {
  XGR_TRY(xgr_executor_run(body, inputs, body->plan->graph->inputs.count, NULL, 0, error));
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_tensor result = output_of(body, i);
    XGR_TRY(give_output(executor, node->outputs[i], &result, error));
  }
  return XGR_OK;
}

static xgr_status run_if(xgr_executor* executor, const xgr_node* node, control* self, xgr_error* error) {
  const size_t first_count = self->bodies[0]->plan->graph->inputs.count;
  const bool takes_first = is_all_true(&self->tensors[0]);
  return run_once(executor, node, self->bodies[!takes_first], self->tensors + 1 + (takes_first ? 0 : first_count),
                  error);
}

static xgr_status run_deferred(xgr_executor* executor, uint32_t step, control* self, xgr_error* error) {
  XGR_TRY(xgr_variants_choose(&self->variants, &executor->steps[step].invocation, error));
  return run_once(executor, executor->plan->steps[step].node, self->variants.items[0].executor, self->tensors, error);
}

static xgr_status push_row(control* self, stack* rows, const xgr_tensor* row, bool is_first, xgr_error* error) {
  xgr_shape shape;
  XGR_TRY(xgr_shape_from_dims(row->dims, row->rank, &shape, error));
  if (is_first) {
    rows->row = shape;
    rows->bytes.count = 0;
  }
  if (!xgr_shapes_equal(&shape, &rows->row)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "turns give shapes %s and %s, which cannot be stacked",
                    xgr_shape_text(&rows->row).text, xgr_shape_text(&shape).text);
  }
  if (!XGR_VECTOR_RESERVE(self->allocator, &rows->bytes, rows->bytes.count + row->size + 1)) {
    return xgr_out_of_memory(error);
  }
  if (row->size > 0) {
    memcpy(rows->bytes.items + rows->bytes.count, row->data, row->size);
  }
  rows->bytes.count += row->size;
  return XGR_OK;
}

static xgr_status run_turn(const xgr_node* node, control* self, bool is_first, xgr_error* error) {
  const xgr_control_params* params = node->params;
  XGR_TRY(xgr_executor_run(self->bodies[0], self->tensors, node->input_count, NULL, 0, error));
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_tensor result = output_of(self->bodies[0], 1 + i);
    if (i < params->carried_count) {
      self->tensors[params->carried_inputs[i]] = result;
    } else {
      XGR_TRY(push_row(self, &self->stacks[i], &result, is_first, error));
    }
  }
  return XGR_OK;
}

static xgr_status run_loop(xgr_executor* executor, const xgr_node* node, control* self, xgr_error* error) {
  const xgr_control_params* params = node->params;
  int64_t turns = 0;
  for (bool is_done = false; !is_done; turns++) {
    if (++executor->workspace->loop_turns > XGR_MAX_LOOP_TURNS) {
      return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the run's loops take more turns than the limit of %u",
                      XGR_MAX_LOOP_TURNS);
    }
    XGR_TRY(xgr_check_cancelled(executor->workspace, error));
    XGR_TRY(run_turn(node, self, turns == 0, error));
    const xgr_tensor condition = output_of(self->bodies[0], 0);
    is_done = is_all_true(&condition);
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    const stack* rows = &self->stacks[i];
    int64_t dims[XGR_MAX_RANK + 1] = {turns};
    memcpy(dims + 1, rows->row.dims, sizeof rows->row.dims);
    const xgr_tensor result =
        i < params->carried_count
            ? output_of(self->bodies[0], 1 + i)
            : (xgr_tensor){
                  .rank = rows->row.rank + 1, .dims = dims, .data = rows->bytes.items, .size = rows->bytes.count};
    XGR_TRY(give_output(executor, node->outputs[i], &result, error));
  }
  return XGR_OK;
}

xgr_status xgr_run_control(xgr_executor* executor, uint32_t step, xgr_error* error) {
  const xgr_node* node = executor->plan->steps[step].node;
  const xgr_invocation* invocation = &executor->steps[step].invocation;
  control* self = invocation->state;
  for (uint32_t i = 0; i < node->input_count; i++) {
    const xgr_array* input = invocation->call.inputs[i];
    if (input->data == NULL && xgr_array_count(input) > 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "it depends on the data of an input, which is not given");
    }
    self->tensors[i] =
        (xgr_tensor){input->dtype, input->shape.rank, input->shape.dims, NULL, input->data, xgr_array_size(input)};
  }
  executor->workspace->depth++;
  const xgr_status status = node->op == &xgr_op_if     ? run_if(executor, node, self, error)
                            : node->op == &xgr_op_loop ? run_loop(executor, node, self, error)
                                                       : run_deferred(executor, step, self, error);
  executor->workspace->depth--;
  return status;
}
