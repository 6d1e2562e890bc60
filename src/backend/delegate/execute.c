/* Runs a lone payload: turns the host's arguments into the graph's inputs and outputs, which are in memory order. */
#include <string.h>

#include "backend/delegate/delegate.h"

static bool fits(const int64_t* dims, const uint8_t* order, const xgr_shape* bounds) {
  for (uint32_t i = 0; i < bounds->rank; i++) {
    if (dims[order != NULL ? order[i] : i] > bounds->dims[i]) {
      return false;
    }
  }
  return true;
}

/* Whether a tensor of this shape has the same layout in `order` as when it is contiguous. */
static bool is_contiguous_too(const xgr_shape* shape, const uint8_t* order) {
  int previous = -1;
  for (uint32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[order[i]] != 1) {
      if (order[i] < previous) {
        return false;
      }
      previous = order[i];
    }
  }
  return true;
}

/* Small dims can fit the bounds both ways, so the first evidence is remembered. */
static void decide_ordering(xgr_binding* binding, const xgr_argument* argument) {
  const xgr_shape* bounds = &binding->port.bounds;
  if (binding->ordering != XGR_ORDERING_UNDECIDED || !is_contiguous_too(bounds, argument->dim_order)) {
    return;
  }
  const bool fits_permuted = fits(argument->dims, argument->dim_order, bounds);
  if (fits_permuted != fits(argument->dims, NULL, bounds)) {
    binding->ordering = fits_permuted ? XGR_ORDERING_PERMUTED : XGR_ORDERING_UNPERMUTED;
  }
}

/* Which of the argument's dims is dim `index` in the payload. */
static size_t logical_dim(const xgr_binding* binding, const xgr_argument* argument, size_t index) {
  return argument->dim_order != NULL && !binding->port.is_logical && binding->ordering != XGR_ORDERING_UNPERMUTED
             ? argument->dim_order[index]
             : index;
}

static xgr_status check_argument(xgr_binding* binding, const xgr_argument* argument, bool is_output, xgr_error* error) {
  const xgr_delegate_port* port = &binding->port;
  const bool widens = is_output && port->dtype == XGR_INT32 && argument->dtype == XGR_INT64;
  if (argument->dtype != port->dtype && !widens) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "it is %s, but must be %s", xgr_dtype_name(argument->dtype),
                    xgr_dtype_name(port->dtype));
  }
  if (argument->rank != port->bounds.rank && !(argument->rank == 0 && port->bounds.rank == 1)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "it has rank %zu, but must have rank %u", argument->rank,
                    port->bounds.rank);
  }
  if ((argument->dims == NULL && argument->rank > 0) || (argument->data == NULL && argument->capacity > 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "its dims or its data are NULL");
  }
  if (argument->dim_order != NULL && argument->rank > 0) {
    if (!xgr_is_dim_order(argument->dim_order, argument->rank)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "its dim_order does not list each of %zu dims once", argument->rank);
    }
    decide_ordering(binding, argument);
  }
  return XGR_OK;
}

static xgr_status find_argument(xgr_binding* binding, const xgr_argument* arguments, size_t count, bool is_output,
                                const xgr_argument** out_argument, xgr_error* error) {
  const uint32_t index = binding->port.argument;
  if (index >= count) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the payload uses argument %u, but the call has %zu", index, count);
  }
  XGR_TRY_IN(check_argument(binding, &arguments[index], is_output, error), error, "argument %u", index);
  *out_argument = &arguments[index];
  return XGR_OK;
}

/* A port in logical order leaves any other layout to the executor. */
static const uint8_t* layout_of(const xgr_binding* binding, const xgr_argument* argument) {
  return binding->port.is_logical && argument->rank > 0 ? argument->dim_order : NULL;
}

static xgr_tensor input_tensor(xgr_binding* binding, const xgr_argument* argument) {
  binding->shape = (xgr_shape){binding->port.bounds.rank, {1}};
  for (size_t i = 0; i < argument->rank; i++) {
    binding->shape.dims[i] = argument->dims[logical_dim(binding, argument, i)];
  }
  return (xgr_tensor){.dtype = argument->dtype,
                      .rank = binding->shape.rank,
                      .dims = binding->shape.dims,
                      .dim_order = layout_of(binding, argument),
                      .data = argument->data,
                      .size = argument->capacity};
}

static xgr_buffer output_buffer(xgr_binding* binding, const xgr_argument* argument) {
  /* To the executor NULL means "use your own memory", so an output without memory gets an address of no bytes. */
  void* data = argument->data != NULL ? argument->data : binding;
  return (xgr_buffer){data, argument->dtype != binding->port.dtype ? argument->capacity / 2 : argument->capacity,
                      layout_of(binding, argument)};
}

/* In place, so from the last element down. */
static void widen_indices(uint8_t* data, size_t count) {
  for (size_t i = count; i-- > 0;) {
    int32_t narrow = 0;
    memcpy(&narrow, data + i * sizeof narrow, sizeof narrow);
    const int64_t wide = narrow;
    memcpy(data + i * sizeof wide, &wide, sizeof wide);
  }
}

static xgr_status finish_output(const xgr_delegate* delegate, size_t index, const xgr_argument* arguments,
                                xgr_error* error) {
  const xgr_binding* binding = &delegate->outputs.items[index];
  const xgr_argument* argument = &arguments[binding->port.argument];
  xgr_tensor result;
  xgr_shape shape;
  XGR_TRY(xgr_executor_output(delegate->executor, index, &result, error));
  XGR_TRY(xgr_shape_from_dims(result.dims, result.rank, &shape, error));
  if (argument->rank == 0 && xgr_shape_count(&shape) != 1) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "argument %u has rank 0, but its result has the shape %s",
                    binding->port.argument, xgr_shape_text(&shape).text);
  }
  for (size_t i = 0; i < argument->rank; i++) {
    argument->dims[logical_dim(binding, argument, i)] = shape.dims[i];
  }
  if (argument->dtype != binding->port.dtype) {
    widen_indices(argument->data, (size_t)xgr_shape_count(&shape));
  }
  return XGR_OK;
}

static xgr_status execute(xgr_delegate* delegate, const xgr_argument* arguments, size_t count, xgr_error* error) {
  const xgr_argument* argument = NULL;
  for (size_t i = 0; i < delegate->inputs.count; i++) {
    XGR_TRY(find_argument(&delegate->inputs.items[i], arguments, count, false, &argument, error));
    delegate->tensors[i] = input_tensor(&delegate->inputs.items[i], argument);
  }
  for (size_t i = 0; i < delegate->outputs.count; i++) {
    XGR_TRY(find_argument(&delegate->outputs.items[i], arguments, count, true, &argument, error));
    delegate->buffers[i] = output_buffer(&delegate->outputs.items[i], argument);
  }
  xgr_mutex_lock(&delegate->workspace->turn);
  const xgr_status status = xgr_executor_run(delegate->executor, delegate->tensors, delegate->inputs.count,
                                             delegate->buffers, delegate->outputs.count, error);
  xgr_mutex_unlock(&delegate->workspace->turn);
  if (delegate->keeps_workers_spinning) {
    xgr_pool_stand_by(delegate->threads->pool);
  } else {
    xgr_pool_rest(delegate->threads->pool);
  }
  XGR_TRY(status);
  for (size_t i = 0; i < delegate->outputs.count; i++) {
    XGR_TRY(finish_output(delegate, i, arguments, error));
  }
  return XGR_OK;
}

xgr_status xgr_delegate_execute(xgr_delegate* delegate, const xgr_argument* arguments, size_t count, xgr_error* error) {
  return xgr_delegate_execute_observed(delegate, arguments, count, NULL, error);
}

xgr_status xgr_delegate_execute_observed(xgr_delegate* delegate, const xgr_argument* arguments, size_t count,
                                         const xgr_observation* observation, xgr_error* error) {
  if (delegate == NULL || (arguments == NULL && count > 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the delegate or its arguments are NULL");
  }
  xgr_observation ours;
  XGR_TRY(xgr_read_sized(observation, &ours, sizeof ours, "xgr_observation", error));
  if (atomic_exchange(&delegate->is_busy, true)) {
    return xgr_fail(error, XGR_BUSY, "the delegate is serving another call");
  }
  xgr_executor_observe(delegate->executor, &ours);
  const xgr_status status = execute(delegate, arguments, count, error);
  atomic_store(&delegate->is_busy, false);
  return status;
}
