#include "core/numbers.h"
#include "executor/internals.h"
#include "ir/shapes.h"
#include "operators/common/copy.h"

static xgr_status check_dim_order(const uint8_t* order, uint32_t rank, xgr_error* error) {
  return order == NULL || xgr_is_dim_order(order, rank)
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "its dim order is not a permutation of %u dims", rank);
}

/* Dense memory in `order`, as an array whose dims are in the port's memory order. */
static xgr_array view_through_port(const xgr_port* port, xgr_dtype dtype, const xgr_shape* logical,
                                   const uint8_t* order, void* data) {
  int64_t strides[XGR_MAX_RANK] = {0};
  int64_t stride = 1;
  for (uint32_t i = logical->rank; i-- > 0;) {
    const uint32_t axis = order != NULL ? order[i] : i;
    strides[axis] = stride;
    stride *= xgr_max_int(logical->dims[axis], 1);
  }
  xgr_array view = {.dtype = dtype, .data = data, .shape = xgr_port_memory_shape(port, logical)};
  for (uint32_t i = 0; i < logical->rank; i++) {
    view.strides[i] = strides[port->dim_order[i]];
  }
  return view;
}

static bool is_aligned(const void* data, xgr_dtype dtype) {
  return (uintptr_t)data % xgr_min_size(xgr_dtype_size(dtype), sizeof(double)) == 0;
}

xgr_status xgr_check_input(xgr_executor* executor, size_t index, const xgr_tensor* input, xgr_shape* out_logical,
                           xgr_error* error) {
  const xgr_graph* graph = executor->plan->graph;
  const xgr_dtype dtype = executor->arrays[graph->inputs.items[index].value].dtype;
  if (input->dtype != dtype) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s is %s, but must be %s",
                    xgr_input_text(executor->plan->graph, index).text, xgr_dtype_name(input->dtype),
                    xgr_dtype_name(dtype));
  }
  XGR_TRY_IN(xgr_shape_from_dims(input->dims, input->rank, out_logical, error), error, "%s",
             xgr_input_text(executor->plan->graph, index).text);
  XGR_TRY_IN(check_dim_order(input->dim_order, out_logical->rank, error), error, "%s",
             xgr_input_text(executor->plan->graph, index).text);
  XGR_TRY_IN(xgr_array_check_limits(&(xgr_array){.dtype = dtype, .shape = *out_logical}, error), error, "%s",
             xgr_input_text(executor->plan->graph, index).text);
  return XGR_OK;
}

/* The input is used where it is, unless its layout, its address or its neighbours forbid that. */
static xgr_status place_input(xgr_executor* executor, xgr_value_id value, const xgr_array* given, size_t readable,
                              xgr_error* error) {
  xgr_array* array = &executor->arrays[value];
  const size_t size = xgr_array_size(array);
  if (xgr_array_is_dense(given) && is_aligned(given->data, given->dtype) &&
      !xgr_spans_overlap(&executor->output_spans, given->data, size) &&
      (!executor->plan->uses[value].is_over_read || readable - size >= XGR_OVERREAD)) {
    array->data = given->data;
    return XGR_OK;
  }
  XGR_TRY(xgr_keep_value(executor, value, error));
  xgr_copy(executor->context.pool, given, array);
  return XGR_OK;
}

static xgr_status take_input(xgr_executor* executor, size_t index, const xgr_tensor* input, const xgr_shape* logical,
                             bool shapes_only, xgr_error* error) {
  const xgr_port* port = &executor->plan->graph->inputs.items[index];
  xgr_array* array = &executor->arrays[port->value];
  xgr_value_times* times = &executor->times[port->value];
  const xgr_array given = view_through_port(port, array->dtype, logical, input->dim_order, (void*)input->data);
  if (!xgr_shapes_equal(&array->shape, &given.shape)) {
    array->shape = given.shape;
    xgr_array_make_dense(array);
    times->layout = executor->clock;
  }
  times->contents = executor->clock;
  array->data = NULL;
  const size_t size = xgr_array_size(array);
  if (size == 0 || (shapes_only && input->data == NULL)) {
    return XGR_OK;
  }
  if (input->data == NULL || input->size < size) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has %zu bytes, but %s%s needs %zu",
                    xgr_input_text(executor->plan->graph, index).text, input->data != NULL ? input->size : 0,
                    xgr_dtype_name(array->dtype), xgr_shape_text(logical).text, size);
  }
  return place_input(executor, port->value, &given, input->size, error);
}

static xgr_status bind_input(xgr_executor* executor, size_t index, const xgr_tensor* input, bool shapes_only,
                             xgr_error* error) {
  xgr_shape logical;
  xgr_held_input* held = NULL;
  XGR_TRY(xgr_check_input(executor, index, input, &logical, error));
  XGR_TRY(xgr_bind_input_shape(executor->plan->graph, index, &logical, executor->symbols, error));
  XGR_TRY(xgr_match_held_input(executor, index, input, &logical, &held, error));
  if (held == NULL) {
    return take_input(executor, index, input, &logical, shapes_only, error);
  }
  XGR_TRY(held->is_bound ? XGR_OK : take_input(executor, index, input, &logical, false, error));
  held->is_bound = true;
  return XGR_OK;
}

xgr_status xgr_bind_inputs(xgr_executor* executor, const xgr_tensor* inputs, size_t count, bool shapes_only,
                           xgr_error* error) {
  const size_t expected = executor->plan->graph->inputs.count;
  if (count != expected || (inputs == NULL && count > 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%zu input%s expected, but %zu given", expected,
                    expected == 1 ? " is" : "s are", inputs != NULL ? count : 0);
  }
  for (size_t i = 0; i < count; i++) {
    XGR_TRY(bind_input(executor, i, &inputs[i], shapes_only, error));
  }
  return XGR_OK;
}

xgr_status xgr_bind_outputs(xgr_executor* executor, const xgr_buffer* outputs, size_t count, xgr_error* error) {
  const xgr_graph* graph = executor->plan->graph;
  if (outputs != NULL && count != graph->outputs.count) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "there are %zu outputs, but %zu buffers", graph->outputs.count, count);
  }
  executor->output_spans.count = 0;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    xgr_output_state* output = &executor->outputs[i];
    const uint32_t rank = graph->outputs.items[i].rank;
    output->wanted = outputs != NULL ? outputs[i] : (xgr_buffer){0};
    output->wanted.size = output->wanted.data != NULL ? output->wanted.size : 0;
    XGR_TRY_IN(check_dim_order(output->wanted.dim_order, rank, error), error, "output %zu", i);
    xgr_spans_add(&executor->output_spans, output->is_lent ? output->delivered.data : output->own.data,
                  output->is_lent ? xgr_array_size(&output->delivered) : output->own.size);
    xgr_spans_add(&executor->output_spans, output->wanted.data, output->wanted.size);
  }
  xgr_spans_sort(&executor->output_spans);
  return XGR_OK;
}

static bool is_written_for_output(const xgr_executor* executor, xgr_value_id value, size_t index) {
  const xgr_value_id root = executor->homes[value].root;
  return root != XGR_NO_VALUE && executor->homes[root].kind == XGR_HOME_OUTPUT && executor->homes[root].index == index;
}

/* A step that cannot write in the final place writes in the block of the value that it makes. */
static xgr_status choose_direct_place(xgr_executor* executor, xgr_value_id value, xgr_output_state* output,
                                      xgr_error* error) {
  const xgr_array* final = &output->delivered;
  const xgr_value_id root = executor->homes[value].root;
  const bool has_room =
      !executor->homes[root].is_over_read || output->wanted.size - xgr_array_size(final) >= XGR_OVERREAD;
  if (xgr_array_is_dense(final) &&
      (output->wanted.data == NULL || (is_aligned(final->data, final->dtype) && has_room))) {
    output->direct = final->data;
    return XGR_OK;
  }
  XGR_TRY(xgr_keep_value(executor, root, error));
  output->direct = executor->arrays[root].data;
  return XGR_OK;
}

static xgr_status prepare_output(xgr_executor* executor, size_t index, xgr_error* error) {
  const xgr_port* port = &executor->plan->graph->outputs.items[index];
  const xgr_array* array = &executor->arrays[port->value];
  xgr_output_state* output = &executor->outputs[index];
  const size_t size = xgr_array_size(array);
  output->shape = xgr_port_logical_shape(port, &array->shape);
  if (!xgr_port_admits(port, &output->shape)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "output %zu would have shape %s, but must be %s", index,
                    xgr_shape_text(&output->shape).text, xgr_port_text(port).text);
  }
  if (output->wanted.data != NULL && output->wanted.size < size) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "output %zu is %s%s and needs %zu bytes, but its buffer has %zu",
                    index, xgr_dtype_name(array->dtype), xgr_shape_text(&output->shape).text, size,
                    output->wanted.size);
  }
  /* Not before the inputs are bound, as one of them may be the last run's output, and point at this. */
  for (uint32_t d = 0; d < port->rank; d++) {
    output->dim_order[d] = output->wanted.dim_order != NULL ? output->wanted.dim_order[d] : (uint8_t)d;
  }
  output->delivered = view_through_port(port, array->dtype, &output->shape, output->dim_order, output->wanted.data);
  output->is_lent =
      output->wanted.data == NULL && xgr_is_lent(executor, port->value) && xgr_array_is_dense(&output->delivered);
  if (output->is_lent) {
    xgr_block_free(executor->context.allocator, &output->own);
    output->delivered.data = array->data;
  } else if (output->wanted.data == NULL) {
    if (!xgr_block_reserve(executor->context.allocator, &output->own, size)) {
      return xgr_out_of_memory(error);
    }
    output->delivered.data = output->own.data;
  }
  return is_written_for_output(executor, port->value, index) ? choose_direct_place(executor, port->value, output, error)
                                                             : XGR_OK;
}

xgr_status xgr_prepare_outputs(xgr_executor* executor, xgr_error* error) {
  const xgr_graph* graph = executor->plan->graph;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    if (graph->outputs.items[i].value != XGR_NO_VALUE) {
      XGR_TRY(prepare_output(executor, i, error));
    }
  }
  return XGR_OK;
}

void xgr_deliver_outputs(xgr_executor* executor) {
  const xgr_graph* graph = executor->plan->graph;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    const xgr_value_id value = graph->outputs.items[i].value;
    const xgr_array* final = &executor->outputs[i].delivered;
    if (value != XGR_NO_VALUE && executor->arrays[value].data != final->data) {
      xgr_copy(executor->context.pool, &executor->arrays[value], final);
    }
  }
}

xgr_status xgr_executor_output(const xgr_executor* executor, size_t index, xgr_tensor* out_tensor, xgr_error* error) {
  const xgr_graph* graph = executor->plan->graph;
  if (index >= graph->outputs.count) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "there is no output %zu: there are %zu", index, graph->outputs.count);
  }
  if (!executor->has_outputs) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "there are no outputs until a run has succeeded");
  }
  const xgr_output_state* output = &executor->outputs[index];
  *out_tensor = (xgr_tensor){0};
  if (graph->outputs.items[index].value != XGR_NO_VALUE) {
    *out_tensor = (xgr_tensor){output->delivered.dtype, output->shape.rank,
                               output->shape.dims,      output->wanted.dim_order != NULL ? output->dim_order : NULL,
                               output->delivered.data,  xgr_array_size(&output->delivered)};
  }
  return XGR_OK;
}
