/* The legacy compiler's guard graph, and the shapes that it gives. */
#include "backend/legacy/legacy.h"
#include "core/numbers.h"
#include "ir/shapes.h"
#include "runners/xnnpack/runner.h"

static xgr_port unbounded_port(uint32_t rank) {
  xgr_shape bounds = {.rank = rank};
  for (uint32_t i = 0; i < rank; i++) {
    bounds.dims[i] = XGR_UNKNOWN;
  }
  return xgr_port_make(&bounds, false);
}

static xgr_status expose(xgr_graph* guard, xgr_value_id value, xgr_error* error) {
  /* An output cannot be quantised per row, but what was converted has the same shape. */
  while (xgr_array_is_quantized(xgr_graph_array(guard, value), XGR_QUANTIZED_PER_ROW)) {
    value = xgr_graph_producer(guard, value)->inputs[0];
  }
  xgr_port port = unbounded_port(xgr_graph_array(guard, value)->shape.rank);
  port.value = value;
  return xgr_graph_append_output(guard, &port, error);
}

/* Entry `index` of what xgr_legacy_infer gives. */
static xgr_value_id listed_value(const xgr_legacy* legacy, size_t index) {
  const size_t value_count = legacy->payload.value_count;
  return index < value_count ? legacy->in_guard.values[index] : legacy->in_guard.outputs[index - value_count];
}

static size_t listed_count(const xgr_legacy* legacy) {
  return (size_t)legacy->payload.value_count + legacy->payload.outputs.count;
}

static bool varies(const xgr_graph* guard, xgr_value_id value) {
  return value != XGR_NO_VALUE && !xgr_shape_is_known(&xgr_graph_array(guard, value)->shape);
}

/* Inference reports only outputs, so every value whose shape varies becomes one. */
static xgr_status expose_values(xgr_legacy* legacy, xgr_error* error) {
  for (size_t i = 0; i < listed_count(legacy); i++) {
    if (varies(legacy->guard, listed_value(legacy, i))) {
      XGR_TRY(expose(legacy->guard, listed_value(legacy, i), error));
    }
  }
  return XGR_OK;
}

static xgr_status build_guard(xgr_legacy* legacy, xgr_error* error) {
  const xgr_payload* payload = &legacy->payload;
  xgr_value_id* inputs = xgr_region_allocate(&legacy->region, payload->inputs.count, sizeof *inputs);
  if (inputs == NULL) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(xgr_graph_create(&legacy->region.allocator, &legacy->guard, error));
  for (uint32_t i = 0; i < payload->inputs.count; i++) {
    const xgr_payload_value* value = &payload->values[payload->inputs.values[i]];
    const xgr_port port = unbounded_port(value->bounds.rank);
    XGR_TRY(xgr_graph_append_input(legacy->guard, (xgr_type){value->type.dtype, NULL}, &port, &inputs[i], error));
  }
  XGR_TRY(xgr_payload_translate(payload, legacy->guard, inputs, &legacy->region, &legacy->in_guard, error));
  XGR_TRY(xgr_xnn_own_constants(legacy->guard, NULL, error));
  return expose_values(legacy, error);
}

xgr_status xgr_legacy_create(const xgr_payload* payload, xgr_region* region, xgr_legacy** out_legacy,
                             xgr_error* error) {
  xgr_legacy* legacy = xgr_region_allocate(region, 1, sizeof *legacy);
  if (legacy == NULL) {
    xgr_region_free(region);
    return xgr_out_of_memory(error);
  }
  *legacy = (xgr_legacy){.region = *region, .payload = *payload};
  *region = (xgr_region){.allocator = region->allocator};
  const xgr_status status = build_guard(legacy, error);
  if (status != XGR_OK) {
    xgr_legacy_destroy(legacy);
    return status;
  }
  *out_legacy = legacy;
  return XGR_OK;
}

void xgr_legacy_destroy(xgr_legacy* legacy) {
  if (legacy != NULL) {
    xgr_region region = legacy->region;
    xgr_graph_destroy(legacy->guard);
    xgr_region_free(&region);
  }
}

xgr_status xgr_legacy_infer(const xgr_legacy* legacy, const xgr_array* const* inputs, xgr_region* region,
                            xgr_shape** out_shapes, xgr_error* error) {
  const xgr_payload* payload = &legacy->payload;
  const size_t count = listed_count(legacy);
  xgr_shape* input_shapes = xgr_region_allocate(region, payload->inputs.count, sizeof *input_shapes);
  xgr_shape* shapes = xgr_region_allocate(region, count, sizeof *shapes);
  if (input_shapes == NULL || shapes == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t i = 0; i < payload->inputs.count; i++) {
    const xgr_shape* needed = &xgr_graph_array(legacy->guard, legacy->guard->inputs.items[i].value)->shape;
    input_shapes[i] = inputs[i]->shape;
    if (!xgr_shapes_may_match(&input_shapes[i], needed)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "input %u is %s, but must be %s", i,
                      xgr_shape_text(&input_shapes[i]).text, xgr_shape_text(needed).text);
    }
  }
  XGR_TRY(xgr_graph_infer_shapes(legacy->guard, input_shapes, shapes, error));
  /* Spreads them out, and fills the gaps. */
  size_t exposed = legacy->guard->outputs.count;
  for (size_t i = count; i-- > 0;) {
    const xgr_value_id value = listed_value(legacy, i);
    if (varies(legacy->guard, value)) {
      shapes[i] = shapes[--exposed];
    } else {
      shapes[i] = value != XGR_NO_VALUE ? xgr_graph_array(legacy->guard, value)->shape : (xgr_shape){0};
    }
  }
  *out_shapes = shapes;
  return XGR_OK;
}

void xgr_legacy_guess_dims(const xgr_legacy* legacy, xgr_shape* shapes) {
  for (uint32_t i = 0; i < legacy->payload.value_count; i++) {
    for (uint32_t back = 1; back <= shapes[i].rank; back++) {
      int64_t* dim = &shapes[i].dims[shapes[i].rank - back];
      *dim = *dim != XGR_UNKNOWN ? *dim : xgr_max_int(xgr_shape_back(&legacy->payload.values[i].bounds, back), 1);
    }
  }
}
