#include "flatbuffer/method/delegate.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/method/support.h"
#include "flatbuffer/pte/scopes.h"
#include "operators/compose/compose.h"

typedef struct call_site {
  xgr_pte_slots* slots;
  xgr_fb_vector arguments;
} call_site;

/* The tensor behind a port. */
typedef struct argument {
  int64_t slot;
  xgr_pte_tensor tensor;
  xgr_dim_order order; /* In which the payload takes its dims. */
} argument;

static bool has_bounds(const xgr_pte_tensor* tensor, const xgr_dim_order* order, const xgr_shape* bounds) {
  const xgr_shape in_memory = xgr_shape_in_memory(&tensor->sizes, order);
  return xgr_shapes_equal(&in_memory, bounds);
}

/* Where dims of size 1 make a tensor both contiguous and channels-last, its dim_order does not tell which the payload
 * took it for. The payload's own dims do, unless they are the sizes of an example rather than the bounds. */
static xgr_dim_order payload_order(const xgr_pte_tensor* tensor, const xgr_shape* bounds) {
  const xgr_dim_order contiguous = xgr_dim_order_contiguous();
  xgr_dim_order channels_last = contiguous;
  if (tensor->sizes.rank == 4) {
    memcpy(channels_last.dims, (const uint8_t[]){0, 2, 3, 1}, 4);
  }
  const xgr_dim_order* const candidates[] = {&tensor->order, &contiguous, &channels_last};
  for (size_t i = 0; i < XGR_COUNT_OF(candidates); i++) {
    if (xgr_dim_orders_agree(&tensor->sizes, &tensor->order, candidates[i]) &&
        has_bounds(tensor, candidates[i], bounds)) {
      return *candidates[i];
    }
  }
  return xgr_pte_tensor_plain_order(tensor);
}

static xgr_status find_slot(const call_site* site, const xgr_delegate_port* port, int64_t* out_slot, xgr_error* error) {
  if (port->argument >= site->arguments.count) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the payload uses argument %" PRIu32 ", but the call has %" PRIu32,
                    port->argument, site->arguments.count);
  }
  *out_slot = xgr_fb_int_at(site->arguments, port->argument);
  return XGR_OK;
}

static xgr_status read_logical(const call_site* site, const xgr_delegate_port* port, xgr_value_id* out_value,
                               xgr_error* error) {
  int64_t slot = 0;
  XGR_TRY(find_slot(site, port, &slot, error));
  XGR_TRY_IN(xgr_pte_slot_read(site->slots, slot, out_value), error, "argument %" PRIu32, port->argument);
  const xgr_array given = xgr_emitted(&site->slots->emitter, *out_value);
  if (given.dtype != port->dtype) {
    return xgr_fail(error, XGR_INVALID_MODEL, "argument %" PRIu32 " is %s in the program, but %s in the payload",
                    port->argument, xgr_dtype_name(given.dtype), xgr_dtype_name(port->dtype));
  }
  return XGR_OK;
}

static xgr_status write_logical(const call_site* site, const xgr_delegate_port* port, xgr_value_id value,
                                xgr_error* error) {
  int64_t index = 0;
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(find_slot(site, port, &index, error));
  XGR_TRY(xgr_pte_slot_at(site->slots, index, &slot));
  if (!xgr_pte_slot_is_number(slot)) {
    xgr_pte_tensor tensor;
    XGR_TRY(xgr_pte_slot_tensor(site->slots, index, &tensor));
    value = xgr_emit_convert(&site->slots->emitter, value, tensor.dtype);
    XGR_TRY(site->slots->emitter.status);
  }
  XGR_TRY_IN(xgr_pte_slot_receive(site->slots, index, value), error, "argument %" PRIu32, port->argument);
  return XGR_OK;
}

/* `widens`: whether int32 in the payload may stand for int64, as the indices of a maximum do. */
static xgr_status find_argument(const call_site* site, const xgr_delegate_port* port, bool widens, argument* out,
                                xgr_error* error) {
  XGR_TRY(find_slot(site, port, &out->slot, error));
  XGR_TRY_IN(xgr_pte_slot_tensor(site->slots, out->slot, &out->tensor), error, "argument %" PRIu32, port->argument);
  const xgr_pte_tensor* tensor = &out->tensor;
  const bool types_agree =
      port->dtype == tensor->dtype || (widens && port->dtype == XGR_INT32 && tensor->dtype == XGR_INT64);
  const bool ranks_agree = port->bounds.rank == tensor->sizes.rank ||
                           (tensor->sizes.rank == 0 && port->bounds.rank == 1 && port->bounds.dims[0] == 1);
  if (!types_agree || !ranks_agree) {
    return xgr_fail(error, XGR_INVALID_MODEL, "argument %" PRIu32 " is %s%s in the program, but %s%s in the payload",
                    port->argument, xgr_dtype_name(tensor->dtype), xgr_shape_text(&tensor->sizes).text,
                    xgr_dtype_name(port->dtype), xgr_shape_text(&port->bounds).text);
  }
  out->order = payload_order(tensor, &port->bounds);
  return XGR_OK;
}

static xgr_status read_argument(void* host, const xgr_delegate_port* port, xgr_value_id* out_value, xgr_error* error) {
  const call_site* site = host;
  xgr_emitter* emitter = &site->slots->emitter;
  if (port->is_logical) {
    return read_logical(site, port, out_value, error);
  }
  argument found;
  XGR_TRY(find_argument(site, port, false, &found, error));
  xgr_value_id value = XGR_NO_VALUE;
  XGR_TRY_IN(xgr_pte_slot_read(site->slots, found.slot, &value), error, "argument %" PRIu32, port->argument);
  *out_value = found.tensor.sizes.rank == 0 ? xgr_pte_emit_reshape(emitter, value, &port->bounds)
                                            : xgr_pte_emit_to_memory(emitter, value, &found.order);
  return emitter->status;
}

static xgr_status write_argument(void* host, const xgr_delegate_port* port, xgr_value_id value, xgr_error* error) {
  const call_site* site = host;
  xgr_emitter* emitter = &site->slots->emitter;
  if (port->is_logical) {
    return write_logical(site, port, value, error);
  }
  argument found;
  XGR_TRY(find_argument(site, port, true, &found, error));
  if (port->dtype != found.tensor.dtype) {
    value = xgr_emit_as(emitter, found.tensor.dtype, &xgr_op_convert, NULL, value);
  }
  value = found.tensor.sizes.rank == 0 ? xgr_pte_emit_reshape(emitter, value, &found.tensor.sizes)
                                       : xgr_pte_emit_to_logical(emitter, value, &found.order);
  XGR_TRY_IN(xgr_pte_slot_write(site->slots, found.slot, value), error, "argument %" PRIu32, port->argument);
  return XGR_OK;
}

static xgr_status read_state(void* host, uint32_t state, xgr_value_id* out_value) {
  return xgr_pte_capture_state(((const call_site*)host)->slots, state, out_value);
}

static xgr_status write_state(void* host, uint32_t state, xgr_value_id value) {
  xgr_pte_slots* slots = ((const call_site*)host)->slots;
  return xgr_pte_update_state(slots, slots->count + state, value);
}

xgr_status xgr_pte_append_delegate_call(xgr_pte_slots* slots, const xgr_pte_backends* backends, xgr_fb_table delegate,
                                        xgr_fb_vector arguments) {
  xgr_error* error = slots->emitter.error;
  const xgr_pte_backend* backend = NULL;
  XGR_TRY(xgr_pte_find_backend(backends, delegate, &backend, error));
  call_site site = {slots, arguments};
  xgr_delegate_call call = {.graph = slots->emitter.graph,
                            .payload_outlives_graph = true,
                            .root = xgr_pte_root_graph(slots),
                            .named_data = xgr_data_map_for_delegates(slots->data),
                            .host = &site,
                            .read = read_argument,
                            .write = write_argument,
                            .read_state = read_state,
                            .write_state = write_state};
  XGR_TRY(xgr_pte_payload_bytes(slots->file, delegate, &call.payload, error));
  return backend->append(backends->context, &call, error);
}
