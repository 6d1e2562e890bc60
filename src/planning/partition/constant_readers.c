#include "planning/partition/constant_readers.h"

#include "core/numbers.h"

static bool count_address(xgr_constant_readers* readers, const void* address) {
  const xgr_digest key = xgr_digest_of_address(address);
  size_t count = 0;
  (void)xgr_table_find(&readers->of_borrowed, key, &count);
  return xgr_table_put(&readers->of_borrowed, key, count + 1);
}

static bool count_reader(xgr_constant_readers* readers, xgr_value_id id, bool counts_borrowed) {
  if (id == XGR_NO_VALUE) {
    return true;
  }
  const xgr_value* value = &readers->graph->values.items[id];
  if (xgr_value_is_owned_constant(value)) {
    readers->of_blocks[value->source]++;
  }
  const xgr_array* array = xgr_graph_array(readers->graph, id);
  return !counts_borrowed || !array->is_borrowed || count_address(readers, array->data);
}

/* A file stores equal bytes once, so scales or an initial state may be a weight too. These readers never pack. */
static bool count_other_readers(xgr_constant_readers* readers) {
  const xgr_graph* graph = readers->graph;
  bool ok = true;
  for (xgr_value_id id = 0; ok && id < graph->values.count; id++) {
    const xgr_quantization* quantization = xgr_graph_array(graph, id)->quantization;
    ok = quantization == NULL || count_address(readers, quantization->scales);
    for (int t = 0; ok && xgr_storage_of(quantization) != NULL && t < XGR_TABLE_COUNT; t++) {
      ok = count_address(readers, xgr_storage_of(quantization)->outer[t].bytes.data);
    }
  }
  for (size_t i = 0; ok && i < graph->states.count; i++) {
    ok = count_address(readers, graph->states.items[i].initial.data);
  }
  return ok;
}

/* Bodies borrow constants that are no inputs of their node. */
static bool has_bodies(const xgr_graph* graph) {
  bool has = false;
  for (size_t n = 0; n < graph->nodes.count; n++) {
    has |= (graph->nodes.items[n].op->flags & XGR_OP_CONTROL) != 0;
  }
  return has;
}

bool xgr_constant_readers_open(xgr_constant_readers* readers) {
  const xgr_graph* graph = readers->graph;
  const bool counts_borrowed = readers->listener->is_unread != NULL && !has_bodies(graph);
  readers->of_borrowed.allocator = xgr_graph_allocator(graph);
  readers->of_blocks = xgr_allocate(xgr_graph_allocator(graph), graph->blocks.count, sizeof(size_t));
  bool ok = readers->of_blocks != NULL && (!counts_borrowed || count_other_readers(readers));
  for (size_t n = 0; ok && n < graph->nodes.count; n++) {
    for (uint32_t i = 0; ok && i < graph->nodes.items[n].input_count; i++) {
      ok = count_reader(readers, graph->nodes.items[n].inputs[i], counts_borrowed);
    }
  }
  for (size_t i = 0; ok && i < xgr_graph_result_count(graph); i++) {
    ok = count_reader(readers, *xgr_graph_result(graph, i), counts_borrowed);
  }
  return ok;
}

void xgr_constant_readers_close(xgr_constant_readers* readers) {
  xgr_free(xgr_graph_allocator(readers->graph), readers->of_blocks);
  xgr_table_free(&readers->of_borrowed);
}

void xgr_constant_was_packed(xgr_constant_readers* readers, xgr_value_id id) {
  xgr_graph* graph = readers->graph;
  const xgr_value* value = &graph->values.items[id];
  const xgr_array* array = xgr_graph_array(graph, id);
  xgr_report_constant(readers->listener, array, true);
  if (xgr_value_is_owned_constant(value) && --readers->of_blocks[value->source] == 0) {
    graph->passing_size = xgr_max_size(graph->passing_size, xgr_array_size(array));
    xgr_block_discard(xgr_graph_allocator(graph), &graph->blocks.items[value->source]);
  }
  const xgr_digest key = xgr_digest_of_address(array->data);
  size_t count = 0;
  if (array->is_borrowed && xgr_table_find(&readers->of_borrowed, key, &count) &&
      xgr_table_put(&readers->of_borrowed, key, count - 1) && count == 1) {
    readers->listener->is_unread(readers->listener->context, array->data);
  }
}
