/* What a caller can ask about a method: its ports, its steps and its delegates. */
#include "core/parts.h"
#include "flatbuffer/mlx/payload.h"
#include "program/program.h"

static xgr_status check_index(const xgr_method* method, const char* what, size_t index, size_t count,
                              xgr_error* error) {
  XGR_REQUIRE_POINTER(method, error);
  if (index >= count) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "method %.200s has no %s %zu; it has %zu", method->name, what, index,
                    count);
  }
  return XGR_OK;
}

static xgr_status describe_port(const xgr_graph* graph, const xgr_port* port, xgr_port_info* info, xgr_error* error) {
  const xgr_port_info ours = {
      .kind = port->kind,
      .dtype = port->value != XGR_NO_VALUE ? xgr_graph_array(graph, port->value)->dtype : XGR_DTYPE_NONE,
      .rank = port->rank,
      .min_dims = port->min_dims,
      .max_dims = port->max_dims,
      .dim_order = port->dim_order,
      .name = port->name != NULL ? port->name : ""};
  return xgr_write_sized(info, &ours, sizeof ours, "xgr_port_info", error);
}

const char* xgr_method_name(const xgr_method* method) { return method != NULL ? method->name : ""; }

size_t xgr_method_input_count(const xgr_method* method) {
  return method != NULL ? method->plan->graph->inputs.count : 0;
}

size_t xgr_method_output_count(const xgr_method* method) {
  return method != NULL ? method->plan->graph->outputs.count : 0;
}

xgr_status xgr_method_input_info(const xgr_method* method, size_t index, xgr_port_info* info, xgr_error* error) {
  XGR_TRY(check_index(method, "input", index, xgr_method_input_count(method), error));
  const xgr_graph* graph = method->plan->graph;
  return describe_port(graph, &graph->inputs.items[index], info, error);
}

xgr_status xgr_method_output_info(const xgr_method* method, size_t index, xgr_port_info* info, xgr_error* error) {
  XGR_TRY(check_index(method, "output", index, xgr_method_output_count(method), error));
  const xgr_graph* graph = method->plan->graph;
  return describe_port(graph, &graph->outputs.items[index], info, error);
}

size_t xgr_method_step_count(const xgr_method* method) { return method != NULL ? method->plan->step_count : 0; }

xgr_status xgr_method_step_info(const xgr_method* method, size_t index, xgr_step_info* info, xgr_error* error) {
  XGR_TRY(check_index(method, "step", index, xgr_method_step_count(method), error));
  const xgr_step_info ours = xgr_plan_step_info(method->plan, (uint32_t)index);
  return xgr_write_sized(info, &ours, sizeof ours, "xgr_step_info", error);
}

size_t xgr_method_delegate_count(const xgr_method* method) { return method != NULL ? method->delegates.count : 0; }

xgr_status xgr_method_delegate_info(const xgr_method* method, size_t index, xgr_delegate_info* info, xgr_error* error) {
  XGR_TRY(check_index(method, "delegate call", index, xgr_method_delegate_count(method), error));
  return xgr_write_sized(info, &method->delegates.items[index].info, sizeof *info, "xgr_delegate_info", error);
}

xgr_status xgr_method_print_delegate(const xgr_method* method, size_t index, xgr_writer writer, xgr_error* error) {
  XGR_TRY(check_index(method, "delegate call", index, xgr_method_delegate_count(method), error));
  XGR_REQUIRE_POINTER(writer.write, error);
  const xgr_bytes payload = method->delegates.items[index].mlx_payload;
  if (!XGR_KEEPS(mlx) || payload.size == 0) {
    return XGR_OK;
  }
  xgr_region region = {.allocator = method->program->allocator};
  xgr_mlx_program program;
  const xgr_status status = xgr_mlx_parse(payload, &region, &program, error);
  if (status == XGR_OK) {
    xgr_mlx_print(&program, writer);
  }
  xgr_region_free(&region);
  return status;
}

void xgr_method_print(const xgr_method* method, xgr_writer writer) {
  if (method != NULL && writer.write != NULL) {
    xgr_plan_print(method->plan, writer);
  }
}
