#include "planning/rewrite/rewriter.h"

#include <string.h>

/* A value that a rule has emitted starts with no readers. */
static bool count_readers_of_all(xgr_rewriter* rewriter) {
  const xgr_graph* graph = rewriter->emitter.graph;
  if (!XGR_VECTOR_RESERVE(xgr_graph_allocator(graph), &rewriter->reader_counts, graph->values.count)) {
    return false;
  }
  while (rewriter->reader_counts.count < graph->values.count) {
    rewriter->reader_counts.items[rewriter->reader_counts.count++] = 0;
  }
  return true;
}

bool xgr_replace(xgr_rewriter* rewriter, xgr_value_id output, xgr_value_id replacement) {
  xgr_emitter* emitter = &rewriter->emitter;
  if (emitter->status == XGR_OK && !count_readers_of_all(rewriter)) {
    emitter->status = xgr_out_of_memory(emitter->error);
  }
  if (emitter->status != XGR_OK) {
    return true;
  }
  rewriter->replacements[output] = replacement;
  uint32_t* counts = rewriter->reader_counts.items;
  counts[replacement] += counts[output] - (counts[replacement] > 0 && counts[output] > 0);
  if (xgr_graph_producer(emitter->graph, replacement) != NULL) {
    const xgr_shape known = xgr_graph_array(emitter->graph, output)->shape;
    emitter->status = xgr_graph_refine_shape(emitter->graph, replacement, &known, emitter->error);
  }
  return true;
}

bool xgr_made_by(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_op* op, xgr_node* out_node) {
  const xgr_node* producer = value != XGR_NO_VALUE ? xgr_graph_producer(rewriter->emitter.graph, value) : NULL;
  if (producer == NULL || (op != NULL && producer->op != op)) {
    return false;
  }
  *out_node = *producer;
  return true;
}

uint32_t xgr_reader_count(const xgr_rewriter* rewriter, xgr_value_id value) {
  return value < rewriter->reader_counts.count ? rewriter->reader_counts.items[value] : 0;
}

xgr_value_id xgr_emit_like(xgr_rewriter* rewriter, const xgr_node* like) {
  const xgr_type type = xgr_array_type(xgr_rewriter_array(rewriter, like->outputs[0]));
  return xgr_emit_node(&rewriter->emitter, &(xgr_node_spec){.op = like->op,
                                                            .params = like->params,
                                                            .range = &like->range,
                                                            .inputs = like->inputs,
                                                            .input_count = like->input_count,
                                                            .output_types = &type});
}

static xgr_status keep_node(xgr_graph* graph, const xgr_node* node, xgr_error* error) {
  for (uint32_t i = 0; i < node->output_count; i++) {
    graph->values.items[node->outputs[i]].source = (uint32_t)graph->nodes.count;
  }
  return XGR_VECTOR_PUSH(xgr_graph_allocator(graph), &graph->nodes, *node) ? XGR_OK : xgr_out_of_memory(error);
}

static void count_readers(const xgr_graph* graph, uint32_t* counts) {
  for (size_t n = 0; n < graph->nodes.count; n++) {
    const xgr_node* node = &graph->nodes.items[n];
    for (uint32_t i = 0; i < node->input_count && (node->op->flags & XGR_OP_SHAPE_ONLY) == 0; i++) {
      if (node->inputs[i] != XGR_NO_VALUE) {
        counts[node->inputs[i]]++;
      }
    }
  }
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    if (*xgr_graph_result(graph, i) != XGR_NO_VALUE) {
      counts[*xgr_graph_result(graph, i)]++;
    }
  }
}

static void renumber(xgr_value_id* ids, size_t count, const xgr_value_id* numbers) {
  for (size_t i = 0; i < count; i++) {
    ids[i] = ids[i] != XGR_NO_VALUE ? numbers[ids[i]] : XGR_NO_VALUE;
  }
}

static void renumber_ports(xgr_graph* graph, const xgr_value_id* numbers, size_t count) {
  for (size_t i = 0; i < graph->inputs.count; i++) {
    renumber(&graph->inputs.items[i].value, 1, numbers);
  }
  for (size_t i = 0; i < graph->states.count; i++) {
    renumber(&graph->states.items[i].value, 1, numbers);
  }
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    renumber(xgr_graph_result(graph, i), *xgr_graph_result(graph, i) < count, numbers); /* A rule may have set it. */
  }
}

static xgr_status visit_nodes(xgr_rewriter* rewriter, const xgr_node* nodes, size_t count, xgr_rule* const* rules) {
  xgr_emitter* emitter = &rewriter->emitter;
  const size_t value_count = emitter->graph->values.count;
  for (size_t n = 0; n < count; n++) {
    renumber(nodes[n].inputs, nodes[n].input_count, rewriter->replacements);
    emitter->graph->provenance = nodes[n].provenance;
    bool is_replaced = false;
    for (xgr_rule* const* rule = rules; *rule != NULL && !is_replaced && emitter->status == XGR_OK; rule++) {
      is_replaced = (*rule)(rewriter, &nodes[n]);
    }
    XGR_TRY_IN(emitter->status, emitter->error, "rewriting %s", nodes[n].provenance.exported);
    if (!is_replaced) {
      XGR_TRY(keep_node(emitter->graph, &nodes[n], emitter->error));
    }
  }
  renumber_ports(emitter->graph, rewriter->replacements, value_count);
  return XGR_OK;
}

xgr_status xgr_apply_rules(xgr_graph* graph, xgr_rule* const* rules, const xgr_plan_options* options,
                           xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  xgr_rewriter rewriter = {.emitter = {graph, error, XGR_OK},
                           .options = options,
                           .frame = {.allocator = allocator},
                           .seen = {.allocator = allocator},
                           .replacements = xgr_allocate(allocator, graph->values.count, sizeof(xgr_value_id))};
  xgr_status status =
      rewriter.replacements != NULL && count_readers_of_all(&rewriter) ? XGR_OK : xgr_out_of_memory(error);
  if (status == XGR_OK) {
    for (xgr_value_id id = 0; id < graph->values.count; id++) {
      rewriter.replacements[id] = id;
    }
    count_readers(graph, rewriter.reader_counts.items);
    xgr_node* nodes = graph->nodes.items;
    const size_t count = graph->nodes.count;
    rewriter.nodes = nodes;
    rewriter.node_count = count;
    memset(&graph->nodes, 0, sizeof graph->nodes);
    status = visit_nodes(&rewriter, nodes, count, rules);
    xgr_free(allocator, nodes);
  }
  xgr_free(allocator, rewriter.replacements);
  xgr_free(allocator, rewriter.reader_counts.items);
  xgr_table_free(&rewriter.seen);
  xgr_call_frame_free(&rewriter.frame);
  return status;
}

static void mark(const xgr_value_id* ids, size_t count, xgr_value_id* is_live) {
  for (size_t i = 0; i < count; i++) {
    if (ids[i] != XGR_NO_VALUE) {
      is_live[ids[i]] = true;
    }
  }
}

static void mark_live_values(const xgr_graph* graph, xgr_value_id* is_live) {
  for (size_t i = 0; i < graph->inputs.count; i++) {
    mark(&graph->inputs.items[i].value, 1, is_live);
  }
  for (size_t i = 0; i < graph->states.count; i++) {
    mark(&graph->states.items[i].value, 1, is_live);
  }
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    mark(xgr_graph_result(graph, i), 1, is_live);
  }
  for (size_t n = graph->nodes.count; n-- > 0;) {
    const xgr_node* node = &graph->nodes.items[n];
    bool is_needed = (node->op->flags & XGR_OP_HAS_EFFECT) != 0;
    for (uint32_t i = 0; i < node->output_count; i++) {
      is_needed = is_needed || is_live[node->outputs[i]];
    }
    if (is_needed) {
      mark(node->inputs, node->input_count, is_live);
      mark(node->outputs, node->output_count, is_live);
    }
  }
}

xgr_status xgr_remove_dead_code(xgr_graph* graph, xgr_error* error) {
  xgr_value_id* numbers = xgr_allocate(xgr_graph_allocator(graph), graph->values.count, sizeof *numbers);
  if (numbers == NULL) {
    return xgr_out_of_memory(error);
  }
  mark_live_values(graph, numbers);
  const size_t value_count = graph->values.count;
  graph->values.count = 0;
  for (size_t id = 0; id < value_count; id++) {
    numbers[id] = numbers[id] ? (xgr_value_id)graph->values.count++ : XGR_NO_VALUE;
    if (numbers[id] != XGR_NO_VALUE && numbers[id] != id) {
      graph->values.items[numbers[id]] = graph->values.items[id];
    }
  }
  const size_t node_count = graph->nodes.count;
  graph->nodes.count = 0;
  for (size_t n = 0; n < node_count; n++) {
    const xgr_node node = graph->nodes.items[n];
    if (numbers[node.outputs[0]] != XGR_NO_VALUE) {
      renumber(node.inputs, node.input_count, numbers);
      renumber(node.outputs, node.output_count, numbers);
      (void)keep_node(graph, &node, NULL); /* The list already has the room. */
    }
  }
  renumber_ports(graph, numbers, value_count);
  xgr_free(xgr_graph_allocator(graph), numbers);
  return XGR_OK;
}
