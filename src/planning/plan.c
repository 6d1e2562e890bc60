#include "planning/plan.h"

#include "ir/printer.h"
#include "ir/shapes.h"
#include "operators/control.h"
#include "operators/operators.h"
#include "planning/partitioner.h"
#include "planning/rules.h"
#include "planning/schedule.h"
#include "planning/snapshot.h"

static bool is_only_indexed(const xgr_step* step, uint32_t input) {
  const xgr_op* op = step->node->op;
  return op == &xgr_op_quantized_embedding || (input == 0 && (op == &xgr_op_take || op == &xgr_op_embedding_bag));
}

/* Of the bytes of a table that is worth fetching by rows. */
enum { SMALLEST_FETCHED_TABLE = 1 << 20 };

static bool is_fetched_by_rows(const xgr_step* step, uint32_t input, const xgr_array* table) {
  const xgr_node* node = step->node;
  return is_only_indexed(step, input) && input != XGR_TABLE_INDICES && table->is_borrowed &&
         table->quantization == NULL && xgr_array_size(table) >= SMALLEST_FETCHED_TABLE && xgr_array_is_dense(table) &&
         xgr_array_size(table) % (size_t)table->shape.dims[0] == 0 &&
         (node->op != &xgr_op_take ||
          xgr_axis_index(((const xgr_axis_params*)node->params)->axis, table->shape.rank) == 0);
}

static void report_input(const xgr_constant_listener* listener, xgr_step* step, uint32_t input,
                         const xgr_array* array) {
  if (listener->is_indexed != NULL && is_fetched_by_rows(step, input, array)) {
    step->fetched_inputs |= 1U << input;
    listener->is_indexed(listener->context, (xgr_bytes){array->data, xgr_array_size(array)});
    return;
  }
  xgr_report_constant(listener, array, xgr_input_in_mask(step->packed_inputs, input));
  if (xgr_step_runner(step) != XGR_RUNNER_IN_TREE) {
    xgr_report_scales(listener, array); /* XNNPACK checks them again for each instance. */
  }
}

/* Adds a constant to `needed`, and the first time its size to `*total`. */
static bool note_constant(const xgr_array* array, xgr_table* needed, size_t* total) {
  size_t unused = 0;
  if (!array->is_constant || xgr_table_find(needed, xgr_digest_of_address(array->data), &unused)) {
    return true;
  }
  *total += xgr_array_size(array);
  return xgr_table_put(needed, xgr_digest_of_address(array->data), 0);
}

static bool find_needed_constants(xgr_plan* plan, xgr_table* needed) {
  const xgr_graph* graph = plan->graph;
  bool ok = true;
  for (uint32_t s = 0; s < plan->step_count; s++) {
    xgr_step* step = &plan->steps[s];
    for (uint32_t i = 0; ok && i < step->input_count; i++) {
      if (xgr_step_reads(step, i)) {
        const xgr_array* array = xgr_graph_array(graph, step->inputs[i]);
        report_input(&plan->listener, step, i, array);
        ok = xgr_input_in_mask(step->packed_inputs, i) ||
             note_constant(array, needed, is_only_indexed(step, i) ? &plan->table_size : &plan->constant_size);
      }
    }
  }
  for (size_t i = 0; ok && i < xgr_graph_result_count(graph); i++) {
    const xgr_value_id value = *xgr_graph_result(graph, i);
    if (value != XGR_NO_VALUE) {
      xgr_report_constant(&plan->listener, xgr_graph_array(graph, value), false);
      ok = note_constant(xgr_graph_array(graph, value), needed, &plan->constant_size);
    }
  }
  return ok;
}

/* A spent constant keeps its address, by which its packed form is found, but nothing may read there. */
static xgr_status release_spent_constants(xgr_plan* plan, xgr_error* error) {
  xgr_table needed = {.allocator = plan->region.allocator};
  const bool ok = find_needed_constants(plan, &needed);
  size_t unused = 0;
  for (size_t i = 0; ok && i < plan->graph->blocks.count; i++) {
    xgr_block* block = &plan->graph->blocks.items[i];
    if (!xgr_table_find(&needed, xgr_digest_of_address(block->data), &unused)) {
      xgr_block_discard(plan->region.allocator, block);
    }
  }
  xgr_table_free(&needed);
  return ok ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status create(xgr_graph* graph, bool owns_graph, const xgr_plan_options* options, xgr_plan** out_plan,
                         xgr_error* error);

static void destroy_body(void* plan) { xgr_plan_destroy(plan); }

static xgr_status plan_bodies(xgr_plan* plan, xgr_step* step, const xgr_plan_options* options, xgr_error* error) {
  if (step->node->op == &xgr_op_deferred) {
    xgr_plan_options lasting = *options; /* Less whatever lives only as long as the load. */
    lasting.keeps_in_tree = NULL;
    lasting.listener = (xgr_constant_listener){0};
    lasting.snapshots.show = NULL;
    step->shared = xgr_region_copy(&plan->region, &lasting, sizeof lasting);
    return step->shared != NULL ? XGR_OK : xgr_out_of_memory(error);
  }
  const xgr_control_params* params = step->node->params;
  xgr_plan_options of_bodies = *options;
  of_bodies.snapshots.show = NULL; /* They are shown within their method. */
  for (size_t i = 0; i < 2 && params->bodies[i] != NULL; i++) {
    XGR_TRY_IN(create(params->bodies[i], false, &of_bodies, &step->bodies[i], error), error, "%s",
               step->node->op->name);
    if (!xgr_region_defer(&plan->region, destroy_body, step->bodies[i])) {
      return xgr_out_of_memory(error);
    }
  }
  return XGR_OK;
}

static xgr_status build(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error) {
  XGR_TRY(xgr_graph_verify(plan->graph, error));
  xgr_show_snapshot(options, "decoded", plan->graph, NULL);
  XGR_TRY(xgr_rewrite(plan->graph, options, error));
  XGR_TRY(xgr_partition(plan, options, error));
  for (uint32_t s = 0; s < plan->step_count; s++) {
    if (xgr_step_is_control(&plan->steps[s])) {
      XGR_TRY(plan_bodies(plan, &plan->steps[s], options, error));
    }
  }
  XGR_TRY(xgr_schedule(plan, error));
  return release_spent_constants(plan, error);
}

static xgr_status create(xgr_graph* graph, bool owns_graph, const xgr_plan_options* options, xgr_plan** out_plan,
                         xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  xgr_plan* plan = xgr_allocate(allocator, 1, sizeof *plan);
  *out_plan = NULL;
  if (plan == NULL) {
    xgr_graph_destroy(owns_graph ? graph : NULL);
    return xgr_out_of_memory(error);
  }
  *plan = (xgr_plan){.graph = graph,
                     .cpu = options->target.cpu,
                     .seed = options->seed,
                     .listener = options->listener,
                     .owns_graph = owns_graph,
                     .region = {.allocator = allocator}};
  const xgr_status status = build(plan, options, error);
  if (status != XGR_OK) {
    xgr_plan_destroy(plan);
    return status;
  }
  xgr_show_snapshot(options, "planned", graph, plan);
  *out_plan = plan;
  return XGR_OK;
}

xgr_status xgr_plan_create(xgr_graph* graph, const xgr_plan_options* options, xgr_plan** out_plan, xgr_error* error) {
  return create(graph, true, options, out_plan, error);
}

void xgr_plan_destroy(xgr_plan* plan) {
  if (plan != NULL) {
    xgr_region_free(&plan->region);
    xgr_graph_destroy(plan->owns_graph ? plan->graph : NULL);
    xgr_free(plan->region.allocator, plan);
  }
}

xgr_step_info xgr_plan_step_info(const xgr_plan* plan, uint32_t index) {
  const xgr_step* step = &plan->steps[index];
  return (xgr_step_info){.struct_size = sizeof(xgr_step_info),
                         .op = step->name,
                         .kernel = step->kernel->name,
                         .runner = xgr_step_runner(step),
                         .reason = step->reason,
                         .partition = index,
                         .index = index,
                         .id = index,
                         .operands = ""};
}

void xgr_plan_print(const xgr_plan* plan, xgr_writer writer) {
  static const char* const runners[] = {
      [XGR_RUNNER_IN_TREE] = "in tree", [XGR_RUNNER_XNNPACK] = "XNNPACK", [XGR_RUNNER_DELEGATE] = "delegate"};
  static const char* const timings[] = {
      [XGR_TIMING_RUN] = "", [XGR_TIMING_EARLY] = ", early", [XGR_TIMING_PER_SHAPE] = ", once per shape"};
  xgr_print_sources(plan->graph, writer);
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_step* step = &plan->steps[s];
    xgr_print(writer, "partition %u: %s, %s%s  # %s\n", s, runners[xgr_step_runner(step)], step->kernel->name,
              timings[step->timing], step->reason);
    for (uint32_t m = 0; m < step->member_count; m++) {
      xgr_print(writer, "  ");
      xgr_print_node(plan->graph, step->members[m], writer);
      xgr_print(writer, "\n");
    }
    for (size_t i = 0; i < 2 && step->bodies[i] != NULL; i++) {
      xgr_print(writer, "body {\n");
      xgr_plan_print(step->bodies[i], writer);
      xgr_print(writer, "}\n");
    }
  }
  xgr_print_outputs(plan->graph, writer);
}
