#include "backend/xnnpack_call.h"

#include "backend/legacy/obstacles.h"
#include "core/parts.h"

typedef struct appender {
  const xgr_delegate_call* call;
  xgr_error* error;
  xgr_region scratch;
  xgr_region payload_region; /* Until `legacy` takes it over. */
  xgr_legacy* legacy;        /* Until the graph takes it over. */
  xgr_payload payload;
  xgr_value_id* inputs;
  xgr_value_id* outputs;
} appender;

static xgr_status read_inputs(appender* self) {
  const xgr_payload* payload = &self->payload;
  self->inputs = xgr_region_allocate(&self->scratch, payload->inputs.count, sizeof *self->inputs);
  if (self->inputs == NULL) {
    return xgr_out_of_memory(self->error);
  }
  for (uint32_t i = 0; i < payload->inputs.count; i++) {
    const xgr_payload_value* value = &payload->values[payload->inputs.values[i]];
    const xgr_delegate_port port = {value->argument, value->type.dtype, value->bounds, false};
    XGR_TRY(self->call->read(self->call->host, &port, &self->inputs[i], self->error));
  }
  return XGR_OK;
}

static xgr_status write_outputs(const appender* self) {
  const xgr_payload* payload = &self->payload;
  for (uint32_t i = 0; i < payload->outputs.count; i++) {
    const xgr_payload_value* value = &payload->values[payload->outputs.values[i]];
    /* The dtype is the declared one, except for indices. */
    const xgr_dtype dtype = xgr_graph_array(self->call->graph, self->outputs[i])->dtype;
    const xgr_delegate_port port = {value->argument, dtype, value->bounds, false};
    XGR_TRY(self->call->write(self->call->host, &port, self->outputs[i], self->error));
  }
  return XGR_OK;
}

/* The shapes of the payload's values, as far as the host's inputs fix them. */
static xgr_status infer_shapes(appender* self, xgr_shape** out_shapes) {
  const xgr_array** inputs = xgr_region_allocate(&self->scratch, self->payload.inputs.count, sizeof *inputs);
  if (inputs == NULL) {
    return xgr_out_of_memory(self->error);
  }
  for (uint32_t i = 0; i < self->payload.inputs.count; i++) {
    inputs[i] = xgr_graph_array(self->call->graph, self->inputs[i]);
  }
  const xgr_status status = xgr_legacy_infer(self->legacy, inputs, &self->scratch, out_shapes, self->error);
  return status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : status;
}

/* Gives NULL if the legacy compiler can take the payload, and otherwise why not. */
static xgr_status find_obstacle(appender* self, const char** out_obstacle) {
  xgr_shape* shapes = NULL;
  XGR_TRY(xgr_legacy_create(&self->payload, &self->payload_region, &self->legacy, self->error));
  XGR_TRY(infer_shapes(self, &shapes));
  *out_obstacle = xgr_legacy_obstacle(self->legacy, shapes);
  if (*out_obstacle != NULL) {
    return XGR_OK;
  }
  xgr_legacy_guess_dims(self->legacy, shapes);
  const xgr_status status = xgr_legacy_try(self->legacy, shapes, NULL);
  *out_obstacle = status != XGR_OK ? "XNNPACK refuses one of the nodes" : NULL;
  return status == XGR_OUT_OF_MEMORY ? xgr_out_of_memory(self->error) : XGR_OK;
}

static xgr_status append_legacy_node(appender* self) {
  self->outputs = xgr_region_allocate(&self->scratch, self->payload.outputs.count, sizeof *self->outputs);
  if (self->outputs == NULL) {
    return xgr_out_of_memory(self->error);
  }
  xgr_legacy* legacy = self->legacy;
  self->legacy = NULL;
  return xgr_legacy_append(legacy, self->call->graph, self->inputs, self->outputs, self->error);
}

static xgr_status append_own_nodes(appender* self) {
  xgr_translation translation;
  XGR_TRY(xgr_payload_translate(&self->payload, self->call->graph, self->inputs, &self->scratch, &translation,
                                self->error));
  self->outputs = translation.outputs;
  return XGR_OK;
}

static xgr_status append(appender* self, const xgr_settings* settings, xgr_delegate_info* out_info) {
  XGR_TRY(xgr_payload_parse(self->call, &self->payload_region, &self->payload, self->error));
  XGR_TRY(read_inputs(self));
  const char* obstacle = settings->use_graph_runtime ? "use_graph_runtime is on" : "this build has no XNNPACK";
  if (XGR_KEEPS(xnnpack) && !settings->use_graph_runtime) {
    XGR_TRY(find_obstacle(self, &obstacle));
  }
  XGR_TRY(obstacle != NULL ? append_own_nodes(self) : append_legacy_node(self));
  *out_info = (xgr_delegate_info){.struct_size = sizeof *out_info,
                                  .backend = XGR_XNNPACK_BACKEND_ID,
                                  .uses_graph_runtime = obstacle != NULL,
                                  .reason = obstacle != NULL ? obstacle : "use_graph_runtime is off"};
  return write_outputs(self);
}

xgr_status xgr_xnnpack_call_append(const xgr_delegate_call* call, const xgr_settings* settings,
                                   xgr_delegate_info* out_info, xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(call->graph);
  appender self = {
      .call = call, .error = error, .scratch = {.allocator = allocator}, .payload_region = {.allocator = allocator}};
  call->graph->provenance.may_flush = true;
  const xgr_status status = append(&self, settings, out_info);
  call->graph->provenance.may_flush = false;
  if (XGR_KEEPS(xnnpack)) {
    xgr_legacy_destroy(self.legacy);
  }
  xgr_region_free(&self.payload_region);
  xgr_region_free(&self.scratch);
  XGR_TRY_IN(status, error, "XNNPACK payload");
  return XGR_OK;
}
