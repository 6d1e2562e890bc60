#include "planning/memory/constants.h"

#include "operators/operators.h"

static bool is_only_indexed(const xgr_step* step, uint32_t input) {
  const xgr_op* op = step->node->op;
  if (op == &xgr_op_chosen_matmul) {
    return input == XGR_WEIGHT && !xgr_input_in_mask(step->packed_inputs, input);
  }
  return op == &xgr_op_quantized_embedding || (input == 0 && (op == &xgr_op_take || op == &xgr_op_embedding_bag));
}

/* Sooner or later every expert is chosen. */
static bool is_seldom_read(const xgr_step* step, uint32_t input) {
  return is_only_indexed(step, input) && step->node->op != &xgr_op_chosen_matmul;
}

uint32_t xgr_step_table_indices(const xgr_step* step) {
  return step->node->op == &xgr_op_chosen_matmul ? XGR_CHOICES : 1;
}

/* Of the bytes of a table that is worth fetching by rows. */
enum { SMALLEST_FETCHED_TABLE = 1 << 20 };

static bool is_fetched_by_rows(const xgr_step* step, uint32_t input, const xgr_array* table) {
  const xgr_node* node = step->node;
  return is_only_indexed(step, input) && input != xgr_step_table_indices(step) && table->is_borrowed &&
         (table->quantization == NULL || xgr_array_storage(table) != NULL) &&
         xgr_array_size(table) >= SMALLEST_FETCHED_TABLE && xgr_array_is_dense(table) &&
         xgr_array_size(table) % (size_t)table->shape.dims[0] == 0 &&
         (node->op != &xgr_op_take ||
          xgr_axis_index(((const xgr_axis_params*)node->params)->axis, table->shape.rank) == 0);
}

static void report_input(const xgr_constant_listener* listener, xgr_step* step, uint32_t input,
                         const xgr_array* array) {
  if (listener->is_indexed != NULL && is_fetched_by_rows(step, input, array)) {
    step->fetched_inputs |= 1U << input;
    listener->is_indexed(listener->context, (xgr_bytes){array->data, xgr_array_size(array)});
    xgr_report_scales(listener, array);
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
             note_constant(array, needed, is_seldom_read(step, i) ? &plan->table_size : &plan->constant_size);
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

xgr_status xgr_release_spent_constants(xgr_plan* plan, xgr_error* error) {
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
