#include "planning/plan.h"

#include "ir/printer.h"
#include "ir/shapes.h"
#include "planning/partitioner.h"
#include "planning/rules.h"
#include "planning/schedule.h"

typedef XGR_VECTOR(xgr_bytes) byte_ranges;

static xgr_bytes bytes_of(const xgr_array* array) { return (xgr_bytes){array->data, xgr_array_size(array)}; }

static xgr_digest address_key(const void* data) {
  xgr_digest key = {0};
  xgr_digest_add(&key, &data, sizeof data);
  return key;
}

static xgr_status list_borrowed(const xgr_graph* graph, byte_ranges* out_list, xgr_error* error) {
  for (xgr_value_id id = 0; id < graph->values.count; id++) {
    const xgr_array* array = xgr_graph_array(graph, id);
    if (array->is_borrowed && !XGR_VECTOR_PUSH(xgr_graph_allocator(graph), out_list, bytes_of(array))) {
      return xgr_out_of_memory(error);
    }
  }
  return XGR_OK;
}

static bool note_needed(const xgr_graph* graph, xgr_value_id id, const xgr_plan_options* options, xgr_table* needed) {
  const xgr_array* array = xgr_graph_array(graph, id);
  if (array->is_borrowed && options->constant_is_needed != NULL) {
    options->constant_is_needed(options->context, bytes_of(array));
  }
  return !array->is_constant || xgr_table_put(needed, address_key(array->data), 0);
}

static bool find_needed_constants(const xgr_plan* plan, const xgr_plan_options* options, xgr_table* needed) {
  const xgr_graph* graph = plan->graph;
  bool ok = true;
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_step* step = &plan->steps[s];
    for (uint32_t i = 0; ok && i < step->input_count; i++) {
      ok = !xgr_step_reads(step, i) || xgr_input_in_mask(step->packed_inputs, i) ||
           note_needed(graph, step->inputs[i], options, needed);
    }
  }
  for (size_t i = 0; ok && i < graph->outputs.count; i++) {
    ok = graph->outputs.items[i].value == XGR_NO_VALUE ||
         note_needed(graph, graph->outputs.items[i].value, options, needed);
  }
  return ok;
}

/* A spent constant keeps its address, by which its packed form is found, but nothing may read there. */
static xgr_status release_spent_constants(xgr_plan* plan, const byte_ranges* borrowed, const xgr_plan_options* options,
                                          xgr_error* error) {
  xgr_table needed = {.allocator = plan->region.allocator};
  const bool ok = find_needed_constants(plan, options, &needed);
  size_t unused = 0;
  for (size_t i = 0; ok && i < plan->graph->blocks.count; i++) {
    xgr_block* block = &plan->graph->blocks.items[i];
    if (!xgr_table_find(&needed, address_key(block->data), &unused)) {
      xgr_block_free(plan->region.allocator, block);
    }
  }
  for (size_t i = 0; ok && options->constant_is_spent != NULL && i < borrowed->count; i++) {
    if (!xgr_table_find(&needed, address_key(borrowed->items[i].data), &unused)) {
      options->constant_is_spent(options->context, borrowed->items[i]);
    }
  }
  xgr_table_free(&needed);
  return ok ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status build(xgr_plan* plan, const xgr_plan_options* options, byte_ranges* borrowed, xgr_error* error) {
  XGR_TRY(xgr_graph_verify(plan->graph, error));
  XGR_TRY(list_borrowed(plan->graph, borrowed, error));
  XGR_TRY(xgr_rewrite(plan->graph, error));
  XGR_TRY(xgr_partition(plan, options, error));
  XGR_TRY(xgr_schedule(plan, error));
  return release_spent_constants(plan, borrowed, options, error);
}

xgr_status xgr_plan_create(xgr_graph* graph, const xgr_plan_options* options, xgr_plan** out_plan, xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  xgr_plan* plan = xgr_allocate(allocator, 1, sizeof *plan);
  *out_plan = NULL;
  if (plan == NULL) {
    xgr_graph_destroy(graph);
    return xgr_out_of_memory(error);
  }
  *plan = (xgr_plan){.graph = graph, .region = {allocator}};
  byte_ranges borrowed = {0};
  const xgr_status status = build(plan, options, &borrowed, error);
  xgr_free(allocator, borrowed.items);
  if (status != XGR_OK) {
    xgr_plan_destroy(plan);
    return status;
  }
  *out_plan = plan;
  return XGR_OK;
}

void xgr_plan_destroy(xgr_plan* plan) {
  if (plan != NULL) {
    xgr_region_free(&plan->region);
    xgr_graph_destroy(plan->graph);
    xgr_free(plan->region.allocator, plan);
  }
}

void xgr_plan_print(const xgr_plan* plan, xgr_writer writer) {
  static const char* const runners[] = {
      [XGR_RUNNER_IN_TREE] = "in tree", [XGR_RUNNER_XNNPACK] = "XNNPACK", [XGR_RUNNER_DELEGATE] = "delegate"};
  static const char* const timings[] = {
      [XGR_TIMING_RUN] = "", [XGR_TIMING_EARLY] = ", early", [XGR_TIMING_PER_SHAPE] = ", once per shape"};
  xgr_print_sources(plan->graph, writer);
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_step* step = &plan->steps[s];
    if (s == 0 || step->partition != step[-1].partition) {
      xgr_print(writer, "partition %u: %s\n", step->partition, runners[xgr_step_runner(step)]);
    }
    xgr_print(writer, "  ");
    xgr_print_node(plan->graph, step->node, writer);
    xgr_print(writer, "  # %s%s: %s\n", step->kernel->name, timings[step->timing], step->reason);
  }
  xgr_print_outputs(plan->graph, writer);
}
